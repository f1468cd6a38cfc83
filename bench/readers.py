"""Other engines on the files of `lindel_write`: whether they read the same rows, and whether they skip pages."""

import shutil
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow
import pyarrow.dataset

from bench.support import large_tables
from bench.support.tables import table
from tools.extension import connect
from tools.scans import reads_so_far

# A column and its least and greatest value. Each reader returns the rows of a file that lie within all ranges.
Ranges = list[tuple[str, int, int]]
BOX: Ranges = [("distance", 700, 720), ("delay", 30, 35)]


def where(ranges: Ranges) -> str:
    return " AND ".join(f"{name} BETWEEN {low} AND {high}" for name, low, high in ranges) or "true"


def read_duckdb(path: Path, ranges: Ranges) -> pyarrow.Table:
    with duckdb.connect() as con:
        return con.sql(
            f"FROM read_parquet('{path}', hive_partitioning := false) WHERE {where(ranges)}"
        ).to_arrow_table()


def read_pyarrow(path: Path, ranges: Ranges) -> pyarrow.Table:
    condition = pyarrow.dataset.scalar(True)
    for name, low, high in ranges:
        condition &= (pyarrow.dataset.field(name) >= low) & (pyarrow.dataset.field(name) <= high)
    return pyarrow.dataset.dataset(path).to_table(filter=condition)


def read_polars(path: Path, ranges: Ranges) -> pyarrow.Table:
    import polars

    return polars.scan_parquet(path).filter(polars.sql_expr(where(ranges))).collect().to_arrow()


def read_datafusion(path: Path, ranges: Ranges) -> pyarrow.Table:
    import datafusion

    context = datafusion.SessionContext()
    context.register_parquet("rows", path)
    return context.sql(f"SELECT * FROM rows WHERE {where(ranges)}").to_arrow_table()


def read_clickhouse(path: Path, ranges: Ranges) -> pyarrow.Table:
    import chdb

    settings = "use_hive_partitioning = 0, storage_file_read_method = 'pread'"
    return chdb.query(f"SELECT * FROM file('{path}') WHERE {where(ranges)} SETTINGS {settings}", "ArrowTable")


READERS: dict[str, tuple[str, Callable[[Path, Ranges], pyarrow.Table]]] = {
    "DuckDB": ("duckdb", read_duckdb),
    "DataFusion": ("datafusion", read_datafusion),
    "ClickHouse": ("chdb", read_clickhouse),
    "Polars": ("polars", read_polars),
    "PyArrow": ("pyarrow", read_pyarrow),
}


def checksum(con: duckdb.DuckDBPyConnection, rows: duckdb.DuckDBPyRelation | pyarrow.Table) -> object:
    """ClickHouse gives timestamps a time zone."""
    con.register("rows", rows)
    return con.sql(
        "SELECT count(*), sum(hash(epoch_us(date), delay, distance, origin, destination)) FROM rows"
    ).fetchall()


def damage_last_pages(con: duckdb.DuckDBPyConnection, path: Path) -> Path:
    """A copy of a file of one row group, which only a reader that skips the second half of its pages can read."""
    copy = Path(shutil.copy(path, path.with_name("damaged.parquet")))
    chunks = "SELECT coalesce(dictionary_page_offset, data_page_offset), total_compressed_size FROM parquet_metadata(?)"
    with copy.open("r+b") as file:
        for start, size in con.execute(chunks, [str(path)]).fetchall():
            file.seek(start + size // 2)
            file.write(b"\xff" * (size - size // 2))
    return copy


def skips_pages(read: Callable[[Path, Ranges], pyarrow.Table], damaged: Path) -> bool:
    try:
        return sorted(read(damaged, [("n", 0, 9)])["n"].to_pylist()) == list(range(10))
    # Each reader has errors of its own.
    except Exception:
        return False


def main(scratch: Path) -> None:
    source, whole = large_tables.parquet_file("flights_3m"), scratch / "flights.parquet"
    with connect() as con:
        columns = "columns = ['delay', 'distance']"
        con.execute(f"PRAGMA lindel_write('{source}', '{whole}', {columns})")
        # The row groups of a partition are written apart and then joined.
        con.execute(f"CREATE VIEW first AS SELECT *, 1 AS part FROM '{source}' LIMIT 300000")
        con.execute(f"PRAGMA lindel_write('first', '{scratch}/parts', {columns}, partition_by = 'part')")
        [joined] = scratch.glob("parts/*/*.parquet")
        con.execute("CREATE VIEW numbers AS SELECT n, hash(n) AS noise FROM range(100000) t(n)")
        con.execute(f"PRAGMA lindel_write('numbers', '{scratch}/numbers.parquet', columns = 'n')")
        damaged = damage_last_pages(con, scratch / "numbers.parquet")

        cases = [
            (path, name, ranges) for path, name in ((joined, "first"), (whole, f"'{source}'")) for ranges in ([], BOX)
        ]
        expected = [checksum(con, con.sql(f"FROM {name} WHERE {where(ranges)}")) for _, name, ranges in cases]
        rows: list[list[object]] = []
        for engine, (package, read) in READERS.items():
            if not find_spec(package):
                rows.append([engine, None, None, None])
                continue
            assert [checksum(con, read(path, ranges)) for path, _, ranges in cases] == expected, engine
            # A copy, of which no engine has a footer in its cache.
            fresh = Path(shutil.copy(whole, scratch / f"{package}.parquet"))
            before = reads_so_far()[0]
            read(fresh, BOX)
            kilobytes = (reads_so_far()[0] - before) / 1e3
            # Linux does not count what is read through a memory map.
            shown = "maps the file" if package == "polars" else kilobytes
            rows.append([engine, f"{package} {version(package)}", "yes" if skips_pages(read, damaged) else "no", shown])
    table("readers", ["Engine", "Package", "Skips pages", "KB read for one box"], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        main(Path(directory))
