"""The reports."""

PATH = "'points.parquet'"
READER_OPTIONS = ["true", "true"]
REPORTS = {
    "row_groups": ["['x', 'y']"],
    "overlap": ["{x: [1, 2]}", "NULL"],
    "score": ["['x', 'y']"],
    "plot": ["'x'", "'y'", "'x < 5'"],
}


def no_records(fields):
    return f"CAST([] AS STRUCT({fields})[])"


# A table of nine rows that has no segments yet, and a file without columns.
STORAGE = ["{x: 1, y: 2}", "'t'", "9", "NULL::STRUCT(row_group_id BIGINT)[]"]
STATISTICS = [f"__lindel_storage({', '.join(STORAGE)})", "''::BLOB", """'{"names": ["t"], "is_table": true}'"""]
FOOTER = [
    "list_value({file_name: 'f', file_size_bytes: 9::UBIGINT})",
    no_records(
        "column_id INT8, row_group_num_rows INT8, num_values INT8, stats_null_count INT8, stats_nan_count INT8, "
        "max_is_exact BOOL, stats_min TEXT, stats_max TEXT, stats_min_value TEXT, "
        "stats_max_value TEXT, stats_distinct_count INT8, "
        "type TEXT, geo_bbox STRUCT(xmin DOUBLE, xmax DOUBLE, ymin DOUBLE, ymax DOUBLE)"
    ),
    no_records("name TEXT, num_children INT8, repetition_type TEXT, duckdb_type TEXT"),
    no_records("key BLOB, value BLOB"),
]

CALLS = [
    *((f"lindel_{name}", [PATH, *own, *READER_OPTIONS]) for name, own in REPORTS.items()),
    *((f"__lindel_{name}", [*STATISTICS, *own, *READER_OPTIONS]) for name, own in REPORTS.items()),
    ("__lindel_statistics", ["'lindel_score'", PATH, "true"]),
    ("__lindel_footers", FOOTER),
    ("__lindel_pages", ["'f'", "'1'", "'2'", "0", "0", "0", "0", "false"]),
    ("__lindel_storage", STORAGE),
]
