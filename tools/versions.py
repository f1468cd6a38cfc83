"""The versions of lindel and of DuckDB, read from Cargo.toml. Run as a script, it prints DuckDB's."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_MANIFEST = (ROOT / "Cargo.toml").read_text()

LINDEL_VERSION: str = re.findall(r'^version = "(.+)"', _MANIFEST, re.MULTILINE)[0]
# libduckdb-sys 1.20001.x binds DuckDB 2.0.1. A footer that names any other version crashes the engine.
_PARTS = re.findall(r'^libduckdb-sys = .*"=1\.(\d+)(\d\d)(\d\d)\.', _MANIFEST, re.MULTILINE)[0]
DUCKDB_VERSION = ".".join(str(int(part)) for part in _PARTS)

if __name__ == "__main__":
    print(DUCKDB_VERSION)
