-- The files are opened a second time only if one of them has a page index: a scan that joins no row ends at once.
WITH __lindel_first_pass AS MATERIALIZED (
    SELECT __lindel_footers(parquet_file_metadata, parquet_metadata, parquet_schema, parquet_kv_metadata) AS footers
    FROM parquet_full_metadata({files})
)
SELECT
    (SELECT footers.digest FROM __lindel_first_pass) AS __lindel_footers,
    __lindel_pages(
        file_name, min_value, max_value, row_group_id, column_id, first_row_index, null_count, null_page
    ) AS __lindel_pages
FROM parquet_page_index({files}) AS pages, (SELECT 1 FROM __lindel_first_pass WHERE footers.has_page_index)
