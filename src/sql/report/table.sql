SELECT unnest(__{name}(__lindel_schemas, __lindel_chunks, {request}), recursive := true)
FROM __lindel_footers(path, {names})
