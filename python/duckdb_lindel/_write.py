"""`PRAGMA lindel_write` for Python."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Literal, NamedTuple, TypedDict, Unpack, overload

import duckdb

from . import _frames, _pragma
from ._pragma import Columns, PathName


class Written(NamedTuple):
    """What `write` wrote."""

    files: int
    rows: int
    bytes: int


class Overwritten(NamedTuple):
    """What `write` wrote with `overwrite`, and what that took the place of."""

    files: int
    rows: int
    bytes: int
    files_removed: int
    rows_removed: int


class _Arguments(TypedDict, total=False):
    filters: str | Sequence[str] | None
    partition_by: str | Sequence[str] | None
    row_group_size: int | None
    file_size: int | str | None
    options: Mapping[str, object] | None
    append: bool


@overload
def write(
    con: duckdb.DuckDBPyConnection,
    source: object,
    target: PathName,
    columns: Columns | None = None,
    *,
    overwrite: Literal[False] = False,
    **arguments: Unpack[_Arguments],
) -> Written: ...


@overload
def write(
    con: duckdb.DuckDBPyConnection,
    source: object,
    target: PathName,
    columns: Columns | None = None,
    *,
    overwrite: Literal[True, "partitions"],
    **arguments: Unpack[_Arguments],
) -> Overwritten: ...


@overload
def write(
    con: duckdb.DuckDBPyConnection,
    source: object,
    target: PathName,
    columns: Columns | None = None,
    *,
    overwrite: bool | Literal["partitions"],
    **arguments: Unpack[_Arguments],
) -> Written | Overwritten: ...


def write(
    con: duckdb.DuckDBPyConnection,
    source: object,
    target: PathName,
    columns: Columns | None = None,
    *,
    filters: str | Sequence[str] | None = None,
    partition_by: str | Sequence[str] | None = None,
    row_group_size: int | None = None,
    file_size: int | str | None = None,
    options: Mapping[str, object] | None = None,
    overwrite: bool | Literal["partitions"] = False,
    append: bool = False,
) -> Written | Overwritten:
    """Writes rows as Parquet that is clustered by `columns`, or for queries like `filters`.

    `source` is the name of a table, view, file, glob or folder, or a list of those; or else a DuckDB relation, a
    pandas, GeoPandas or Polars frame, or an Arrow table, data set or stream. A frame keeps its Arrow types, for which
    it is copied to a temporary file. A `target` that ends in `.parquet` is one file, and any other is a folder. The
    other arguments, and the errors, are those of `PRAGMA lindel_write`.
    """
    named = {
        "columns": columns,
        "filters": filters,
        "partition_by": partition_by,
        "row_group_size": row_group_size,
        "file_size": file_size,
        "options": options,
        "overwrite": overwrite,
        "append": append,
    }
    is_named = isinstance(source, str | os.PathLike | list | tuple)
    with nullcontext(source) if is_named else _frames.as_source(con, source) as name:
        row = _pragma.run(con, "lindel_write", [name, target], named)
    return Written(*row) if len(row) == len(Written._fields) else Overwritten(*row)
