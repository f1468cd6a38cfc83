"""The lindel extension for DuckDB: Parquet files that queries can skip through, and Hilbert and Morton keys."""

from ._loading import LoadError, connect, extension_path, load
from ._optimize import Optimized, Skipped, optimize
from ._write import Overwritten, Written, write

__all__ = [
    "LoadError",
    "Optimized",
    "Overwritten",
    "Skipped",
    "Written",
    "connect",
    "extension_path",
    "load",
    "optimize",
    "write",
]
