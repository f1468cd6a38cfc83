"""The bytes that DuckDB reads for a box query, from what `lindel_write` wrote and from what else one might write.

`python -m bench.bytes_read flights-time lineitem-part` runs only those sets, and `--alone` only lindel_write.
"""

import os
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.support import boxes, large_tables
from bench.support.filters import geometric_mean
from bench.support.tables import ratio, table
from bench.support.writers import OPTIONS, Table, Write
from tools.extension import connect

# The planner and the options were tuned on these.
TUNED = {
    "flights-time": ("flights_3m", ["date", "delay", "distance"]),
    "flights-origin": ("flights_3m", ["origin", "date", "delay"]),
    "lineitem-part": ("lineitem", ["l_shipdate", "l_partkey", "l_quantity"]),
    "cities": ("cities", ["lon", "lat"]),
    "new-york-dest": ("flights", ["dest", "scheduled", "dep_delay"]),
    "orders-amount": ("orders_3m", ["placed", "amount"]),
}
# These were first run when the tuning was over.
UNSEEN = {
    "flights-route": ("flights_3m", ["destination", "distance", "delay"]),
    "lineitem-price": ("lineitem", ["l_receiptdate", "l_extendedprice"]),
    "orders-weight": ("orders_3m", ["placed", "amount", "weight", "items"]),
    "new-york-time": ("flights", ["scheduled", "dep_delay", "air_time"]),
}
SETS = TUNED | UNSEEN

NOW, DELTA, HILBERT, SORTED, UNSORTED, OURS = (
    "Hilbert, default COPY",
    "delta-rs `z_order`",
    "Hilbert, our options",
    "`ORDER BY`, our options",
    "Source's order, our options",
    "`lindel_write`",
)
WRITERS: dict[str, Callable[[Table], Write]] = {
    NOW: lambda rows: rows.copy(rows.hilbert_order(), "COMPRESSION snappy"),
    DELTA: Table.z_order,
    HILBERT: lambda rows: rows.copy(rows.hilbert_order(), OPTIONS),
    SORTED: lambda rows: rows.copy(f"ORDER BY {', '.join(rows.columns)}", OPTIONS),
    UNSORTED: lambda rows: rows.copy("", OPTIONS),
    OURS: Table.lindel,
}


@dataclass
class Result:
    """Of one way to write one set. A file that is written only for its size has no query."""

    write_seconds: float
    file_bytes: int
    query: boxes.Cost


def measure(name: str, columns: list[str], writers: Mapping[str, Callable[[Table], Write]]) -> dict[str, Result]:
    """Writes a table in each way, and checks that all give the same answers."""
    source, results, first_answers = large_tables.parquet_file(name), {}, None
    with connect() as con:
        conditions = boxes.conditions(con, source, columns)
        for label, writer in writers.items():
            with TemporaryDirectory() as scratch:
                write = writer(Table(con, source, columns, Path(scratch)))
                start = time.process_time()
                files = write()
                seconds, cost = time.process_time() - start, boxes.Cost(0, 0, 0)
                if label != UNSORTED:
                    cost, answers = boxes.run(con, files, columns, conditions)
                    first_answers = first_answers or answers
                    assert answers == first_answers, label
                results[label] = Result(seconds, sum(map(os.path.getsize, files)), cost)
    return results


def report(results: Mapping[str, Mapping[str, Result]]) -> None:
    """A table for each measure, with a row for each set."""
    labels = list(next(iter(results.values())))
    queried = [label for label in labels if label != UNSORTED]
    measures: list[tuple[str, list[str], Callable[[Result], float]]] = [
        ("bytes-read", queried, lambda result: result.query.bytes / 1e3),
        ("read-calls", queried, lambda result: result.query.reads),
        ("query-time", queried, lambda result: result.query.seconds * 1e3),
        ("file-size", labels, lambda result: result.file_bytes / 1e6),
        ("write-time", labels, lambda result: result.write_seconds),
    ]
    for name, shown, value in measures:
        rows: list[list[object]] = [
            [title(key), *(value(of_set[label]) for label in shown)] for key, of_set in results.items()
        ]
        for group, keys in (("all", list(results)), ("the unseen", [key for key in results if key in UNSEEN])):
            if keys and len(shown) > 1:
                gains = [[value(results[key][label]) / value(results[key][OURS]) for key in keys] for label in shown]
                rows.append([f"**Against ours, over {group}**", *(ratio(geometric_mean(gain)) for gain in gains)])
        table(name, ["Table and columns", *shown], rows)


def title(key: str) -> str:
    name, columns = SETS[key]
    return f"{name}: {', '.join(columns)}{' (unseen)' * (key in UNSEEN)}"


def installed_writers() -> dict[str, Callable[[Table], Write]]:
    return {label: writer for label, writer in WRITERS.items() if label != DELTA or find_spec("deltalake")}


def main(arguments: list[str]) -> None:
    writers = {OURS: WRITERS[OURS]} if "--alone" in arguments else installed_writers()
    keys = [argument for argument in arguments if argument != "--alone"] or list(SETS)
    report({key: measure(*SETS[key], writers) for key in keys})


if __name__ == "__main__":
    main(sys.argv[1:])
