"""The time and memory of the reports on 100,000 row groups, beside DuckDB's reading of the same footers."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from bench.support.processes import isolated
from bench.support.tables import table
from tools.extension import connect

GROUPS = 100_000
GROUP_ROWS = 4
FILES = 1000
QUERIES = {
    "parquet_metadata": "SELECT max(stats_min_value) FROM parquet_metadata({})",
    "lindel_row_groups": "SELECT count(*), max(share) FROM lindel_row_groups({}, ['x', 'y'])",
    "lindel_overlap": "FROM lindel_overlap({}, {{x: [0.1, 0.2], y: [0.5, NULL]}})",
    "lindel_score": "FROM lindel_score({}, ['x', 'y'])",
    "lindel_plot": "SELECT strlen(svg) FROM lindel_plot({}, 'x', 'y')",
}


def main(directory: Path) -> None:
    with connect() as con:
        points = con.sql(
            f"SELECT i AS id, hash(i) / 2 ** 64 AS x, hash(-i) / 2 ** 64 AS y FROM range({GROUPS * GROUP_ROWS}) t(i) "
            "ORDER BY hilbert_encode_bounded((x, y), [0, 0], [1, 1], 16)"
        ).to_arrow_table()
    # DuckDB writes no group of fewer than 2048 rows.
    pq.write_table(points, directory / "whole.parquet", row_group_size=GROUP_ROWS)
    size = len(points) // FILES
    for part in range(FILES):
        pq.write_table(points.slice(part * size, size), directory / f"part{part}.parquet", row_group_size=GROUP_ROWS)
    rows = []
    for name, query in QUERIES.items():
        runs = [isolated([query.format(f"'{directory}/{files}.parquet'")], threads=1) for files in ("whole", "part*")]
        rows.append([f"`{name}`", *(figure for run in runs for figure in run[:2])])
    table("reports", ["Function", "One file: seconds", "Peak MB", f"{FILES:,} files: seconds", "Peak MB"], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
