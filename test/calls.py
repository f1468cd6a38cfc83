"""One good call of every overload that the extension registers, as its name and its arguments."""

from conftest import BUILD
from tools.extension import connect


def computed_blob(call):
    [(blob,)] = connect(BUILD).execute(f"SELECT {call}").fetchall()
    return f"unhex('{blob.hex()}')"


MODEL = computed_blob("lindel_fit('a')")
PLANNING = [MODEL, "7::UBIGINT", "1", "2048"]
POINT = "'POINT (1 2)'::GEOMETRY"
GRID = ["[0, 0]", "[4, 4]", "8"]
ULID = "'01ARZ3NDEKTSV4RRFFQ69G5FAV'"
PATH = "'points.parquet'"
# What __lindel_footers gives for a file with two columns and no row groups.
SCHEMA = [
    f"{{file_name: 'f', column_id: {i}::INT8, name: '{name}', num_children: {children}::INT8, repetition_type: '', "
    "duckdb_type: 'BIGINT'}"
    for i, (name, children) in enumerate([("root", 2), ("x", 0), ("y", 0)])
]
FOOTERS = [f"list_value({', '.join(SCHEMA)})", "NULL::STRUCT(file_name VARCHAR)[]"]
REPORTS = {"row_groups": "['x', 'y']", "overlap": "{x: [1, 2]}", "score": "['x', 'y']"}

CURVE_CALLS = [
    ("encode", ["[1, 2]::UTINYINT[2]"]),
    ("encode", ["1", "2"]),
    ("decode", ["22", "'UTINYINT[2]'"]),
    ("decode", ["22::UINTEGER", "2", "false", "true"]),
    ("encode_bounded", ["[1, 2]", *GRID]),
    ("encode_bounded", [POINT, "{xmin: 0, ymin: 0, xmax: 4, ymax: 4}", "8"]),
    ("decode_bounded", ["22", *GRID]),
    ("encode_latlon", ["1", "2", "8"]),
    ("decode_latlon", ["22", "8"]),
    ("ranges", ["[1, 1]::UTINYINT[2]", "[2, 3]::UTINYINT[2]", "4"]),
    ("ranges_bounded", ["[1, 1]", "[2, 3]", *GRID, "4"]),
    ("ranges_latlon", ["1", "1", "2", "3", "8", "4"]),
]

CALLS = [
    *((f"{curve}_{name}", arguments) for curve in ("hilbert", "morton") for name, arguments in CURVE_CALLS),
    ("lindel_bbox", [POINT]),
    ("lindel_extent", [POINT]),
    *((f"lindel_{name}", [PATH, request]) for name, request in REPORTS.items()),
    ("lindel_plot", [PATH, "'x'", "'y'"]),
    *((f"__lindel_{name}", [*FOOTERS, request]) for name, request in (REPORTS | {"plot": "['x', 'y']"}).items()),
    ("__lindel_footers", [PATH, "'x'"]),
    ("__lindel_may_name", ["'x'", "'x'"]),
    ("lindel_fit", ["1", "'a'"]),
    ("lindel_key", [MODEL, "'b'"]),
    ("lindel_tile", [MODEL, "4", "'b'"]),
    *((name, ["'points'", "['x', 'y']", "2048"]) for name in ("lindel_cluster", "__lindel_cluster")),
    ("__lindel_cluster", ["{x: 1}", "'x'"]),
    ("__lindel_plan", PLANNING),
    ("__lindel_place", [computed_blob(f"__lindel_plan({', '.join(PLANNING)})"), "7::UBIGINT"]),
    ("hexcell_encode", ["1", "2"]),
    ("hexcell_decode", ["380"]),
    ("hexcell_distance", ["1", "2", "3", "4"]),
    ("hexcell_parent", ["1", "2"]),
    ("hexcell_children", ["1", "2"]),
    ("hexcell_ring", ["1", "2", "1"]),
    ("hexcell_disk", ["1", "2", "1"]),
    ("hexcell_ranges", ["1", "2", "3", "4", "1"]),
    ("hexcell_from_xy", ["1", "2", "3"]),
    ("hexcell_to_xy", ["1", "2", "3"]),
    *(
        (name, ["'edge'", "380", "12", "NULL", "'road'", "NULL", "NULL", "NULL"])
        for name in ("hexxla_key", "hexxla_key_range")
    ),
    ("hexxla_key", ["'seam-time'", "NULL", "NULL", "NULL", "NULL", ULID, "TIMESTAMP '2024-03-01'", "7"]),
    ("hexxla_key", ["'facet'", "380", "NULL", "1"]),
    ("hexxla_parse_key", ["'hnsw/meta'::BLOB"]),
]
