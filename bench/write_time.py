"""The time of `lindel_write` beside a COPY with small pages that is sorted by a stored key."""

import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.support.tables import ratio, table
from bench.support.timing import best_seconds
from bench.support.writers import OPTIONS
from tools.extension import connect

# Rows, columns and partitions.
CASES = [(1000, 3, 1), (1000, 300, 1), (1_000_000, 3, 1), (1_000_000, 3, 1000), (1_000_000, 30, 1), (1_000_000, 300, 1)]


def measure(rows: int, columns: int, partitions: int, scratch: Path) -> list[object]:
    """The stored key gives the order of `lindel_cluster`, so that all write the same rows together."""
    values = [f"(hash(i, {number}) % {10 ** (2 + number % 5)})::INTEGER AS c{number}" for number in range(columns)]
    values += [f"hash(i) % {partitions} AS part"] * (partitions > 1)
    out, by, write = scratch / "out", "['c1', 'c2']", f"FORMAT parquet, {OPTIONS}"
    statements = {
        "copy": f"COPY (SELECT * EXCLUDE (key) FROM keyed ORDER BY key) TO '{out}/x.parquet' ({write})",
        "file": f"PRAGMA lindel_write('t', '{out}/x.parquet', columns = {by})",
        "cluster": f"COPY (FROM lindel_cluster('t', {by})) TO '{out}/x.parquet' ({write})",
    }
    if rows * columns > 1e8:
        del statements["cluster"]
    if partitions > 1:
        statements = {
            "copy": f"COPY keyed TO '{out}' ({write}, PARTITION_BY (part), ORDER_BY (key))",
            "file": f"PRAGMA lindel_write('t', '{out}', columns = {by}, partition_by = 'part')",
        }
    with connect() as con:
        con.execute(f"CREATE VIEW numbers AS SELECT i, {values[1]}, {values[2]} FROM range({rows}) t(i)")
        order = f"SELECT i, row_number() OVER ()::UINTEGER AS key FROM lindel_cluster('numbers', {by})"
        con.execute(f"CREATE TABLE keyed AS SELECT {', '.join(values)}, key FROM (FROM ({order}) ORDER BY i)")
        con.execute("CREATE VIEW t AS SELECT * EXCLUDE (key) FROM keyed")

        def run(statement: str) -> None:
            out.mkdir()
            con.execute(statement).fetchall()
            shutil.rmtree(out)

        # The first run pays for the memory that later ones reuse.
        rounds = 2 if rows * columns > 1e8 else 5
        seconds = best_seconds({name: partial(run, statement) for name, statement in statements.items()}, rounds)
    copy, file = seconds["copy"], seconds["file"]
    clustered = ratio(seconds["cluster"] / copy) if "cluster" in seconds else ""
    return [rows, columns, partitions, copy * 1e3, file * 1e3, ratio(file / copy), clustered]


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        results = [measure(*case, Path(directory)) for case in CASES]
    header = [
        "Rows",
        "Columns",
        "Partitions",
        "COPY ms",
        "`lindel_write` ms",
        "Against COPY",
        "COPY of `lindel_cluster`",
    ]
    table("write-overhead", header, results)
