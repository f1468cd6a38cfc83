# Names the extension for DuckDB's community build, which then builds it through the Makefile.
duckdb_extension_load(lindel SOURCE_DIR ${CMAKE_CURRENT_LIST_DIR} LOAD_TESTS)
