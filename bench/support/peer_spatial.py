"""Times queries with the spatial extension, in that peer's environment."""

import json
import sys
from importlib.metadata import files

import duckdb

from bench.support.timing import query_seconds

request = json.load(sys.stdin)
con = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
con.execute("SET enable_progress_bar = false")
[extension] = [file for file in files("duckdb-extension-spatial") or [] if file.suffix == ".duckdb_extension"]
con.load_extension(str(extension.locate()))
for statement in request["setup"]:
    con.execute(statement)
print(json.dumps(query_seconds(con, request["queries"], rounds=7)))
