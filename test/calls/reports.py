"""The reports."""

PATH = "'points.parquet'"
READER_OPTIONS = ["true", "true"]
REPORTS = {
    "row_groups": ["['x', 'y']"],
    "overlap": ["{x: [1, 2]}", "NULL"],
    "score": ["['x', 'y']"],
    "plot": ["'x'", "'y'", "'x < 5'"],
}

# A table of nine rows that has no segments yet.
STORAGE = ["{x: 1, y: 2}", "'t'", "9", "NULL::STRUCT(row_group_id BIGINT)[]"]
STATISTICS = [f"__lindel_storage({', '.join(STORAGE)})", """'{"names": ["t"], "is_table": true}'"""]

CALLS = [
    *((f"lindel_{name}", [PATH, *own, *READER_OPTIONS]) for name, own in REPORTS.items()),
    *((f"__lindel_{name}", [*STATISTICS, *own, *READER_OPTIONS]) for name, own in REPORTS.items()),
    ("__lindel_statistics", ["'lindel_score'", PATH]),
    ("__lindel_storage", STORAGE),
]
