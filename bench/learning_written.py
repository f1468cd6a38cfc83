"""Learning through `lindel_write` at default sizes: what it costs, and the bytes and time of fresh queries."""

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from bench.support import tpch
from bench.support.skipping import Query, Table, where
from bench.support.tables import ratio, table
from bench.support.workloads import WORKLOADS
from bench.support.writers import OPTIONS
from tools.extension import connect
from tools.scans import reads_so_far

FRESH_OF_EACH_KIND = 5
# What bench/learning.py finds.
BEST_ORDER_BY = "p_brand, l_shipdate"
BASELINE = "Best `columns`"


def read(con: duckdb.DuckDBPyConnection, file: Path, queries: Sequence[Query]) -> tuple[float, float, list[object]]:
    """The mean megabytes and milliseconds of the queries, and their answers."""
    start, (before, _), answers = time.process_time(), reads_so_far(), list[object]()
    for query in queries:
        answers += con.execute(f"SELECT count(*), sum(l_extendedprice) FROM '{file}' WHERE {where(query)}").fetchall()
    return (
        (reads_so_far()[0] - before) / 1e6 / len(queries),
        (time.process_time() - start) * 1e3 / len(queries),
        answers,
    )


def main(file: Path) -> None:
    con, workload = connect(), WORKLOADS["tpch"]
    data, source, columns = Table(con, tpch.lineitem(50_000)), tpch.parquet_file(), workload.best_columns.split(", ")
    con.execute("SET enable_external_file_cache = false")
    fresh, many = workload.queries(data, FRESH_OF_EACH_KIND, seed=0), workload.queries(data, 72, seed=1)
    narrowed = [kept for query in many if (kept := {name: query[name] for name in columns if name in query})]
    logs: dict[str, Sequence[Query]] = {
        "Learnt from one of each kind": workload.queries(data, 1, seed=1),
        "Learnt from ten of each kind": workload.queries(data, 10, seed=1),
        "Learnt from 1,000 filters": many,
        "Their terms on the best `columns`": narrowed,
    }
    write = f"PRAGMA lindel_write('{source}', '{file}', {{}})"
    statements = {
        "Best ORDER BY": f"COPY (FROM '{source}' ORDER BY {BEST_ORDER_BY}) TO '{file}' ({OPTIONS})",
        BASELINE: write.format(f"columns = {columns}"),
    } | dict.fromkeys(logs, write.format("filters = getvariable('filters')"))

    results, first_answers = {}, None
    for label, statement in statements.items():
        con.execute("SET VARIABLE filters = ?", [[where(query) for query in logs.get(label, [])]])
        start = time.process_time()
        con.execute(statement)
        seconds = time.process_time() - start
        megabytes, milliseconds, answers = read(con, file, fresh)
        first_answers = first_answers or answers
        assert answers == first_answers, label
        results[label] = [megabytes, milliseconds, file.stat().st_size / 1e6, seconds]
        file.unlink()
    rows = [[label, *result, ratio(result[-1] / results[BASELINE][-1])] for label, result in results.items()]
    header = ["Layout", "MB a query", "ms a query", "File MB", "Seconds to write", "Against `columns`"]
    table("learning-written", header, rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch) / "lineitem.parquet")
