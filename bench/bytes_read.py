"""What it costs DuckDB to query, scan and write the files of `lindel_write`, and those that one might write instead."""

import os
import time
from argparse import ArgumentParser
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from bench.support import boxes, large_tables
from bench.support.filters import geometric_mean
from bench.support.tables import ratio, table
from bench.support.timing import query_seconds
from bench.support.writers import OPTIONS, Table, Write
from tools.extension import connect

SCAN_ROUNDS = 3

# The planner and the writer were tuned on these.
TUNED = {
    "flights-time": ("flights_3m", ["date", "delay", "distance"]),
    "flights-origin": ("flights_3m", ["origin", "date", "delay"]),
    "lineitem-part": ("lineitem", ["l_shipdate", "l_partkey", "l_quantity"]),
    "cities": ("cities", ["lon", "lat"]),
    "new-york-dest": ("flights", ["dest", "scheduled", "dep_delay"]),
    "orders-amount": ("orders_3m", ["placed", "amount"]),
    "flights-route": ("flights_3m", ["destination", "distance", "delay"]),
    "lineitem-price": ("lineitem", ["l_receiptdate", "l_extendedprice"]),
    "orders-weight": ("orders_3m", ["placed", "amount", "weight", "items"]),
    "new-york-time": ("flights", ["scheduled", "dep_delay", "air_time"]),
}
# Nothing was tuned to these, nor to their tables.
UNSEEN = {
    "tpch-orders": ("tpch_orders", ["o_orderdate", "o_totalprice"]),
    "readings-time": ("readings", ["taken", "sensor"]),
    "readings-values": ("readings", ["temperature", "humidity"]),
}
SETS = TUNED | UNSEEN


@dataclass
class Contender:
    """One way to write a table."""

    label: str
    prepare: Callable[[Table], Write]


CONTENDERS = {
    "copy": Contender("Source's order, default COPY", lambda rows: rows.copy("", "COMPRESSION snappy")),
    "hilbert": Contender("Hilbert, default COPY", lambda rows: rows.copy(rows.hilbert_order(), "COMPRESSION snappy")),
    "delta": Contender("delta-rs `z_order`", Table.z_order),
    "hilbert-pages": Contender("Hilbert, small pages", lambda rows: rows.copy(rows.hilbert_order(), OPTIONS)),
    "sorted-pages": Contender(
        "`ORDER BY`, small pages", lambda rows: rows.copy(f"ORDER BY {', '.join(rows.columns)}", OPTIONS)
    ),
    "lindel": Contender("`lindel_write`", Table.lindel),
}
# The source's order gets no box queries, each of which would be a full scan.
UNSORTED = "copy"
OURS = "lindel"

# What is measured, the contender to compare with, the field of a `Result`, and whether it is told as a saving.
FIGURES = [
    ("CPU of a box query", "hilbert", "query.seconds", True),
    ("Bytes of a box query", "hilbert", "query.bytes", True),
    ("Bytes of a box query", "delta", "query.bytes", True),
    ("CPU of a full scan", "copy", "scan_seconds", False),
    ("File size", "copy", "file_bytes", False),
    ("CPU to write", "hilbert", "write_seconds", False),
]
# The name of a table, the field of a `Result`, and the unit that it is shown in.
MEASURES = [
    ("bytes-read", "query.bytes", 1e3),
    ("read-calls", "query.reads", 1.0),
    ("query-time", "query.seconds", 1e-3),
    ("scan-time", "scan_seconds", 1e-3),
    ("file-size", "file_bytes", 1e6),
    ("write-time", "write_seconds", 1.0),
]


@dataclass
class Result:
    """Of one way to write one set."""

    write_seconds: float
    file_bytes: int
    scan_seconds: float
    query: boxes.Cost


# By set, and then by contender.
Results = Mapping[str, Mapping[str, Result]]


