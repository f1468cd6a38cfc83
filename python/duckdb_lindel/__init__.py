"""The lindel extension for DuckDB: Parquet files that queries can skip through, and Hilbert and Morton keys."""

from ._loading import LoadError, connect, extension_path, load
from ._optimize import Optimized, optimize
from ._write import Written, write

__all__ = ["LoadError", "Optimized", "Written", "connect", "extension_path", "load", "optimize", "write"]
