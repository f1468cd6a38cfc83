"""The time and memory of the reports on 10 and on 10,000 files, beside DuckDB's reading of the same footers."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from bench.support.processes import isolated
from bench.support.tables import table
from tools.extension import connect

LARGE_FILES, LARGE_FILE_ROWS = 10, 1_000_000
SMALL_FILES, SMALL_FILE_ROWS, SMALL_GROUP_ROWS = 10_000, 100, 20
POINTS = "SELECT i AS id, hash(i) / 2 ** 64 AS x, hash(-i) / 2 ** 64 AS y FROM range({}, {}) t(i)"
WINDOWS = [f"x BETWEEN {n / 1000} AND {n / 1000 + 0.01} AND y > {n % 10 / 10}" for n in range(1000)]
FOOTERS = "SELECT max(stats_min_value) FROM parquet_metadata({files})"
PAGES = "SELECT max(min_value) FROM parquet_page_index({files})"
QUERIES = {
    "`parquet_metadata`": FOOTERS,
    "The same and `parquet_page_index`": f"{FOOTERS} UNION ALL {PAGES}",
    "`lindel_row_groups`": "SELECT count(*), max(share) FROM lindel_row_groups({files}, ['x', 'y'])",
    "`lindel_overlap`": "FROM lindel_overlap({files}, 'x BETWEEN 0.1 AND 0.2 AND y >= 0.5')",
    "`lindel_overlap`, 1,000 filters": f"SELECT sum(rows_read) FROM lindel_overlap({{files}}, {WINDOWS})",
    "`lindel_score`": "FROM lindel_score({files}, ['x', 'y'])",
    "`lindel_plot`": "SELECT strlen(svg) FROM lindel_plot({files}, 'x', 'y')",
}


def write_large_files(folder: Path) -> None:
    """One batch of lindel_write after another, each of them a file with a page index."""
    with connect() as con:
        for start in range(0, LARGE_FILES * LARGE_FILE_ROWS, LARGE_FILE_ROWS):
            con.execute(f"CREATE OR REPLACE TABLE batch AS {POINTS.format(start, start + LARGE_FILE_ROWS)}")
            con.execute(f"PRAGMA lindel_write('batch', '{folder}', columns = ['x', 'y'], append = true)")


def write_small_files(folder: Path) -> None:
    """Without a page index. PyArrow writes them, since DuckDB makes no group of fewer than 2048 rows."""
    order = "ORDER BY hilbert_encode_bounded((x, y), [0, 0], [1, 1], 16)"
    with connect() as con:
        points = con.sql(f"{POINTS.format(0, SMALL_FILES * SMALL_FILE_ROWS)} {order}").to_arrow_table()
    folder.mkdir()
    for file in range(SMALL_FILES):
        rows = points.slice(file * SMALL_FILE_ROWS, SMALL_FILE_ROWS)
        pq.write_table(rows, folder / f"{file:05}.parquet", row_group_size=SMALL_GROUP_ROWS)


def main(directory: Path) -> None:
    write_large_files(directory / "large")
    write_small_files(directory / "small")
    rows = []
    for name, query in QUERIES.items():
        row: list[object] = [name]
        for folder, rounds in (("large", 3), ("small", 1)):
            statement = query.format(files=f"'{directory}/{folder}/*.parquet'")
            seconds, megabytes = min(isolated([statement], threads=1)[:2] for _ in range(rounds))
            row += [seconds * 1000, megabytes]
        rows.append(row)
    header = ["Query", f"{LARGE_FILES} files: ms", "Peak MB", f"{SMALL_FILES:,} files: ms", "Peak MB"]
    table("reports", header, rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
