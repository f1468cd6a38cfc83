"""The lindel extension for DuckDB: Hilbert and Morton keys."""

from collections.abc import Mapping
from importlib.metadata import requires
from os import PathLike
from pathlib import Path
from typing import Any

import duckdb

__all__ = ["LoadError", "connect", "extension_path", "load"]

_UNSIGNED = "allow_unsigned_extensions"


class LoadError(RuntimeError):
    """The connection cannot take the extension; the message says what to do."""


def extension_path() -> Path:
    """The extension's file, for other clients of the same DuckDB version."""
    return Path(__file__).with_name("lindel.duckdb_extension")


def load(con: duckdb.DuckDBPyConnection) -> None:
    """Loads lindel into a connection that allows unsigned extensions. Loading it again does nothing."""
    [pin] = requires("duckdb-lindel") or []
    [(version, is_allowed, is_loaded)] = con.execute(
        f"SELECT version(), current_setting('{_UNSIGNED}'), "
        "EXISTS (FROM duckdb_functions() WHERE 'lindel' IN categories)"
    ).fetchall()
    if is_loaded:
        return
    if pin != f"duckdb=={version.removeprefix('v')}":
        raise LoadError(f"this build of lindel cannot load into DuckDB {version}; run: pip install {pin}")
    if not is_allowed:
        raise LoadError(
            "this connection does not allow unsigned extensions; open it with duckdb_lindel.connect(...), "
            f"or with duckdb.connect(..., config={{'{_UNSIGNED}': True}})"
        )
    con.load_extension(str(extension_path()))


def connect(
    database: str | PathLike[str] = ":memory:", read_only: bool = False, config: Mapping[str, Any] | None = None
) -> duckdb.DuckDBPyConnection:
    """Like `duckdb.connect`, with lindel loaded. Other unsigned extensions stay refused unless `config` allows them."""
    settings = dict(config or {})
    con = duckdb.connect(
        Path(database) if isinstance(database, PathLike) else database, read_only, {_UNSIGNED: True, **settings}
    )
    try:
        load(con)
        if _UNSIGNED not in settings:
            con.execute(f"SET {_UNSIGNED} = false")
    except BaseException:
        con.close()
        raise
    return con
