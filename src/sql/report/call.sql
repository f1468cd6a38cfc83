SELECT unnest(
    __{name}(__lindel_footers, __lindel_pages, __lindel_origin, current_setting('default_collation'), {arguments}),
    recursive := true
)
FROM query(__lindel_statistics('{name}', path, {reads_pages}))
