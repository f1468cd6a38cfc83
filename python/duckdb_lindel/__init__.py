"""The lindel extension for DuckDB: Parquet files that queries can skip through, and Hilbert and Morton keys."""

from ._loading import LoadError, connect, extension_path, load
from ._write import Written, write

__all__ = ["LoadError", "Written", "connect", "extension_path", "load", "write"]
