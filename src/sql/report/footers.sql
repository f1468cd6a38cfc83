-- One row with every schema, and the statistics of the columns that the request may name. The first column is always
-- there, so that a file that lacks the others still shows its row groups.
SELECT
    (
        SELECT list(struct_pack(file_name, column_id, name, num_children, repetition_type, duckdb_type))
        FROM parquet_schema(path)
    ) AS __lindel_schemas,
    list(struct_pack(
        file_name, row_group_id, row_group_num_rows, column_id, max_is_exact,
        is_all_null := stats_null_count = num_values, has_nan := stats_nan_count > 0, is_int96 := type = 'INT96',
        min := coalesce(stats_min_value, stats_min), max := coalesce(stats_max_value, stats_max),
        xmin := geo_bbox.xmin::VARCHAR, xmax := geo_bbox.xmax::VARCHAR,
        ymin := geo_bbox.ymin::VARCHAR, ymax := geo_bbox.ymax::VARCHAR
    )) AS __lindel_chunks
FROM parquet_metadata(path)
WHERE column_id = 0 OR __lindel_may_name(request, path_in_schema)
