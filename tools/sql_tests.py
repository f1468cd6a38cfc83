"""Runs the SQL tests on one build, unless that is for a platform whose extensions this machine cannot load."""

import os
import subprocess
import sys

from tools.extension import native_platform, platform

if __name__ == "__main__":
    if platform() == native_platform():
        command = [sys.executable, "-m", "pytest", "-n", "2", "test/test_sql.py", "test/test_faults.py"]
        sys.exit(subprocess.call(command, env=os.environ | {"LINDEL_BUILD": sys.argv[1]}))
    print(f"No tests were run: DuckDB for {native_platform()} cannot load a build for {platform()}.")
