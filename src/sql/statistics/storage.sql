SELECT
    __lindel_storage(
        (SELECT __lindel_rows FROM {table} AS __lindel_rows LIMIT 0),
        {name},
        (SELECT count(*) FROM {table}),
        list(struct_pack(
            row_group_id, column_name, column_path, segment_type, has_updates, rows_to_end := start + count,
            has_nulls := stats.has_null::BOOLEAN, has_values := stats.has_no_null::BOOLEAN,
            min := stats.min::VARCHAR, max := stats.max::VARCHAR, longest := stats.max_string_length::BIGINT,
            xmin := stats.extent.x_min::VARCHAR, xmax := stats.extent.x_max::VARCHAR,
            ymin := stats.extent.y_min::VARCHAR, ymax := stats.extent.y_max::VARCHAR
        ))
    ) AS __lindel_digest
FROM pragma_storage_info({quoted})
