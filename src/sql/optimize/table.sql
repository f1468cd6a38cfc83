WITH named AS (
    FROM duckdb_tables() WHERE lower(table_name) = lower({table}) AND ({place})
), found AS (
    -- A temporary table hides all others.
    FROM named WHERE temporary = (SELECT bool_or(temporary) FROM named)
), referring AS (
    SELECT other.table_name FROM duckdb_constraints() AS other JOIN found USING (database_oid, schema_oid)
    WHERE constraint_type = 'FOREIGN KEY' AND lower(referenced_table) = lower(found.table_name)
), triggers AS (
    SELECT trigger_name FROM duckdb_triggers() JOIN found USING (database_oid, schema_oid, table_name)
    WHERE event_manipulation <> 'UPDATE'
), home AS (
    FROM duckdb_databases() SEMI JOIN found USING (database_oid)
)
SELECT CASE
    WHEN count(*) = 0 THEN error({caller} || 'there is no table or folder of Parquet files named ' || {shown}
        || '; to cluster a view or a file, use lindel_write')
    WHEN count(*) > 1 THEN error({caller} || {shown} || ' may be one of several tables; add its database and schema')
    WHEN (SELECT type FROM home) <> 'duckdb' THEN error({caller} || {shown} || ' is not stored by DuckDB itself, '
        || 'so the order of its rows is not ours to set; pass its files to lindel_optimize_plan')
    WHEN EXISTS (FROM referring) THEN error({caller} || 'a foreign key of "' || (SELECT min(table_name) FROM referring)
        || '" refers to ' || {shown} || ', and DuckDB lets no row go that a key refers to, even for a moment; '
        || 'create both tables anew, and fill this one from lindel_cluster')
    WHEN EXISTS (FROM triggers) THEN error({caller} || 'the trigger "' || (SELECT min(trigger_name) FROM triggers)
        || '" would fire as the rows of ' || {shown} || ' are deleted and inserted; drop it, and create it again afterwards')
    ELSE {{
        generated: (SELECT coalesce(list(column_name), []) FROM duckdb_columns() SEMI JOIN found USING (database_oid, table_oid)
            WHERE is_generated),
        group_rows: (SELECT coalesce(options['row_group_size']::BIGINT, {default_group_rows}) FROM home)
    }}
END
FROM found
