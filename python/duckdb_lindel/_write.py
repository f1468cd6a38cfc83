"""`PRAGMA lindel_write` for Python."""

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import duckdb

from . import _pragma
from ._pragma import Columns, PathName


class Written(NamedTuple):
    """What `write` wrote."""

    files: int
    rows: int
    bytes: int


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
    overwrite: bool = False,
    append: bool = False,
) -> Written:
    """Writes rows as Parquet that is clustered by `columns`, or for queries like `filters`.

    `source` is the name of a table, view, file, glob or folder, or a list of those; or else a DuckDB relation, a
    pandas, GeoPandas or Polars frame, or an Arrow table, data set or stream. A `target` that ends in `.parquet` is one
    file, and any other is a folder. The other arguments, and the errors, are those of `PRAGMA lindel_write`.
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
    if isinstance(source, str | os.PathLike | list | tuple):
        return Written(*_pragma.run(con, "lindel_write", [source, target], named))
    with _named(con, source) as name:
        return Written(*_pragma.run(con, "lindel_write", [name, target], named))


def _with_index_as_columns(frame: Any) -> Any:
    """DuckDB does not see a pandas index. Only mere row numbers and copies of a column may stay behind."""

    def holds_data(level: Any) -> bool:
        if level.name is None:
            return bool(len(level) > 0 and (level.dtype.kind not in "iu" or frame.index.nlevels > 1))
        return level.name not in frame.columns or not level.to_series(index=frame.index).equals(frame[level.name])

    kept = [place for place in range(frame.index.nlevels) if holds_data(frame.index.get_level_values(place))]
    return frame.reset_index(level=kept) if kept else frame


@contextmanager
def _named(con: duckdb.DuckDBPyConnection, frame: Any) -> Iterator[str]:
    """Gives a frame a name in SQL for a while."""
    # The pragma knows by this prefix that example queries call the rows something else.
    view, copy = (f"__lindel_frame_{uuid.uuid4().hex}" for _ in range(2))
    if hasattr(frame, "reset_index"):
        frame = _with_index_as_columns(frame)
    if hasattr(frame, "active_geometry_name"):
        # DuckDB reads GeoPandas' geometries, and their CRS, only through Arrow.
        import pyarrow

        # The first geometry column becomes the file's primary one, so the active one takes that place.
        names, active = list(frame.columns), frame.active_geometry_name
        if active is not None:
            first = next(place for place, dtype in enumerate(frame.dtypes) if dtype.name == "geometry")
            names.insert(first, names.pop(names.index(active)))
        frame = pyarrow.table(frame[names].to_arrow(index=False))
    con.register(view, frame)
    try:
        # Clustering reads its source several times, and a stream can be read once.
        is_stream = isinstance(frame, Iterator)
        if is_stream:
            con.execute(f"CREATE TEMP TABLE {copy} AS FROM {view}")
        yield copy if is_stream else view
    finally:
        # A transaction that has failed takes no statement, and its rollback removes both.
        with suppress(duckdb.TransactionException):
            con.execute(f"DROP TABLE IF EXISTS temp.{copy}")
            con.unregister(view)
