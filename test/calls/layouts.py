"""Models and clustering."""

from conftest import BUILD
from tools.extension import connect


def computed_blob(call):
    [(blob,)] = connect(BUILD).execute(f"SELECT {call}").fetchall()
    return f"unhex('{blob.hex()}')"


MODEL = computed_blob("lindel_fit('a')")
PLANNING = [MODEL, "7::UBIGINT", "1", "2048"]

CALLS = [
    ("lindel_fit", ["1", "'a'"]),
    ("lindel_key", [MODEL, "'b'"]),
    ("lindel_tile", [MODEL, "4", "'b'"]),
    *((name, ["'points'", "['x', 'y']", "2048"]) for name in ("lindel_cluster", "__lindel_cluster")),
    ("__lindel_cluster", ["{x: 1}", "'x'"]),
    ("__lindel_plan", PLANNING),
    ("__lindel_place", [computed_blob(f"__lindel_plan({', '.join(PLANNING)})"), "7::UBIGINT"]),
]
