"""Whether other engines skip the pages of `lindel_write`, and the bytes that they read for a box."""

import shutil
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from bench.support import large_tables
from bench.support.readers import READERS, Condition, Read, where
from bench.support.tables import table
from tools.extension import connect
from tools.scans import reads_so_far

BOX: list[Condition] = [("distance", ">=", 700), ("distance", "<=", 720), ("delay", ">=", 30), ("delay", "<=", 35)]
# The engines that read within this process, where their bytes are counted, and that survive damaged pages.
PACKAGES = {
    "DuckDB": "duckdb",
    "DataFusion": "datafusion",
    "ClickHouse": "chdb",
    "Polars": "polars",
    "PyArrow": "pyarrow",
}


def damage_last_pages(con: duckdb.DuckDBPyConnection, path: Path) -> Path:
    """A copy of a file of one row group, which only a reader that skips the second half of its pages can read."""
    copy = Path(shutil.copy(path, path.with_name("damaged.parquet")))
    chunks = "SELECT coalesce(dictionary_page_offset, data_page_offset), total_compressed_size FROM parquet_metadata(?)"
    with copy.open("r+b") as file:
        for start, size in con.execute(chunks, [str(path)]).fetchall():
            file.seek(start + size // 2)
            file.write(b"\xff" * (size - size // 2))
    return copy


def skips_pages(read: Read, damaged: Path) -> bool:
    try:
        return sorted(read(damaged, ["n", "noise"], [("n", "<", 10)])["n"].to_pylist()) == list(range(10))
    # Each reader has errors of its own.
    except Exception:
        return False


def main(scratch: Path) -> None:
    source, whole = large_tables.parquet_file("flights_3m"), scratch / "flights.parquet"
    with connect() as con:
        con.execute(f"PRAGMA lindel_write('{source}', '{whole}', columns = ['delay', 'distance'])")
        con.execute("CREATE VIEW numbers AS SELECT n, hash(n) AS noise FROM range(100000) t(n)")
        con.execute(f"PRAGMA lindel_write('numbers', '{scratch}/numbers.parquet', columns = 'n')")
        damaged = damage_last_pages(con, scratch / "numbers.parquet")

        in_box = con.sql(f"FROM '{source}' WHERE {where(BOX)}").to_arrow_table()
        rows: list[list[object]] = []
        for engine, package in PACKAGES.items():
            if not find_spec(package):
                rows.append([engine, None, None, None])
                continue
            read = READERS[engine]
            # This also loads the engine, whose own files must not be counted.
            assert read(whole, in_box.column_names, BOX).num_rows == in_box.num_rows, engine
            # A copy, of which no engine has a footer in its cache.
            fresh = Path(shutil.copy(whole, scratch / f"{package}.parquet"))
            before = reads_so_far()[0]
            read(fresh, in_box.column_names, BOX)
            kilobytes = (reads_so_far()[0] - before) / 1e3
            # Linux does not count what is read through a memory map.
            shown = "maps the file" if package == "polars" else kilobytes
            rows.append([engine, f"{package} {version(package)}", "yes" if skips_pages(read, damaged) else "no", shown])
    table("readers", ["Engine", "Package", "Skips pages", "KB read for one box"], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        main(Path(directory))