def measure(
    name: str, columns: list[str], contenders: Mapping[str, Contender], build: str = "release"
) -> dict[str, Result]:
    """Writes a table in each way, and checks that all give the same answers."""
    source = large_tables.parquet_file(name)
    with connect(build) as con, TemporaryDirectory() as scratch:
        conditions = boxes.conditions(con, source, columns)
        files, write_seconds = {}, {}
        for key, contender in contenders.items():
            folder = Path(scratch, key)
            folder.mkdir()
            write = contender.prepare(Table(con, source, columns, folder))
            start = time.process_time()
            files[key] = write()
            write_seconds[key] = time.process_time() - start

        con.execute("SET enable_external_file_cache = false")
        scan_seconds = scan(con, files)
        queries, first_answers = {UNSORTED: boxes.Cost(0, 0, 0)}, None
        for key in (key for key in files if key != UNSORTED):
            queries[key], answers = boxes.run(con, files[key], columns, conditions)
            first_answers = first_answers or answers
            assert answers == first_answers, key
        sizes = {key: sum(map(os.path.getsize, paths)) for key, paths in files.items()}
        return {key: Result(write_seconds[key], sizes[key], scan_seconds[key], queries[key]) for key in files}


def scan(con: duckdb.DuckDBPyConnection, files: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """The CPU time to read every value. A hash is the cheapest aggregate that no statistics can answer."""
    queries = {
        key: f"SELECT bit_xor(hash(COLUMNS(*))) FROM read_parquet({list(paths)})" for key, paths in files.items()
    }
    return query_seconds(con, queries, SCAN_ROUNDS)


def groups(results: Results) -> dict[str, list[str]]:
    """The sets that means are taken over."""
    unseen = [key for key in results if key in UNSEEN]
    return {"all": list(results)} | ({"the unseen": unseen} if unseen else {})


def against_ours(results: Results, keys: Sequence[str], contender: str, field: str) -> float:
    value = attrgetter(field)
    return geometric_mean([value(results[key][contender]) / value(results[key][OURS]) for key in keys])


def report_measures(results: Results, contenders: Sequence[str]) -> None:
    """A table for each measure, with a row for each set."""
    for name, field, unit in MEASURES:
        shown = [key for key in contenders if key != UNSORTED or not field.startswith("query")]
        rows: list[list[object]] = [
            [title(key), *(attrgetter(field)(of_set[contender]) / unit for contender in shown)]
            for key, of_set in results.items()
        ]
        if len(shown) > 1:
            for group, keys in groups(results).items():
                means = (ratio(against_ours(results, keys, contender, field)) for contender in shown)
                rows.append([f"**Against ours, over {group}**", *means])
        table(name, ["Table and columns", *(CONTENDERS[key].label for key in shown)], rows)


def report_figures(results: Results, contenders: Sequence[str]) -> None:
    """What `lindel_write` saves and costs, each against the contender that one would otherwise use."""
    rows = []
    for label, contender, field, is_saving in FIGURES:
        if contender in contenders:
            means = [against_ours(results, keys, contender, field) for keys in groups(results).values()]
            cells = [f"{ratio(mean)} less" if is_saving else ratio(1 / mean) for mean in means]
            rows.append([label, CONTENDERS[contender].label, *cells])
    if rows:
        table("write-summary", ["`lindel_write`", "Against", *(f"Over {group}" for group in groups(results))], rows)


def title(key: str) -> str:
    name, columns = SETS[key]
    return f"{name}: {', '.join(columns)}{' (unseen)' * (key in UNSEEN)}"


def installed(keys: Sequence[str]) -> dict[str, Contender]:
    return {key: CONTENDERS[key] for key in keys if key != "delta" or find_spec("deltalake")}


def main() -> None:
    parser = ArgumentParser(prog="python -m bench.bytes_read", description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=[*SETS, "tuned", "unseen"], default=list(SETS))
    others = [key for key in CONTENDERS if key != OURS]
    parser.add_argument(
        "--against", nargs="*", choices=others, default=others, help="with none, only lindel_write runs"
    )
    parser.add_argument("--build", default="release", help="the folder of build/ that holds the extension")
    options = parser.parse_args()
    keys = [key for key in SETS if key in options.sets or ("unseen" if key in UNSEEN else "tuned") in options.sets]
    contenders = installed([*options.against, OURS])
    results = {key: measure(*SETS[key], contenders, options.build) for key in keys}
    report_measures(results, list(contenders))
    report_figures(results, list(contenders))


if __name__ == "__main__":
    main()
