"""lindel_optimize_plan, and the functions in the statements of lindel_optimize."""

import re

from conftest import BUILD
from tools.extension import connect

PLANNED = ["'points.parquet'", "['x', 'y']", "NULL", "2048", "'1MB'", "NULL", "NULL", "true", "NULL"]

with connect(BUILD) as con:
    con.execute("CREATE TABLE t AS SELECT 1 AS x; CALL enable_logging('QueryLog')")
    con.execute("PRAGMA lindel_optimize('t', columns = 'x')").fetchall()
    [(STATEMENTS,)] = con.execute("SELECT string_agg(message) FROM duckdb_logs").fetchall()

[REQUEST] = re.findall(r"__lindel_table\(('.*?'),", STATEMENTS)

CALLS = [
    ("lindel_optimize_plan", PLANNED),
    ("__lindel_partitions", ["'points.parquet'", "NULL"]),
    ("__lindel_merges", [*PLANNED, "NULL"]),
    ("__lindel_table", [REQUEST, "'t'", "{generated: ['y'], group_rows: 2048}", "{x: 1}"]),
    ("__lindel_prefix", ["'a string of some length'"]),
]
