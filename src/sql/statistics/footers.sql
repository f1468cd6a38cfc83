SELECT
    __lindel_footers(parquet_file_metadata, parquet_metadata, parquet_schema, parquet_kv_metadata).digest
        AS __lindel_footers,
    NULL::BLOB AS __lindel_pages
FROM parquet_full_metadata({files})
