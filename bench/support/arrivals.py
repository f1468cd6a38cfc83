"""A table that arrives in batches, and the row groups that box filters read of it as it lies in files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import duckdb
import numpy as np

from bench.support.filters import Columns
from tools import datasets
from tools.extension import connect

GROUP_ROWS = 2048
# Reads are also averaged over this many of the last states, since one may come just before or after a large merge.
AVERAGED_STATES = 10
LATE_SHARE = 0.05
# The table, the order of its arrival, the columns to cluster by, and whether some rows come late.
SETS = {
    "time, delay, distance": ("flights", "scheduled", ["scheduled", "dep_delay", "distance"], False),
    "destination, delay, distance": ("flights", "scheduled", ["dest", "dep_delay", "distance"], False),
}

# Stores the view `batch` in a folder. It returns the rows that it wrote, and the table's files.
Keeper = Callable[[duckdb.DuckDBPyConnection, Path, list[str]], tuple[int, list[str]]]


@dataclass
class Outcome:
    """Reads are relative to those after one full rewrite, and writes to the rows of the table."""

    final_reads: float
    mean_reads: float
    writes: float
    files: int


def parquet_files(folder: Path) -> list[str]:
    return sorted(map(str, folder.glob("*.parquet")))


def append(con: duckdb.DuckDBPyConnection, folder: Path, columns: list[str]) -> tuple[int, list[str]]:
    """Clusters each batch by itself."""
    arguments = f"columns = {columns}, row_group_size = {GROUP_ROWS}, append = true"
    [(_, rows, _)] = con.execute(f"PRAGMA lindel_write('batch', '{folder}', {arguments})").fetchall()
    return rows, parquet_files(folder)


def append_and_optimize(con: duckdb.DuckDBPyConnection, folder: Path, columns: list[str]) -> tuple[int, list[str]]:
    appended, _ = append(con, folder, columns)
    [(_, _, _, _, rewritten, *_)] = con.execute(f"PRAGMA lindel_optimize('{folder}')").fetchall()
    return appended + rewritten, parquet_files(folder)


class Arrivals:
    """The rows come in the order of `time`. If `has_late_rows`, some come with any later batch instead."""

    def __init__(self, name: str, time: str, columns: Sequence[str], appends: int, has_late_rows: bool = False) -> None:
        self.con, self.columns, self.appends = connect("release"), list(columns), appends
        datasets.load(self.con, name)
        delay = f"if(hash(row) % 1000 < {1000 * LATE_SHARE * has_late_rows}, hash(row, 1) % ({appends} - due), 0)"
        self.con.execute(
            f"CREATE TABLE data AS SELECT * EXCLUDE due, (due + {delay})::INTEGER AS arrival FROM ("
            f"SELECT *, row_number() OVER timely - 1 AS row, ntile({appends}) OVER timely - 1 AS due FROM {name} "
            f"WINDOW timely AS (ORDER BY {time}, rowid)) ORDER BY row"
        )
        self.values = Columns(self.con, "data", columns)
        self.boxes = self.values.boxes()
        arrival = np.asarray(self.con.execute("SELECT arrival FROM data ORDER BY row").fetchnumpy()["arrival"])
        self.rows = len(arrival)
        self.centre_arrivals = arrival[~np.isnan(self.values.values).any(axis=0)][self.values.centres]
        # The states lie in the last third of the appends.
        self.best = {appends - 1 - state * appends // 30: 0.0 for state in range(AVERAGED_STATES)}
        for last in self.best:
            with TemporaryDirectory() as folder:
                self._set_batch(f"arrival <= {last}")
                self.best[last] = self._groups_read(append(self.con, Path(folder), self.columns)[1], last)

    def follow(self, keeper: Keeper) -> Outcome:
        written, reads = 0, []
        with TemporaryDirectory() as folder:
            for number in range(self.appends):
                self._set_batch(f"arrival = {number}")
                rows, files = keeper(self.con, Path(folder), self.columns)
                written += rows
                if number in self.best:
                    reads.append(self._groups_read(files, number) / self.best[number])
        return Outcome(reads[-1], mean(reads), written / self.rows, len(files))

    def _set_batch(self, condition: str) -> None:
        self.con.execute(f"CREATE OR REPLACE VIEW batch AS SELECT * EXCLUDE arrival FROM data WHERE {condition}")

    def _groups_read(self, files: list[str], last: int) -> float:
        """By the boxes round rows that have arrived. The statistics come from the rows, not from footers."""
        order = self.con.execute("SELECT row FROM read_parquet(?)", [files]).fetchnumpy()["row"]
        sizes = self.con.execute(
            "SELECT row_group_num_rows AS rows FROM parquet_metadata($1) WHERE column_id = 0 "
            "ORDER BY list_position($1, file_name), row_group_id",
            [files],
        ).fetchnumpy()["rows"]
        [(expected,)] = self.con.execute(f"SELECT count(*) FROM data WHERE arrival <= {last}").fetchall()
        assert len(np.unique(order)) == len(order) == expected
        starts = np.cumsum(sizes) - sizes
        groups = self.values.groups(np.asarray(order), starts, np.ones(len(starts)))
        arrived = self.centre_arrivals <= last
        return groups.read([(low[:, arrived], high[:, arrived]) for low, high in self.boxes])
