-- DuckDB answers a bare name, as in [x, y] or columns = 'x', by listing the columns in scope. So the only one is
-- named after the cure.
SELECT unnest(
    __{name}({cure}.__lindel_digest, {cure}.__lindel_origin, {arguments}),
    recursive := true
)
FROM (SELECT __lindel_row AS {cure} FROM query(__lindel_statistics('{name}', path)) AS __lindel_row)
