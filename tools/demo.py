"""Writes real tables with lindel_write, and prints the bytes that a query reads before and after."""

import contextlib
import os
import sys

import duckdb

from tools import datasets
from tools.extension import connect
from tools.scans import reads_so_far
from tools.versions import ROOT


def answer(con: duckdb.DuckDBPyConnection, file: str, condition: str) -> str:
    """Fetches the matching rows, and says what that took."""
    query = f"FROM '{file}' WHERE {condition}"
    if sys.platform != "linux":
        return f"{len(con.execute(query).fetchall())} rows; only Linux counts the bytes read"
    before, _ = reads_so_far()
    rows = len(con.execute(query).fetchall())
    after, _ = reads_so_far()
    return f"{(after - before) // 1000:5,} KB read for {rows} rows, of a file of {os.path.getsize(file) // 1000:,} KB"


def compare(con: duckdb.DuckDBPyConnection, table: str, columns: list[str], condition: str) -> None:
    datasets.load(con, table)
    print(f"  WHERE {condition}")
    statements = {
        f"{table}.parquet": "COPY {table} TO '{file}'",
        f"{table}_clustered.parquet": "PRAGMA lindel_write('{table}', '{file}', columns = {columns}, overwrite = true)",
    }
    for file, template in statements.items():
        statement = template.format(table=table, file=file, columns=columns)
        con.execute(statement)
        print(f"  {statement}\n    {answer(con, file, condition)}")


def main() -> None:
    directory = ROOT / "build" / "demo"
    directory.mkdir(parents=True, exist_ok=True)
    os.chdir(directory)
    with contextlib.closing(connect()) as con:
        con.execute("SET enable_external_file_cache = false")
        print("Cities of the world, from GeoNames (geonames.org, CC BY 4.0), in a box round Basel:")
        compare(con, "cities", ["lon", "lat"], "lon BETWEEN 7 AND 8 AND lat BETWEEN 47 AND 48")
        print("Flights from New York in 2013 (nycflights13), by a string, a timestamp and a skewed number with NULLs:")
        condition = "dest = 'SFO' AND scheduled >= '2013-07-01' AND dep_delay > 120"
        compare(con, "flights", ["dest", "scheduled", "dep_delay"], condition)
    print(f"The files are in {directory.relative_to(ROOT)}.")


if __name__ == "__main__":
    main()
