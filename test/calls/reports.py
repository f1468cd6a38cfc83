"""The reports."""

PATH = "'points.parquet'"
# What __lindel_footers gives for a file with two columns and no row groups.
SCHEMA = [
    f"{{file_name: 'f', column_id: {i}::INT8, name: '{name}', num_children: {children}::INT8, repetition_type: '', "
    "duckdb_type: 'BIGINT'}"
    for i, (name, children) in enumerate([("root", 2), ("x", 0), ("y", 0)])
]
FOOTERS = [f"list_value({', '.join(SCHEMA)})", "NULL::STRUCT(file_name VARCHAR)[]"]
REPORTS = {"row_groups": "['x', 'y']", "overlap": "{x: [1, 2]}", "score": "['x', 'y']"}

CALLS = [
    *((f"lindel_{name}", [PATH, request]) for name, request in REPORTS.items()),
    ("lindel_plot", [PATH, "'x'", "'y'"]),
    *((f"__lindel_{name}", [*FOOTERS, request]) for name, request in (REPORTS | {"plot": "['x', 'y']"}).items()),
    ("__lindel_footers", [PATH, "'x'"]),
    ("__lindel_may_name", ["'x'", "'x'"]),
]
