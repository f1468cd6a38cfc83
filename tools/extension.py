"""Builds the library with Cargo, and adds the footer that makes it a DuckDB extension."""

import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb

from tools.versions import DUCKDB_VERSION, LINDEL_VERSION, ROOT

FILE_NAME = "lindel.duckdb_extension"
SIGNATURE_BYTES = 256


def extension_file(profile: str = "release") -> Path:
    return ROOT / "build" / profile / FILE_NAME


def connect(profile: str = "release", database: str = ":memory:", **settings: str | int) -> duckdb.DuckDBPyConnection:
    """A connection with one of this checkout's builds loaded."""
    con = duckdb.connect(
        database, config={"allow_unsigned_extensions": True, "autoinstall_known_extensions": False, **settings}
    )
    con.load_extension(str(extension_file(profile)))
    con.execute("SET enable_progress_bar = false").fetchall()
    return con


def platform() -> str:
    """DuckDB's name for this machine. A cross build sets both CARGO_BUILD_TARGET and DUCKDB_PLATFORM."""
    [(native,)] = duckdb.connect().execute("PRAGMA platform").fetchall()
    wanted = os.environ.get("DUCKDB_PLATFORM")
    if os.environ.get("CARGO_BUILD_TARGET"):
        return wanted or sys.exit("CARGO_BUILD_TARGET is set: set DUCKDB_PLATFORM to DuckDB's name for that target")
    if wanted and wanted != native:
        sys.exit(f"DUCKDB_PLATFORM is {wanted} but this machine is {native}: set CARGO_BUILD_TARGET to match")
    return str(native)


def footer() -> bytes:
    fields = ["", "", "", "C_STRUCT_UNSTABLE", LINDEL_VERSION, f"v{DUCKDB_VERSION}", platform(), "4"]
    metadata = b"".join(field.encode().ljust(32, b"\0") for field in fields)
    return b"\x00\x93\x04\x10duckdb_signature\x80\x04" + metadata + bytes(SIGNATURE_BYTES)


def compile_library(profile: str) -> Path:
    cargo_profile = "dev" if profile == "debug" else profile
    command = ["cargo", "build", "--locked", "--profile", cargo_profile, "--message-format=json-render-diagnostics"]
    output = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    messages = [json.loads(line) for line in output.splitlines()]
    artifact = [message for message in messages if "cdylib" in message.get("target", {}).get("kind", [])][-1]
    return next(Path(name) for name in artifact["filenames"] if name.endswith((".so", ".dylib", ".dll")))


def build(profile: str) -> Path:
    contents = compile_library(profile).read_bytes() + footer()
    path = extension_file(profile)
    # The second place is where DuckDB's community build looks.
    for copy in (path, path.parent / "extension" / "lindel" / FILE_NAME):
        copy.parent.mkdir(parents=True, exist_ok=True)
        # Overwriting in place would crash a process that has the file loaded.
        copy.unlink(missing_ok=True)
        copy.write_bytes(contents)
    return path


if __name__ == "__main__":
    print(build(sys.argv[1]).relative_to(ROOT))
