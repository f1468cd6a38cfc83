"""`lindel_write` on other kinds and sizes of input, through SQL and Python, beside a COPY sorted by a stored key."""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.support.processes import isolated
from bench.support.tables import ratio, table
from bench.support.timing import best_seconds
from bench.support.writers import OPTIONS
from tools.extension import connect
from tools.versions import ROOT

sys.path.insert(0, str(ROOT / "python"))
import duckdb_lindel

ROWS = 1_000_000
# The column `a` of each kind of input. It is clustered by that and by a number, `b`.
KINDS = {
    "Numbers": "hash(i) / 1e9",
    "Strings of 200 bytes": "'https://example.com/' || repeat(md5(i::VARCHAR), 6)[:180]",
    "Points": "format('POINT ({} {})', hash(i) % 36000 / 100 - 180, hash(i, 2) % 18000 / 100 - 90)::GEOMETRY",
}


def rows_of(kind: str, rows: int) -> str:
    return f"SELECT i, {KINDS[kind]} AS a, hash(i, 1) % 100000 AS b FROM range({rows}) t(i)"


def by_kind(kind: str, threads: int, target: Path) -> list[object]:
    with connect(threads=threads) as con:
        con.execute(f"CREATE TABLE t AS {rows_of(kind, ROWS)}")
        order = "SELECT i, row_number() OVER ()::UINTEGER AS key FROM lindel_cluster('t', ['a', 'b'])"
        con.execute(f"CREATE TABLE keyed AS FROM t JOIN ({order}) USING (i) ORDER BY i")
        copy = f"COPY (SELECT * EXCLUDE (key) FROM keyed ORDER BY key) TO '{target}.copy' (FORMAT parquet, {OPTIONS})"
        pragma = f"PRAGMA lindel_write('t', '{target}', columns = ['a', 'b'], overwrite = true)"
        cases: dict[str, Callable[[], object]] = {
            "copy": lambda: con.execute(copy).fetchall(),
            "sql": lambda: con.execute(pragma).fetchall(),
            "python": lambda: duckdb_lindel.write(con, con.table("t"), target, ["a", "b"], overwrite=True),
        }
        stored, *ours = best_seconds(cases, rounds=2).values()
    return [kind, threads, stored * 1e3, *(ratio(seconds / stored) for seconds in ours)]


def by_size(rows: int, scratch: Path) -> list[object]:
    source = scratch / f"{rows}.parquet"
    connect().execute(f"COPY ({rows_of('Numbers', rows)}) TO '{source}'")
    pragma = f"PRAGMA lindel_write('{source}', '{scratch / str(rows)}', columns = ['a', 'b'])"
    seconds, megabytes, _ = isolated([pragma], memory_limit="500MB", temp_directory=str(scratch / "spill"))
    return [rows, seconds * 1e9 / rows, megabytes]


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        scratch = Path(directory)
        kinds = (by_kind(kind, threads, scratch / "x.parquet") for kind in KINDS for threads in (1, 2))
        table("write-inputs", ["Clustered by a number and", "Threads", "COPY ms", "SQL", "Python"], kinds)
        sizes = (by_size(rows, scratch) for rows in (3_000_000, 30_000_000))
        table("write-sizes", ["Rows", "ns a row", "Peak MB"], sizes)
