"""Connections with the extension loaded."""

import os
from collections.abc import Mapping
from importlib.metadata import requires
from pathlib import Path
from typing import Any

import duckdb

_UNSIGNED = "allow_unsigned_extensions"
# These would stop the extension from loading, so they take effect after it, in this order.
_SET_AFTER_LOADING = ["enable_external_access", "lock_configuration"]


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
    try:
        con.load_extension(str(extension_path()))
    except duckdb.PermissionException as error:
        raise LoadError(
            "this connection may not read the extension's file; load lindel before you disable external access, "
            "or give that setting to duckdb_lindel.connect(...)"
        ) from error


def connect(
    database: str | os.PathLike[str] = ":memory:", read_only: bool = False, config: Mapping[str, Any] | None = None
) -> duckdb.DuckDBPyConnection:
    """Like `duckdb.connect`, with lindel loaded. Other unsigned extensions stay refused unless `config` allows them."""
    settings = {name.lower(): value for name, value in (config or {}).items()}
    afterwards = {} if _UNSIGNED in settings else {_UNSIGNED: False}
    afterwards |= {name: settings.pop(name) for name in _SET_AFTER_LOADING if name in settings}
    con = duckdb.connect(os.fspath(database), read_only, {_UNSIGNED: True, **settings})
    try:
        load(con)
        for name, value in afterwards.items():
            # An earlier connection to the same database may have set it, and locked it.
            [(differs,)] = con.execute(f"SELECT current_setting('{name}') <> ?::BOOLEAN", [value]).fetchall()
            if differs:
                con.execute(f"SET {name} = ?", [value])
    except BaseException:
        con.close()
        raise
    return con
