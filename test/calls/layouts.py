"""Models and clustering."""

import json

from conftest import BUILD
from tools.extension import connect


def computed_blob(call):
    [(blob,)] = connect(BUILD).execute(f"SELECT {call}").fetchall()
    return f"unhex('{blob.hex()}')"


MODEL = computed_blob("lindel_fit('a')")
ROW, PARTITION = "{x: 1}", "0::UBIGINT"
ASKED = ["'lindel_cluster'", "['x']", "NULL", "NULL", "NULL"]
[(REQUEST,)] = connect(BUILD).execute(f"SELECT __lindel_request({', '.join(ASKED)}).request").fetchall()
REQUEST = f"'{REQUEST}'"
[(FILTERED,)] = (
    connect(BUILD).execute("SELECT __lindel_request('lindel_advise', NULL, 'x = 1', NULL).request").fetchall()
)
FILTERED = f"'{FILTERED}'"
PROFILE = computed_blob(f"__lindel_sample({REQUEST}, {ROW}).profile")
PLANNING = [PROFILE, PARTITION, "2048", "NULL"]
LAYOUT = computed_blob(f"__lindel_plan({', '.join(PLANNING)}, {ROW})")

CALLS = [
    ("lindel_fit", ["1", "'a'"]),
    ("lindel_key", [MODEL, "'b'"]),
    ("lindel_tile", [MODEL, "4", "'b'"]),
    *((name, ["'points'", "['x', 'y']", "2048", "NULL"]) for name in ("lindel_cluster", "__lindel_cluster")),
    *((name, ["'points'", "['x < 7']", "2048"]) for name in ("lindel_advise", "__lindel_advise")),
    ("__lindel_trial", [FILTERED, PROFILE, "2048", "NULL", "1", ROW]),
    ("__lindel_request", ASKED),
    ("__lindel_wants", [f"'{json.dumps(['x'])}'", "'x'"]),
    ("__lindel_check", [REQUEST, ROW]),
    ("__lindel_sample", [REQUEST, ROW]),
    ("__lindel_plan", [*PLANNING, ROW]),
    ("__lindel_point", [PROFILE, ROW]),
    ("__lindel_plan_sorted", [*PLANNING, "7::UBIGINT", "7::UBIGINT", "'abcd'::BLOB", "1"]),
    ("__lindel_verify", ["'lindel_cluster'", PROFILE, LAYOUT]),
    ("__lindel_place", [LAYOUT, PARTITION, ROW, "'lindel_cluster'"]),
    ("__lindel_file", [LAYOUT, "7::UINTEGER"]),
    ("__lindel_workload", [LAYOUT]),
]
