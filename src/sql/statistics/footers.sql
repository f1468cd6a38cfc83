SELECT
    __lindel_footers(parquet_file_metadata, parquet_metadata, parquet_schema, parquet_kv_metadata) AS __lindel_footers,
    {pages} AS __lindel_pages
FROM parquet_full_metadata({files})
