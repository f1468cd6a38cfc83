"""Models and clustering."""

import json
import re

from conftest import BUILD
from tools.extension import connect


def computed_blob(call):
    [(blob,)] = connect(BUILD).execute(f"SELECT {call}").fetchall()
    return f"unhex('{blob.hex()}')"


def request_in(call):
    """The literal in which a request travels, from the query that a call writes."""
    [(query,)] = connect(BUILD).execute(f"SELECT {call}").fetchall()
    return re.findall(r"__lindel_check\(('[^']*')", query)[0]


MODEL = computed_blob("lindel_fit('a')")
ROW = "{x: 1}"
REQUEST = request_in("__lindel_cluster('points', ['x'], 2048, NULL)")
FILTERED = request_in("__lindel_advise('points', 'x = 1', NULL)")
PROFILE = computed_blob(f"__lindel_sample({REQUEST}, {ROW}).profile")
PLANNING = [PROFILE, "2048"]
LAYOUT = computed_blob(f"__lindel_plan({', '.join(PLANNING)}, {ROW})")

CALLS = [
    ("lindel_fit", ["1", "'a'"]),
    ("lindel_key", [MODEL, "'b'"]),
    ("lindel_tile", [MODEL, "4", "'b'"]),
    *((name, ["'points'", "['x', 'y']", "2048", "NULL"]) for name in ("lindel_cluster", "__lindel_cluster")),
    *((name, ["'points'", "['x < 7']", "2048"]) for name in ("lindel_advise", "__lindel_advise")),
    ("__lindel_trial", [FILTERED, PROFILE, "2048", "NULL", "1", ROW]),
    ("__lindel_wants", [f"'{json.dumps(['x'])}'", "'x'"]),
    ("__lindel_check", [REQUEST, ROW]),
    ("__lindel_sample", [REQUEST, ROW]),
    ("__lindel_plan", [*PLANNING, ROW]),
    ("__lindel_point", [PROFILE, ROW]),
    ("__lindel_plan_sorted", [*PLANNING, "7::UBIGINT", "7::UBIGINT", "'abcd'::BLOB", "1"]),
    ("__lindel_verify", ["'lindel_cluster'", PROFILE, LAYOUT]),
    ("__lindel_place", [LAYOUT, ROW, "'lindel_cluster'"]),
]
