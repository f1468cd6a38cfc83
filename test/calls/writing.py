"""The functions in the statements of lindel_write."""

import re
from tempfile import TemporaryDirectory

from conftest import BUILD
from tools.extension import connect

SCRATCH = TemporaryDirectory()

with connect(BUILD) as con:
    con.execute("CREATE TABLE t AS SELECT 1 AS x; CALL enable_logging('QueryLog')")
    con.execute(f"PRAGMA lindel_write('t', '{SCRATCH.name}/t.parquet', columns = 'x')").fetchall()
    [(STATEMENTS,)] = con.execute("SELECT string_agg(message) FROM duckdb_logs").fetchall()


def first_argument(function):
    return re.search(rf"{function}\(('.*?'),", STATEMENTS)[1]


CALLS = [
    ("__lindel_prepare", [first_argument("__lindel_prepare"), "{x: 1}", "{x: 1}", "{source: {x: 1}}"]),
    ("__lindel_step", [first_argument("__lindel_step"), "'hold'", "0"]),
]
