WITH __lindel_profile AS MATERIALIZED (
    SELECT [sampled.profile] AS profile, sampled.is_large, sampled.is_empty
    FROM (
        SELECT __lindel_sample({request}, columns) AS sampled
        FROM (SELECT {columns} AS columns FROM {checked_source})
    )
),
-- Points need sorting only if the planner cannot hold them all. The scan that joins no profile ends at once.
-- Any scan may be the first to read a stream. If the sample saw no row, both go on, so that the one that did is noticed.
__lindel_few AS (
    SELECT __lindel_plan(profile[1], {row_group_size}, columns) AS layout
    FROM (SELECT {columns} AS columns FROM {source}), (FROM __lindel_profile WHERE NOT is_large)
), __lindel_points AS (
    SELECT unnest(__lindel_point(profile[1], columns))
    FROM (SELECT {columns} AS columns FROM {source}), (FROM __lindel_profile WHERE is_large OR is_empty)
), __lindel_many AS (
    SELECT __lindel_plan_sorted(
        (SELECT profile FROM __lindel_profile)[1], {row_group_size}, key, digest, point, number
    ) AS layout
    FROM (SELECT *, row_number() OVER () AS number FROM (FROM __lindel_points ORDER BY key ASC))
)
SELECT [__lindel_verify({caller}, profile[1], coalesce(__lindel_few.layout, __lindel_many.layout))]
FROM __lindel_profile, __lindel_few, __lindel_many
