"""What DuckDB itself reports of a scan."""

import re

import duckdb


def row_groups_read(con: duckdb.DuckDBPyConnection, query: str) -> tuple[int, int]:
    """The row groups that a query over one Parquet source scans, and how many there are.

    DuckDB answers count(*), min and max partly from statistics, so the query should ask for more than those.
    """
    plan = con.execute(f"EXPLAIN ANALYZE {query}").fetchall()[0][1]
    [(read, total)] = re.findall(r"Row Groups Scanned: ([\d,]+) / ([\d,]+)", plan)
    return int(read.replace(",", "")), int(total.replace(",", ""))
