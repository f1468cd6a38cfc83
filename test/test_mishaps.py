"""Kills, a full disk, interrupts and other writers, at every step of a run: each row is there once afterwards."""

import os
import subprocess
import sys

import pytest

from conftest import BUILD
from tools.versions import ROOT

HERE = ROOT / "test" / "mishaps"
SCENARIOS = [
    "killed_optimize",
    "killed_overwrite",
    "killed_recovery",
    "killed_on_another_level",
    "old_file_removed_after_a_kill",
    "full_disk",
    "failing_call",
    "no_renames",
    "interrupt",
    "changing_file",
    "other_run",
    "spoilt_output",
]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it preloads a library")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("mishaps") / "intercept.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", path, HERE / "intercept.c", "-ldl"], check=True)
    return path


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_no_row_is_lost_or_doubled(library, scenario, tmp_path):
    environment = os.environ | {"LD_PRELOAD": str(library), "PYTHONPATH": str(ROOT)}
    command = [sys.executable, HERE / "scenarios.py", scenario, BUILD, tmp_path]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=100, check=False)
    assert (done.returncode, done.stderr) == (0, "")
