-- Two passes over the columns that order the rows fit a model and plan the groups. Only the last reads whole rows,
-- and it does nothing but sort them, so none can be lost or changed.
-- Each BLOB travels in a list: DuckDB would otherwise copy it for every row when it gathers the few that pass a filter.
WITH __lindel_fit AS MATERIALIZED (
    SELECT [lindel_fit({columns})] AS model, count(*) = 0 AS is_empty, count(*) > {stretch_rows} AS is_large
    FROM {source} AS __lindel_rows
),
-- Keys need sorting only if the planner cannot hold them all. The scan that joins no model ends at once.
__lindel_few_keys AS (
    SELECT lindel_key(fitted.model[1], {columns}) AS key
    FROM {source} AS __lindel_rows, (FROM __lindel_fit WHERE NOT is_large) AS fitted
), __lindel_many_keys AS (
    SELECT lindel_key(fitted.model[1], {columns}) AS key
    FROM {source} AS __lindel_rows, (FROM __lindel_fit WHERE is_large) AS fitted
    ORDER BY 1 ASC
), __lindel_layout AS (
    SELECT [coalesce(few.layout, many.layout, CASE WHEN NOT (SELECT is_empty FROM __lindel_fit) THEN error(
        'lindel_cluster: the source had rows at first and none when read again, as a pipe or a stream has; '
        || 'name it in a MATERIALIZED CTE, or copy it to a table'
    ) END)] AS layout
    FROM (
        SELECT __lindel_plan((SELECT model FROM __lindel_fit)[1], key, number, {row_group_size}) AS layout
        FROM (SELECT key, row_number() OVER () AS number FROM __lindel_few_keys)
    ) AS few, (
        SELECT __lindel_plan((SELECT model FROM __lindel_fit)[1], key, number, {row_group_size}) AS layout
        FROM (SELECT key, row_number() OVER () AS number FROM __lindel_many_keys)
    ) AS many
)
SELECT * FROM {source} AS __lindel_rows
ORDER BY __lindel_place(
    (SELECT layout FROM __lindel_layout)[1], lindel_key((SELECT model FROM __lindel_fit)[1], {columns})
) ASC
