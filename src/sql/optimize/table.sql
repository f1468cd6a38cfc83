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
), namesakes AS (
    -- An ALTER finds a temporary table first, whatever the search path.
    FROM duckdb_tables() WHERE temporary AND lower(table_name) = lower({table})
), indexes AS (
    SELECT database_oid, index_name FROM duckdb_indexes() WHERE lower(table_name) = lower({table})
        AND schema_oid IN (SELECT schema_oid FROM found UNION SELECT schema_oid FROM namesakes)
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
    WHEN EXISTS (FROM indexes SEMI JOIN namesakes USING (database_oid)) THEN error({caller} || 'the temporary table "'
        || {table} || '" has an index; drop that, and create it again afterwards')
    ELSE {{
        search_path: current_setting('search_path'),
        path_to_alter: (SELECT if({is_bare}, current_setting('search_path'),
                format('"{{}}"."{{}}"', replace(database_name, '"', '""'), replace(schema_name, '"', '""')))
            FROM found WHERE NOT EXISTS (FROM indexes) AND NOT EXISTS (FROM namesakes ANTI JOIN found USING (database_oid))),
        generated: (SELECT coalesce(list(column_name), []) FROM duckdb_columns() SEMI JOIN found USING (database_oid, table_oid)
            WHERE is_generated),
        group_rows: (SELECT coalesce(options['row_group_size']::BIGINT, {default_group_rows}) FROM home)
    }}
END
FROM found
