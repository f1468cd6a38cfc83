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
# The platforms that DuckDB's community build makes on a machine of another kind.
RUST_TARGETS = {"osx_amd64": "x86_64-apple-darwin", "windows_amd64_mingw": "x86_64-pc-windows-gnu"}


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


def native_platform() -> str:
    """DuckDB's name for this machine."""
    [(name,)] = duckdb.connect().execute("PRAGMA platform").fetchall()
    return str(name)


def platform() -> str:
    """DuckDB's name for the platform to build for."""
    wanted = os.environ.get("DUCKDB_PLATFORM")
    if os.environ.get("CARGO_BUILD_TARGET") and not wanted:
        sys.exit("CARGO_BUILD_TARGET is set: set DUCKDB_PLATFORM to DuckDB's name for that target")
    return wanted or native_platform()


def prepare_target() -> list[str]:
    """Installs the Rust target that DUCKDB_PLATFORM alone asks for, and gives Cargo's options for it."""
    wanted = platform()
    if os.environ.get("CARGO_BUILD_TARGET") or wanted == native_platform():
        return []
    if wanted not in RUST_TARGETS:
        sys.exit(
            f"DUCKDB_PLATFORM is {wanted} but this machine is {native_platform()}: set CARGO_BUILD_TARGET to match"
        )
    subprocess.run(["rustup", "target", "add", RUST_TARGETS[wanted]], check=True)
    return ["--target", RUST_TARGETS[wanted]]


def footer() -> bytes:
    fields = ["", "", "", "C_STRUCT_UNSTABLE", LINDEL_VERSION, f"v{DUCKDB_VERSION}", platform(), "4"]
    metadata = b"".join(field.encode().ljust(32, b"\0") for field in fields)
    return b"\x00\x93\x04\x10duckdb_signature\x80\x04" + metadata + bytes(SIGNATURE_BYTES)


def compile_library(profile: str) -> Path:
    cargo_profile = "dev" if profile == "debug" else profile
    command = ["cargo", "build", "--locked", "--profile", cargo_profile, "--message-format=json-render-diagnostics"]
    output = subprocess.run(command + prepare_target(), cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    messages = [json.loads(line) for line in output.splitlines()]
    artifact = [message for message in messages if "cdylib" in message.get("target", {}).get("kind", [])][-1]
    return next(Path(name) for name in artifact["filenames"] if name.endswith((".so", ".dylib", ".dll")))


def build(profile: str, folder: str | None = None) -> Path:
    """Writes the extension to build/FOLDER, which is named after the profile unless given."""
    contents = compile_library(profile).read_bytes() + footer()
    path = extension_file(folder or profile)
    # The second place is where DuckDB's community build looks.
    for copy in (path, path.parent / "extension" / "lindel" / FILE_NAME):
        copy.parent.mkdir(parents=True, exist_ok=True)
        # Overwriting in place would crash a process that has the file loaded, and fail one that is loading it.
        partial = copy.with_name(f".{os.getpid()}.partial")
        partial.write_bytes(contents)
        partial.replace(copy)
    return path


if __name__ == "__main__":
    print(build(*sys.argv[1:]).relative_to(ROOT))
