-- Two passes over the columns that order the rows fit a model and plan the groups. Only the last reads whole rows,
-- and it does nothing but sort them, so none can be lost or changed.
-- Each BLOB travels in a list: DuckDB would otherwise copy it for every row when it gathers the few that pass a filter.
WITH __lindel_model AS MATERIALIZED (
    SELECT [lindel_fit({columns})] AS model FROM {source} AS __lindel_rows
), __lindel_keys AS (
    SELECT lindel_key((SELECT model FROM __lindel_model)[1], {columns}) AS key FROM {source} AS __lindel_rows ORDER BY 1
), __lindel_layout AS (
    SELECT [__lindel_plan((SELECT model FROM __lindel_model)[1], key, number, {row_group_size})] AS layout
    FROM (SELECT key, row_number() OVER () AS number FROM __lindel_keys)
)
SELECT * FROM {source} AS __lindel_rows
ORDER BY __lindel_place(
    (SELECT layout FROM __lindel_layout)[1], lindel_key((SELECT model FROM __lindel_model)[1], {columns})
)
