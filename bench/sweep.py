"""Every function on many kinds of input, ranked by its time against the nearest built-in expression."""

import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from bench.support.processes import INSTRUCTION_SETS, isolated, own_seconds
from bench.support.sweep_cases import NARROW_KEYS, NUMBERS, OBJECTS, OTHERS, SETUP, Case
from bench.support.tables import ratio, table
from tools import reference
from tools.extension import connect, extension_file

ROWS = {"numbers": 20_000_000, "objects": 2_000_000, "boxes": 4096}
CASES = NARROW_KEYS + OTHERS
# The source that each kind of input reads, by the name of the table.
SOURCES = {
    "table": "{}",
    "1 row": "{}_1",
    "10,000 rows": "{}_10000",
    "Parquet": "{}_parquet",
    "dictionary": "{}_dictionary",
    "constant": "{}_constant",
    "filtered": "{} WHERE keep",
    "10% NULL": "{}_nulls",
}


def create(con: duckdb.DuckDBPyConnection, name: str, directory: Path) -> None:
    rows, columns = ROWS[name], NUMBERS if name == "numbers" else NUMBERS | OBJECTS
    listing = ", ".join(f"{value} AS {column}" for column, value in columns.items())

    def rows_of(seed: str, count: int) -> str:
        return f"SELECT {listing}, hash(i, 4) % 2 = 0 AS keep FROM (SELECT i, {seed} AS seed FROM range({count}) t(i))"

    con.execute(f"CREATE TABLE {name} AS {rows_of('i', rows)}")
    for count in (1, 10_000):
        con.execute(f"CREATE TABLE {name}_{count} AS FROM {name} LIMIT {count}")
    with_nulls = ", ".join(f"[{c}][(hash(rowid, '{c}') % 10 > 0)::INTEGER] AS {c}" for c in columns)
    con.execute(f"CREATE TABLE {name}_nulls AS SELECT {with_nulls} FROM {name}")
    # A cross product hands over one side a row at a time, as constant vectors.
    con.execute(f"CREATE VIEW {name}_constant AS FROM range({rows}), {name}_1")
    # Parquet has no UHUGEINT and no fixed-size arrays.
    restore = "key128::UHUGEINT AS key128" + ", pair::UINTEGER[2] AS pair" * ("pair" in columns)
    con.execute(f"CREATE TEMP TABLE distinct_rows AS {rows_of('i', 1000)}")
    repeated = f"SELECT d.* FROM range({rows}) t(i) JOIN distinct_rows d ON d.rowid = (hash(i) % 1000)::BIGINT"
    for kind, source in (("parquet", f"FROM {name}"), ("dictionary", repeated)):
        path = directory / f"{name}_{kind}.parquet"
        con.execute(f"COPY (SELECT * REPLACE (key128::UUID AS key128) FROM ({source})) TO '{path}'")
        con.execute(f"CREATE VIEW {name}_{kind} AS SELECT * REPLACE ({restore}) FROM '{path}'")
    con.execute("DROP TABLE distinct_rows")


def measure(database: str, source: str, instruction_set: str, threads: int = 1) -> list[tuple[float, float]]:
    """The seconds of each case and of its floor."""
    pairs = [case.queries(source) for case in CASES]
    rounds = 25 if source[-1].isdigit() else 3
    queries = {query: query for pair in pairs for query in pair}
    seconds = own_seconds(queries, instruction_set, rounds, SETUP, database=database, threads=threads)
    return [(seconds[call], seconds[floor]) for call, floor in pairs]


def rank(name: str, cases: list[Case], results: dict[str, list[tuple[float, float]]]) -> None:
    def ratios(case: Case) -> list[float]:
        return [call / floor for call, floor in (times[CASES.index(case)] for times in results.values())]

    def row(case: Case) -> list[object]:
        nanoseconds = results["table"][CASES.index(case)][0] * 1e9 / ROWS[case.table]
        return [f"`{case.call}`", nanoseconds, *(ratio(value).removesuffix("x") for value in ratios(case))]

    worst_first = sorted(cases, key=lambda case: -max(ratios(case)[: len(SOURCES) + 1]))
    table(name, ["Call", "ns a row", *results], map(row, worst_first))


def sweep(directory: Path) -> None:
    database = str(directory / "sweep.db")
    with connect(database=database) as con:
        called = {name for case in CASES for name in re.findall(r"(\w+)\(", case.call)}
        # These take files or whole tables, and are timed by reports.py, write_time.py, learning.py and upkeep.py.
        timed_elsewhere = ("row_groups", "overlap", "score", "plot", "write", "advise", "optimize", "optimize_plan")
        called |= {f"lindel_{name}" for name in timed_elsewhere}
        missing = {name for name, *_ in reference.overloads(con)} - called
        assert not missing, f"no case times {missing}"
        # Unpacking compressed columns would add to both sides, and hide the difference.
        con.execute("SET force_compression = 'uncompressed'")
        for name in ROWS:
            create(con, name, directory)
    best, *others = INSTRUCTION_SETS
    results = {kind: measure(database, source, best) for kind, source in SOURCES.items()}
    results["2 threads"] = measure(database, "{}", best, threads=2)
    results |= {name: measure(database, "{}", name) for name in others}
    rank("sweep-narrow", NARROW_KEYS, results)
    rank("sweep-others", OTHERS, results)


def loading() -> None:
    def once() -> float:
        with duckdb.connect(config={"allow_unsigned_extensions": True}) as con:
            con.execute("SELECT 1").fetchall()
            start = time.perf_counter()
            con.load_extension(str(extension_file()))
            return (time.perf_counter() - start) * 1000

    table("loading", ["First LOAD of a process, ms", "Later ones, ms"], [[once(), min(once() for _ in range(10))]])


def scaling() -> None:
    calls = [
        "bit_xor(hilbert_encode(x::UINTEGER, y::UINTEGER))",
        "bit_xor(hilbert_encode_bounded((x, y), [0, 0], [5e9, 5e9], 32))",
        "count(hilbert_decode_latlon(x * y))",
    ]
    rows = []
    for call in calls:
        row: list[object] = [f"`{call}`"]
        for count in (ROWS["numbers"], 10 * ROWS["numbers"]):
            source = f"SELECT hash(i) >> 32 AS x, hash(i, 1) >> 32 AS y FROM range({count}) t(i)"
            seconds, megabytes, _ = isolated([f"SELECT {call} FROM ({source})"], threads=1)
            row += [seconds * 1e9 / count, megabytes]
        rows.append(row)
    table("scaling", ["Query", "20M rows: ns a row", "Peak MB", "200M rows: ns a row", "Peak MB"], rows)


if __name__ == "__main__":
    loading()
    scaling()
    with TemporaryDirectory() as scratch:
        sweep(Path(scratch))
