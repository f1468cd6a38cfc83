"""Timing that holds up on a noisy machine."""

import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import duckdb

Name = TypeVar("Name")


def best_seconds(cases: Mapping[Name, Callable[[], object]], rounds: int = 5) -> dict[Name, float]:
    """The least CPU time of each case. The cases take turns, so that a busy spell slows them alike."""
    best = dict.fromkeys(cases, math.inf)
    for _ in range(rounds):
        for name, case in cases.items():
            start = time.process_time()
            case()
            best[name] = min(best[name], time.process_time() - start)
    return best


def query_seconds(
    con: "duckdb.DuckDBPyConnection",
    queries: Mapping[Name, str],
    rounds: int = 5,
) -> dict[Name, float]:
    def run(query: str) -> object:
        return con.execute(query).fetchall()

    return best_seconds({name: partial(run, query) for name, query in queries.items()}, rounds)
