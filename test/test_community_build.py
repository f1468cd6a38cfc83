"""Replays the calls of DuckDB's community build in a copy of the build files, with a stand-in for the compiler."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tools.extension import FILE_NAME, SIGNATURE_BYTES, native_platform
from tools.versions import DUCKDB_VERSION, LINDEL_VERSION, ROOT

COLLECTED = f"build/release/extension/lindel/{FILE_NAME}"
LIBRARY = b"the compiled library"


@pytest.fixture
def checkout(tmp_path):
    """Its cargo and rustup write their arguments to the file `calls`, and its one test leaves the file `tested`."""
    for name in ("Makefile", "Cargo.toml", "pyproject.toml"):
        shutil.copy2(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    (tmp_path / "test").mkdir()
    (tmp_path / "test/test_sql.py").write_text("def test():\n    open('tested', 'w').close()\n")
    (tmp_path / "test/test_faults.py").touch()
    (tmp_path / "lindel.so").write_bytes(LIBRARY)
    artifact = json.dumps({"target": {"kind": ["cdylib"]}, "filenames": ["lindel.so"]})
    for name in ("cargo", "rustup"):
        (tmp_path / name).write_text(f"#!/bin/sh\necho {name} \"$@\" >> calls\necho '{artifact}'\n")
        (tmp_path / name).chmod(0o755)
    return tmp_path


def make(checkout, *arguments, **variables):
    environment = os.environ | {"PATH": f"{checkout}{os.pathsep}{os.environ['PATH']}", "MAKEFLAGS": ""} | variables
    environment["PIP_NO_COMPILE"] = "1"  # Compiling bytecode would take half of the test's time.
    done = subprocess.run(["make", *arguments], cwd=checkout, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def give_the_host_our_environment(checkout):
    """Saves installing the packages again. Gives the options that keep make from touching them."""
    (checkout / ".venv").unlink(missing_ok=True)
    (checkout / ".venv").symlink_to(ROOT / ".venv")
    return [f"--assume-old=.venv/{name}" for name in ("has-duckdb", "has-test")]


def collected_platform(checkout):
    contents = (checkout / COLLECTED).read_bytes()
    assert contents.startswith(LIBRARY)
    return contents[-SIGNATURE_BYTES - 64 :][:32].rstrip(b"\0").decode()


def test_linux_builds_in_a_container_and_tests_that_file_on_the_host(checkout):
    # Seen from the container, the host's environment is complete but for its Python.
    (checkout / "host/bin").mkdir(parents=True)
    (checkout / "host/bin/python").symlink_to(checkout / "missing")
    for name in ("pyvenv.cfg", "has-duckdb"):
        (checkout / "host" / name).touch()
    (checkout / ".venv").symlink_to("host")
    variables = {"DUCKDB_PLATFORM": native_platform(), "DUCKDB_GIT_VERSION": f"v{DUCKDB_VERSION}"}
    make(checkout, "set_duckdb_version", "set_duckdb_tag", "configure_ci", **variables)
    make(checkout, "configure_ci", "release", LINUX_CI_IN_DOCKER="1", **variables)
    make(checkout, *give_the_host_our_environment(checkout), "test_release", LINUX_CI_IN_DOCKER="0", **variables)
    [call] = (checkout / "calls").read_text().splitlines()
    assert call.startswith("cargo build") and "--target" not in call
    assert collected_platform(checkout) == native_platform() and (checkout / "tested").exists()


@pytest.mark.parametrize(
    ("platform", "target"), [("osx_amd64", "x86_64-apple-darwin"), ("windows_amd64_mingw", "x86_64-pc-windows-gnu")]
)
def test_the_platform_alone_selects_a_cross_build(checkout, platform, target):
    options = give_the_host_our_environment(checkout)
    output = make(checkout, *options, "configure_ci", "release", "test_release", DUCKDB_PLATFORM=platform)
    rustup, cargo = (checkout / "calls").read_text().splitlines()
    assert rustup == f"rustup target add {target}" and cargo.endswith(f"--target {target}")
    assert collected_platform(checkout) == platform
    assert "No tests were run" in output and not (checkout / "tested").exists()


def test_an_unknown_platform_is_refused(checkout):
    with pytest.raises(AssertionError, match="set CARGO_BUILD_TARGET"):
        make(checkout, *give_the_host_our_environment(checkout), "release", DUCKDB_PLATFORM="wasm_eh")


def test_the_descriptor_has_our_version_and_an_example_that_runs(con):
    descriptor = (ROOT / "description.yml").read_text()
    assert f"  version: {LINDEL_VERSION}\n" in descriptor
    [example] = re.findall(r"hello_world: \|\n(.+)", descriptor)
    assert con.execute(example).fetchall() == [(22,)]
