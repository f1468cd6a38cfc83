WITH __lindel_profile AS MATERIALIZED (
    SELECT [__lindel_sample({request}, columns).profile] AS profile
    FROM (SELECT {columns} AS columns FROM {checked_source})
), __lindel_tried AS MATERIALIZED (
    SELECT __lindel_trial({request}, profile[1], {row_group_size}, {present_group_rows}, number, columns) AS tried
    FROM (SELECT {row_number} AS number, {columns} AS columns FROM {source}), __lindel_profile
)
SELECT layout, shares.rows AS share_of_rows, shares.groups AS share_of_row_groups, statement
FROM (
    SELECT 1 AS place, 'current' AS layout, {current} AS shares, NULL AS statement FROM __lindel_tried
    UNION ALL
    SELECT 2, 'order by', tried.sorted, {before_order_by} || tried.order_by || {before_size} || tried.group_rows || {after_size}
    FROM __lindel_tried WHERE tried.order_by IS NOT NULL
    UNION ALL
    SELECT 3, 'learnt', tried.learnt, {write} FROM __lindel_tried
)
ORDER BY place ASC
