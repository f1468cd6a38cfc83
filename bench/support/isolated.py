"""The child process of `processes.isolated`."""

import json
import re
import sys
import time
from pathlib import Path

from tools.extension import connect

request = json.load(sys.stdin)
con = connect(**request["settings"])
for statement in request["statements"]:
    start = time.perf_counter()
    rows = con.execute(statement).fetchall()
seconds = time.perf_counter() - start
# getrusage would count the parent's memory at the fork.
[kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
print(json.dumps([seconds, int(kilobytes) / 1024, rows], default=str))
