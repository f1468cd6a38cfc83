import os
import subprocess

import pytest

from tools.extension import connect
from tools.versions import ROOT

BUILD = os.environ.get("LINDEL_BUILD", "release")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker builds the wheel, and runs all tests that need it."""
    for item in items:
        if item.path.name in ("test_install.py", "test_dask_example.py"):
            item.add_marker(pytest.mark.xdist_group("wheel"))


@pytest.fixture
def con():
    with connect(BUILD) as connection:
        yield connection


@pytest.fixture(scope="session")
def wheel():
    subprocess.run(["make", "wheel"], cwd=ROOT, check=True)
    return max((ROOT / "build" / "wheel").glob("*.whl"), key=os.path.getmtime)


@pytest.fixture
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
