"""`PRAGMA lindel_optimize` for Python."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import duckdb

from . import _pragma
from ._pragma import Columns, PathName


class Skipped(NamedTuple):
    """A file that is odd or damaged, and so was not merged with the others."""

    file: str
    """Its path from the folder."""
    reason: str


class Optimized(NamedTuple):
    """What `optimize` did. Of a table, only `rows_written` is known."""

    files_read: int | None
    bytes_read: int | None
    files_written: int | None
    bytes_written: int | None
    rows_written: int
    share_before: float | None
    """The share of the rows that a filter could expect to read."""
    share_after: float | None
    unreadable: list[str]
    """The files that were left alone because they have no footer, by their paths from the folder."""
    skipped: list[Skipped]
    """Those, and all other files that are odd or damaged."""


def optimize(
    con: duckdb.DuckDBPyConnection,
    target: PathName,
    columns: Columns | None = None,
    *,
    filters: str | Sequence[str] | None = None,
    row_group_size: int | None = None,
    file_size: int | str | None = None,
    options: Mapping[str, object] | None = None,
    max_bytes: int | str | None = None,
    rewrite_all: bool = False,
    partitions: str | None = None,
) -> Optimized:
    """Rewrites those files of a folder whose merging pays most, or clusters a table anew.

    A folder's footers give the clustering unless `columns` or `filters` do. A path object always names a folder.
    `partitions` is a SQL condition on the partition columns, and limits the run to the folders that meet it. The other
    arguments are those of `PRAGMA lindel_optimize`, and errors are DuckDB's.
    """
    named = {
        "columns": columns,
        "filters": filters,
        "row_group_size": row_group_size,
        "file_size": file_size,
        "options": options,
        "max_bytes": max_bytes,
        "rewrite_all": rewrite_all,
        "partitions": partitions,
    }
    name = target if isinstance(target, str) else f"{os.fspath(target)}/"
    row = _pragma.run(con, "lindel_optimize", [name], named)
    return Optimized._make([*row[:-1], [Skipped(**file) for file in row[-1]]])
