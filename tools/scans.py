"""What DuckDB and the operating system report of a scan."""

import os
import re

import duckdb


def row_groups_read(con: duckdb.DuckDBPyConnection, query: str) -> tuple[int, int]:
    """The row groups that a query over one Parquet source scans, and how many there are.

    DuckDB answers count(*), min and max partly from statistics, so the query should ask for more than those.
    """
    plan = con.execute(f"EXPLAIN ANALYZE {query}").fetchall()[0][1]
    [(read, total)] = re.findall(r"Row Groups Scanned: ([\d,]+) / ([\d,]+)", plan)
    return int(read.replace(",", "")), int(total.replace(",", ""))


def reads_so_far() -> tuple[int, int]:
    """The bytes that this process has read, cached or not, and the calls that it took. Only Linux counts them.

    Asking adds one call of about 100 bytes.
    """
    with open("/proc/self/io", "rb", buffering=0) as file:
        counters = dict(line.split(b": ") for line in os.read(file.fileno(), 4096).splitlines())
    return int(counters[b"rchar"]), int(counters[b"syscr"])
