"""Each way to install, tried outside the checkout as a new user would."""

import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import duckdb
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename

from test_docs import INSTALL_PAGE, blocks, run_sql
from tools import repository
from tools.extension import FILE_NAME, extension_file
from tools.versions import DUCKDB_VERSION, ROOT

MAIN_JOB = (
    "COPY (FROM (VALUES (1, 0), (0, 1), (1, 1), (0, 0)) t(x, y) ORDER BY hilbert_encode(x::UTINYINT, y::UTINYINT)) "
    "TO 'sorted.parquet'; SELECT string_agg(x || '' || y, ' ') FROM 'sorted.parquet'"
)
HILBERT_ORDER = "00 10 11 01"
SCRIPTS = Path(sysconfig.get_path("scripts"))


def run(*command, cwd, **environment):
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(directory, source):
    """Installs into a new environment, and gives a function that runs code there."""
    venv.create(directory / "env")
    python = str(directory / "env" / SCRIPTS.name / "python")
    # Sharing the target directory only saves compiling the dependencies again.
    target = str(ROOT / "target" / "pip")
    # Optimising would take minutes, and is no part of what these tests check.
    unoptimised = {"RUSTFLAGS": "-C opt-level=0", "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0"}
    command = [sys.executable, "-m", "pip", "--python", python, "install", source]
    run(*command, cwd=directory, CARGO_TARGET_DIR=target, **unoptimised)
    return lambda code: run(python, "-c", code, cwd=directory).strip()


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel"), str(wheel))


def test_the_wheel_is_for_this_platform_and_any_python(wheel):
    [tag] = parse_wheel_filename(wheel.name)[3]
    assert (tag.interpreter, tag.abi) == ("py3", "none") and tag.platform != "any" and tag in set(sys_tags())


def test_the_wheel_is_typed_and_pinned(python):
    code = "import duckdb_lindel as d, importlib.metadata as m; print(d.extension_path().with_name('py.typed').exists()"
    assert python(code + ", *m.requires('duckdb-lindel'))") == f"True duckdb=={DUCKDB_VERSION}"


def test_connect_runs_the_main_job_and_refuses_other_unsigned_extensions(python):
    assert (
        python(f"""
import duckdb_lindel
con = duckdb_lindel.connect()
duckdb_lindel.load(con)
print(con.execute({MAIN_JOB!r}).fetchone()[0], end=" ")
print(con.execute("SELECT current_setting('allow_unsigned_extensions')").fetchone()[0])
""")
        == f"{HILBERT_ORDER} False"
    )


def test_connect_twice_to_one_file(python):
    code = """
import duckdb_lindel, pathlib
config = {"threads": 1, "lock_configuration": True, "enable_external_access": "false"}
first = duckdb_lindel.connect(pathlib.Path("it's.db"), config=config)
first.execute("CREATE TABLE t AS SELECT 5::UTINYINT AS x")
second = duckdb_lindel.connect("it's.db", config=config)
names = "['allow_unsigned_extensions', 'enable_external_access', 'lock_configuration']"
settings = f"SELECT list(value ORDER BY name) FROM duckdb_settings() WHERE name IN {names}"
print(second.sql(f"SELECT morton_encode(x), ({settings}) FROM t").fetchall())
"""
    assert python(code) == "[(5, ['false', 'false', 'true'])]"


@pytest.mark.parametrize(
    ("preparation", "advice"),
    [
        ("", "open it with duckdb_lindel.connect(...)"),
        (
            "con = duckdb.connect(config={'allow_unsigned_extensions': True, 'enable_external_access': False})",
            "load lindel before you disable external access",
        ),
        (
            "con.execute(\"CREATE MACRO version() AS 'v2.1.0'\")",
            f"DuckDB v2.1.0; run: pip install duckdb=={DUCKDB_VERSION}",
        ),
    ],
)
def test_load_says_what_to_do(python, preparation, advice):
    code = f"import duckdb, duckdb_lindel\ncon = duckdb.connect()\n{preparation}\n"
    assert advice in python(
        code + "try: duckdb_lindel.load(con)\nexcept duckdb_lindel.LoadError as error: print(error)"
    )


def test_the_python_examples_of_the_install_page(python):
    code = "".join(code for language, code in blocks(INSTALL_PAGE) if language == "python")
    assert python(code).splitlines() == re.findall(r"  # prints (.*)", code)


@pytest.mark.second_build
def test_pip_installs_from_a_git_url(tmp_path):
    python = install(tmp_path, f"git+{ROOT.as_uri()}")
    code = f"import duckdb_lindel; print(duckdb_lindel.connect().execute({MAIN_JOB!r}).fetchone()[0])"
    assert python(code) == HILBERT_ORDER


def write_key(path, bits=2048):
    key = rsa.generate_private_key(65537, bits)
    formats = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    path.write_bytes(key.private_bytes(*formats))
    return path


def install_statements(signed):
    return next(
        code for language, code in blocks(INSTALL_PAGE) if language == "sql" and ("REPOSITORY" in code) == signed
    )


def fresh_client(monkeypatch, home, signed):
    """DuckDB keeps installed extensions and trusted keys under the home directory."""
    monkeypatch.setenv("HOME", str(home))
    return duckdb.connect(config={"allow_unsigned_extensions": not signed, "autoinstall_known_extensions": False})


@pytest.mark.parametrize("signed", [False, True])
def test_a_repository_serves_the_shell_and_other_clients(signed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    repository.lay_out(tmp_path / "build" / "repository", write_key(tmp_path / "key.pem") if signed else None)
    for home in ("shell", "client"):
        (tmp_path / home).mkdir()
    sql = f"{install_statements(signed)} {MAIN_JOB}"
    flags = ["-csv", "-noheader", "-bail"] + ["-unsigned"] * (not signed)
    assert run(SCRIPTS / "duckdb", *flags, "-c", sql, cwd=tmp_path, HOME=str(tmp_path / "shell")).endswith(
        HILBERT_ORDER + "\n"
    )
    con = fresh_client(monkeypatch, tmp_path / "client", signed)
    run_sql(con, install_statements(signed))
    assert con.execute(MAIN_JOB).fetchall() == [(HILBERT_ORDER,)]


def test_a_build_signed_with_another_key_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    directory = tmp_path / "build" / "repository"
    repository.lay_out(directory, write_key(tmp_path / "trusted.pem"))
    manifest = next(directory.glob(".well-known/*"))
    trusted = manifest.read_bytes()
    repository.lay_out(directory, write_key(tmp_path / "other.pem"))
    manifest.write_bytes(trusted)
    with pytest.raises(duckdb.Error, match="signature"):
        run_sql(fresh_client(monkeypatch, tmp_path, signed=True), install_statements(signed=True))


def test_a_key_of_another_size_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="not a 2048-bit RSA key"):
        repository.lay_out(tmp_path, write_key(tmp_path / "key.pem", 3072))


def test_the_community_build_finds_the_file_and_is_held_to_our_duckdb():
    run("make", "set_duckdb_version", "configure_ci", "repository", cwd=ROOT, DUCKDB_GIT_VERSION=f"v{DUCKDB_VERSION}")
    assert (ROOT / "build/release/extension/lindel" / FILE_NAME).read_bytes() == extension_file().read_bytes()
    with pytest.raises(AssertionError, match="pinned to DuckDB"):
        run("make", "set_duckdb_version", cwd=ROOT, DUCKDB_GIT_VERSION="v1.5.5")
