(
    SELECT __lindel_pages(file_name, min_value, max_value, row_group_id, column_id, first_row_index, null_count, null_page)
    FROM parquet_page_index({files})
)
