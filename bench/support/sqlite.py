"""Range scans in SQLite, the stand-in for any store that indexes one key."""

import sqlite3
from collections.abc import Iterable, Sequence


def scan(store: sqlite3.Connection, query: str, seeks: Iterable[Sequence[object]]) -> int:
    """Runs a query for a count once for each seek, and adds them up."""
    return sum(store.execute(query, parameters).fetchone()[0] for parameters in seeks)
