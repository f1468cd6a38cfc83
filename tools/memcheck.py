"""Runs the SQL tests on the debug build under Valgrind, and fails on an invalid access or a leak in lindel's frames."""

import os
import subprocess
import sys
from xml.etree import ElementTree

from tools.extension import FILE_NAME
from tools.versions import ROOT

REPORT = ROOT / "build" / "memcheck.xml"
VALGRIND = [
    "valgrind",
    "--xml=yes",
    f"--xml-file={REPORT}",
    "--num-callers=40",
    "--leak-check=full",
    "--show-leak-kinds=definite,indirect",
    "--keep-debuginfo=yes",
    "--child-silent-after-fork=yes",
    # The kernels compute on the unwritten bytes under a NULL, and throw the result away.
    "--undef-value-errors=no",
]


def main() -> None:
    tests = [sys.executable, "-m", "pytest", *(sys.argv[1:] or ["test/test_sql.py"])]
    environment = os.environ | {"LINDEL_BUILD": "debug", "PYTHONMALLOC": "malloc"}
    subprocess.run([*VALGRIND, *tests], cwd=ROOT, env=environment, check=True)
    errors = ElementTree.parse(REPORT).findall("error")
    ours = [error for error in errors if any(FILE_NAME in (library.text or "") for library in error.iter("obj"))]
    for error in ours:
        print(error.findtext("kind"), *(function.text for function in error.iter("fn")), sep="\n    ")
    print(f"{len(errors)} reports, {len(ours)} of them in lindel's frames")
    sys.exit(bool(ours))


if __name__ == "__main__":
    main()
