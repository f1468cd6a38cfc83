WHERE (
    SELECT if(count(*) > 0, error({message}), true) FROM duckdb_tables()
    WHERE lower(table_name) = lower({name}) AND in_search_path(database_name, schema_name)
)
