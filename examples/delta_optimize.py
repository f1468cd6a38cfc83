"""Keeps a Delta table on a local disk clustered: `python delta_optimize.py TABLE COLUMN...`

lindel chooses the files and writes their replacements, and deltalake swaps them in one transaction. Readers see the
table before or after it, and `vacuum` later removes the old files, as after any OPTIMIZE.
"""

import json
import math
import shutil
import sys
import time
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import duckdb
from deltalake import DeltaTable
from deltalake.transaction import AddAction, RemoveAction

import duckdb_lindel

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def optimize(
    con: duckdb.DuckDBPyConnection, table: DeltaTable, root: Path, columns: Sequence[str], max_bytes: str | None = None
) -> int:
    """Returns the number of files that it replaced. `root` is the table's folder."""
    protocol = table.protocol()
    # With deletion vectors, column mapping or row ids, a file's rows are not simply the table's.
    features = {*(protocol.reader_features or []), *(protocol.writer_features or [])}
    if protocol.min_reader_version == 2 or features & {"deletionVectors", "columnMapping", "rowTracking"}:
        raise ValueError("this table needs features that a plain rewrite of its files would break")

    plan = con.execute(
        "SELECT folder, files, rows FROM lindel_optimize_plan(?, ?, max_bytes := ?)",
        [table.file_uris(), columns, max_bytes],
    ).fetchall()
    actions: list[AddAction | RemoveAction] = []
    now = int(time.time() * 1000)
    for folder, files, rows in plan:
        partition = _partition_values(Path(folder).relative_to(root), table)
        for old in map(Path, files):
            actions.append(RemoveAction(old.relative_to(root).as_posix(), False, now, old.stat().st_size, partition))
        for new in _rewrite(con, files, rows, Path(folder), columns):
            path, stats = new.relative_to(root).as_posix(), _statistics(con, new, columns)
            actions.append(AddAction(path, new.stat().st_size, partition, now, False, stats))
    if actions:
        # This fails if someone has removed one of the old files since the table was loaded.
        table.create_write_transaction(actions, "append", table.schema(), table.metadata().partition_columns)
    return sum(isinstance(action, RemoveAction) for action in actions)


def _partition_values(folder: Path, table: DeltaTable) -> dict[str, str | None]:
    values = {unquote(key): unquote(value) for key, _, value in (step.partition("=") for step in folder.parts)}
    if list(values) != table.metadata().partition_columns:
        raise ValueError(f"the folder {folder} is not named after its partition")
    return {key: None if value == NULL_PARTITION else value for key, value in values.items()}


def _rewrite(
    con: duckdb.DuckDBPyConnection, files: list[str], rows: int, folder: Path, columns: Sequence[str]
) -> list[Path]:
    """New files beside the old ones. Until the commit, no reader of the table sees them."""
    source = con.read_parquet(files, hive_partitioning=False, union_by_name=True)
    # lindel_write refuses to write into a Delta table, so the files are made elsewhere.
    with TemporaryDirectory() as staging:
        if duckdb_lindel.write(con, source, staging, columns).rows != rows:
            raise RuntimeError(f"the files in {folder} changed while they were read")
        return [Path(shutil.move(new, folder)) for new in sorted(Path(staging).glob("*.parquet"))]


def _statistics(con: duckdb.DuckDBPyConnection, file: Path, columns: Sequence[str]) -> str:
    """What lets Delta's readers skip a whole file without opening it."""
    rows = con.read_parquet(str(file), hive_partitioning=False)
    [(count,)] = rows.aggregate("count(*)").fetchall()
    least, greatest, nulls = {}, {}, {}
    for name in columns:
        column = '"' + name.replace('"', '""') + '"'
        [(low, high, nulls[name])] = rows.aggregate(
            f"min({column}), max({column}), count(*) - count({column})"
        ).fetchall()
        if (isinstance(low, int | float) and math.isfinite(low + high)) or isinstance(low, str):
            least[name], greatest[name] = low, high
        elif isinstance(low, date):
            least[name], greatest[name] = low.isoformat(), high.isoformat()
    return json.dumps({"numRecords": count, "minValues": least, "maxValues": greatest, "nullCount": nulls})


if __name__ == "__main__":
    root = Path(sys.argv[1]).resolve()
    print(f"replaced {optimize(duckdb_lindel.connect(), DeltaTable(root), root, sys.argv[2:])} files")
