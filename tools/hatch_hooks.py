"""Gives the wheel its version, its pin of DuckDB, its platform tag and the built extension."""

import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags

# Hatch loads this file by its path, so the checkout is not importable yet.
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tools.versions import DUCKDB_VERSION, LINDEL_VERSION

DUCKDB_PIN = f"duckdb=={DUCKDB_VERSION}"


class Versions(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata.update(version=LINDEL_VERSION, dependencies=[DUCKDB_PIN])


class Extension(BuildHookInterface):  # type: ignore[type-arg]
    def dependencies(self) -> list[str]:
        return [DUCKDB_PIN]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # Needs DuckDB, which is installed only after `dependencies` has answered.
        from tools.extension import FILE_NAME, build

        build_data["force_include"][str(build("release"))] = f"duckdb_lindel/{FILE_NAME}"
        build_data.update(pure_python=False, tag=f"py3-none-{next(iter(platform_tags()))}")
