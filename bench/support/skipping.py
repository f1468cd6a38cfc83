"""Queries as ranges on columns, and the share of rows that they read of an order. It shares no code with lindel."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from random import Random
from typing import Any

import duckdb
import numpy as np

from bench.support.filters import Floats, Indices

# For each column, the ranges that pass. Both ends are included, and None is an open end.
Query = Mapping[str, Sequence[tuple[Any, Any]]]


def equals(*values: Any) -> list[tuple[Any, Any]]:
    return [(value, value) for value in values]


def where(query: Query) -> str:
    def literal(value: Any) -> str:
        return str(value) if isinstance(value, int | float) else "'" + str(value).replace("'", "''") + "'"

    def term(name: str, ranges: Sequence[tuple[Any, Any]]) -> str:
        low, high = ranges[0]
        if low == high:
            return f"{name} IN ({', '.join(literal(value) for value, _ in ranges)})"
        ends = [f"{name} {sign} {literal(end)}" for sign, end in ((">=", low), ("<=", high)) if end is not None]
        return " AND ".join(ends)

    return " AND ".join(term(name, ranges) for name, ranges in query.items())


class Table:
    """The table `data`, with its columns as numbers: strings as their sorted codes, and NULL as NaN."""

    def __init__(self, con: duckdb.DuckDBPyConnection, select: str) -> None:
        con.execute(f"CREATE OR REPLACE TABLE data AS SELECT row_number() OVER () - 1 AS row, * FROM ({select})")
        self.con, self.labels = con, dict[str, list[str]]()
        self.numbers = dict[str, Floats]()
        for name, kind, *_ in con.execute("DESCRIBE SELECT * EXCLUDE row FROM data").fetchall():
            number = f"epoch({name})" if kind in ("DATE", "TIMESTAMP") else name
            if kind == "VARCHAR":
                distinct = f"SELECT DISTINCT {name} FROM data WHERE {name} IS NOT NULL ORDER BY 1"
                self.labels[name] = [label for (label,) in con.execute(distinct).fetchall()]
                con.execute(f"CREATE OR REPLACE TYPE labels AS ENUM ({distinct})")
                number = f"enum_code({name}::labels)"
            fetched = con.sql(f"SELECT {number}::DOUBLE AS number FROM data").fetchnumpy()["number"]
            self.numbers[name] = np.ma.filled(fetched, np.nan)
        self.rows = len(fetched)
        some = con.execute("FROM data WHERE hash(row) % ? = 0", [max(1, self.rows // 5000)])
        names = [column[0] for column in some.description]
        self.some_rows = [dict(zip(names, row, strict=True)) for row in some.fetchall() if None not in row]

    def row(self, rng: Random) -> dict[str, Any]:
        """A random row without NULLs."""
        return rng.choice(self.some_rows)

    def number(self, name: str, value: Any, if_open: float) -> float:
        if isinstance(value, str):
            code = bisect_left(self.labels[name], value)
            return code if self.labels[name][code : code + 1] == [value] else code - 0.5
        if isinstance(value, date):
            moment = value if isinstance(value, datetime) else datetime.combine(value, time())
            return moment.replace(tzinfo=UTC).timestamp()
        return if_open if value is None else float(value)

    def order(self, source: str) -> Indices:
        return np.asarray(self.con.sql(f"SELECT row FROM {source}").fetchnumpy()["row"])


class Measure:
    """Some queries on a table."""

    def __init__(self, table: Table, queries: Sequence[Query]) -> None:
        self.table, self.count = table, len(queries)
        self.names = sorted({name for query in queries for name in query})
        # For each column: the queries that filter it, where the ranges of each start, and the ends of all ranges.
        self.terms = {}
        for name in self.names:
            users = [index for index, query in enumerate(queries) if name in query]
            starts = np.cumsum([0, *(len(queries[index][name]) for index in users[:-1])])
            ranges = [ends for index in users for ends in queries[index][name]]
            low, high = (
                np.array([[table.number(name, ends[side], if_open)] for ends in ranges])
                for side, if_open in enumerate((-np.inf, np.inf))
            )
            self.terms[name] = (users, starts, low, high)

    def share_read(self, order: Indices, group_rows: int) -> float:
        """The mean share of the rows that lie in groups which a query cannot skip."""
        edges = np.arange(0, len(order), group_rows)
        is_read = np.ones((self.count, len(edges)), dtype=bool)
        for name, (users, starts, low, high) in self.terms.items():
            values = self.table.numbers[name][order]
            meets = (low <= np.fmax.reduceat(values, edges)) & (high >= np.fmin.reduceat(values, edges))
            is_read[users] &= np.logical_or.reduceat(meets, starts)
        return float((is_read @ np.diff(edges, append=len(order))).mean() / len(order))

    def share_matching(self) -> float:
        """Estimated on 20,000 rows."""
        return self.share_read(np.random.default_rng(0).integers(self.table.rows, size=20_000), 1)

    def best_order_by(self, group_rows: int) -> list[str]:
        """A beam search over lists of up to five columns, on a sample with 64 rows for each group."""
        sample = np.random.default_rng(0).permutation(self.table.rows)[: self.table.rows * 64 // group_rows]
        codes = {name: np.unique(self.table.numbers[name][sample], return_inverse=True)[1] for name in self.names}
        beam: list[tuple[float, list[str], Indices]] = [(1.0, [], np.zeros(len(sample), dtype=np.int64))]
        best = beam[0]
        for width in (len(self.names), 4, 4, 4, 1):
            longer = []
            # Once a list has more distinct values than there are groups, a further column changes next to nothing.
            for _, names, key in (entry for entry in beam if entry[2].max() < len(sample) // 16):
                for name in (name for name in self.names if name not in names):
                    _, new_key = np.unique(key * len(sample) + codes[name], return_inverse=True)
                    share = self.share_read(sample[np.argsort(new_key, kind="stable")], 64)
                    longer.append((share, [*names, name], new_key))
            beam = sorted(longer, key=lambda entry: entry[0])[:width]
            best = min([best, *beam], key=lambda entry: entry[0])
        return best[1]
