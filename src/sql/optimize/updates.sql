SET VARIABLE __lindel_done = (
    SELECT CASE
        WHEN getvariable('__lindel_table').path_to_alter IS NULL THEN error({caller} || {shown} || ' has an index, or the '
            || 'name of a temporary table, so an update from one of the other connections could be lost; close those, '
            || 'or drop the index and create it again afterwards')
        WHEN EXISTS (FROM pragma_storage_info({table}) WHERE has_updates) THEN error({caller} || {shown} || ' has been updated '
            || 'since the last checkpoint, and an update from one of the other connections could be lost; let those end, '
            || 'run CHECKPOINT, and try again')
    END
    FROM duckdb_connection_count() AS open WHERE open.count > 1
)
