"""Measurements that need another process: Rust benchmarks, peers in their own environments, and peak memory."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tools.versions import ROOT

INSTRUCTION_SETS = ["avx512", "avx2", "sse4.2", "baseline"]


def cargo_bench(name: str, *arguments: str) -> list[list[str]]:
    """The tab-separated lines that a [[bench]] target prints."""
    command = ["cargo", "bench", "--quiet", "--locked", "--bench", name, "--", *arguments]
    output = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [line.split("\t") for line in output.splitlines()]


def ask(module: str, request: object, python: str = sys.executable, **environment: str) -> Any:
    """Runs a module that reads JSON and prints JSON."""
    done = subprocess.run(
        [python, "-m", module],
        input=json.dumps(request),
        cwd=ROOT,
        env=os.environ | environment,
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    )
    return json.loads(done.stdout)


def ask_peer(peer: str, request: object) -> Any:
    """Runs bench/support/peer_NAME.py in the peer's environment; None if the peer is not installed."""
    environment = ROOT / f".venv-{peer}"
    if not (environment / "ready").exists():
        return None
    return ask(f"bench.support.peer_{peer}", request, str(environment / Path(sys.executable).parent.name / "python"))


def spatial_seconds(setup: Sequence[str], queries: Mapping[str, str]) -> dict[str, float] | None:
    """Times queries on one thread of DuckDB 1.5.5 with its spatial extension."""
    seconds: dict[str, float] | None = ask_peer("spatial", {"setup": setup, "queries": queries})
    return seconds


def own_seconds(
    queries: Mapping[str, str],
    instruction_set: str,
    rounds: int,
    setup: Sequence[str] = (),
    database: str = ":memory:",
    threads: int = 1,
) -> dict[str, float]:
    """Times queries with one instruction set. A CPU that lacks it runs its best instead."""
    request = {"queries": queries, "rounds": rounds, "setup": setup, "database": database, "threads": threads}
    return dict(ask("bench.support.own_queries", request, LINDEL_SIMD=instruction_set))


def isolated(statements: Sequence[str], **settings: str | int) -> tuple[float, float, list[list[Any]]]:
    """Runs statements in a fresh process. Gives the last one's seconds, the peak MB, and the last one's rows."""
    seconds, megabytes, rows = ask("bench.support.isolated", {"statements": statements, "settings": settings})
    return seconds, megabytes, rows
