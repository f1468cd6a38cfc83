"""Times queries in a process of its own, since LINDEL_SIMD is read once."""

import json
import sys

from bench.support.timing import query_seconds
from tools.extension import connect

request = json.load(sys.stdin)
con = connect(database=request["database"], threads=request["threads"])
for statement in request["setup"]:
    con.execute(statement)
print(json.dumps(query_seconds(con, request["queries"], request["rounds"])))
