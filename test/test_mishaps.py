"""Kills, a full disk, interrupts and other writers at every step: a reader sees each row once, or an error."""

import os
import subprocess
import sys

import pytest

from conftest import BUILD
from tools.versions import ROOT

HERE = ROOT / "test" / "mishaps"


@pytest.mark.skipif(sys.platform != "linux", reason="it preloads a library")
def test_no_row_is_lost_or_doubled(tmp_path):
    library = tmp_path / "intercept.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, HERE / "intercept.c", "-ldl"], check=True)
    environment = os.environ | {"LD_PRELOAD": str(library), "PYTHONPATH": str(ROOT)}
    command = [sys.executable, HERE / "scenarios.py", BUILD, tmp_path]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, timeout=300, check=True)
    assert done.stdout.split()[-1] == "spoilt_output"
