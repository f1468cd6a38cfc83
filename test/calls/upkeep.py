"""lindel_optimize_plan, and the functions in the statements of lindel_optimize."""

import re

from calls.writing import SCRATCH
from conftest import BUILD
from tools.extension import connect

FOLDER = f"'{SCRATCH.name}/kept'"
PLANNED = ["'points.parquet'", "['x', 'y']", "NULL", "2048", "'1MB'", "NULL", "NULL", "true"]

with connect(BUILD) as con:
    con.execute(f"CREATE TABLE t AS SELECT 1 AS x; PRAGMA lindel_write('t', {FOLDER}, columns = 'x')").fetchall()
    con.execute("CALL enable_logging('QueryLog')")
    con.execute(f"PRAGMA lindel_optimize({FOLDER}); PRAGMA lindel_optimize('t', columns = 'x')").fetchall()
    [(STATEMENTS,)] = con.execute("SELECT string_agg(message) FROM duckdb_logs").fetchall()
    [(TASK, FOOTERS)] = con.execute(
        f"SELECT __lindel_task, hex(__lindel_footers) FROM query(__lindel_plan_query({FOLDER}{', NULL' * 6}, true))"
    ).fetchall()


def first_argument(function):
    return re.search(rf"{function}\(('.*?'),", STATEMENTS)[1]


CALLS = [
    ("lindel_optimize_plan", PLANNED),
    ("__lindel_plan_query", ["[]", *PLANNED[1:]]),
    ("__lindel_merges", [f"'{TASK}'", f"unhex('{FOOTERS}')"]),
    ("__lindel_choose", [first_argument("__lindel_choose"), f"unhex('{FOOTERS}')"]),
    ("__lindel_table", [first_argument("__lindel_table"), "'t'", "{generated: ['y'], group_rows: 2048}", "{x: 1}"]),
    ("__lindel_prefix", ["'a string of some length'"]),
]
