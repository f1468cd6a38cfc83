"""The time and memory that fitting, keys, tiles and lindel_cluster take."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from bench.support.orders import orders
from bench.support.processes import isolated
from bench.support.tables import ratio, table
from bench.support.timing import query_seconds
from tools import datasets
from tools.extension import connect

ROWS = 5_000_000
LARGE_ROWS = 20_000_000
TILES = 256
# The columns of each call, by what the table calls them.
KINDS = {
    "TIMESTAMP": "placed",
    "DOUBLE": "amount",
    "TIMESTAMP, DOUBLE": "placed, amount",
    "4 numbers, one with NULLs": "placed, amount, weight, items",
    "8 numbers": "placed, amount, weight, items, id, price, cents, day",
    "DECIMAL(38,2)": "wide",
    "UUID": "uuid",
    "VARCHAR, 300 names": "shop",
    "VARCHAR, distinct URLs": "url",
    "GEOMETRY, points": "geom",
}
MORE_COLUMNS = """
    amount::FLOAT AS price, (amount * 100)::INTEGER AS cents, placed::DATE AS day,
    (amount * 1e17)::DECIMAL(38,2) AS wide, md5(id::VARCHAR)::UUID AS uuid,
    'https://example.com/orders/' || hash(id) AS url, ('POINT (' || cents || ' ' || id || ')')::GEOMETRY AS geom
"""
# The table, the columns that are written, those that are clustered by, and the rows of a group.
COPIES = [
    ("cities", "*", "lon, lat, population", 2048),
    ("cities", "lon, lat", "lon, lat", 2048),
    ("flights", "carrier, dest, scheduled", "carrier, dest, scheduled", 2048),
    ("flights", "*", "scheduled, dep_delay, distance, origin", 2048),
    ("orders", "placed, amount", "placed, amount", 122_880),
    ("orders", "id, placed, amount, weight, items, shop", "placed, amount, weight, shop", 122_880),
]


def per_value(con: duckdb.DuckDBPyConnection, title: str, columns: str) -> list[object]:
    con.execute(f"SET VARIABLE model = (SELECT lindel_fit({columns}) FROM orders)")
    calls = [
        f"bit_xor(hash({columns}))",
        f"lindel_fit({columns})",
        f"bit_xor(lindel_key(getvariable('model'), {columns}))",
        f"bit_xor(lindel_tile(getvariable('model'), {TILES}, {columns}))",
    ]
    seconds = query_seconds(con, {call: f"SELECT {call} FROM orders" for call in calls}, rounds=3)
    [(size,)] = con.execute("SELECT octet_length(getvariable('model'))").fetchall()
    return [title, *(each * 1e9 / ROWS / len(columns.split(", ")) for each in seconds.values()), size // 1000]


def copy(con: duckdb.DuckDBPyConnection, path: Path, source: str, written: str, by: str, size: int) -> list[object]:
    con.execute(f"SET VARIABLE model = (SELECT lindel_fit({by}) FROM {source})")
    key = f"lindel_key(getvariable('model'), {by})"
    con.execute(f"CREATE OR REPLACE TABLE keyed AS SELECT {written}, {key} AS key FROM {source}")
    con.execute("CREATE OR REPLACE VIEW plain AS SELECT * EXCLUDE key FROM keyed")
    queries = [
        "SELECT * EXCLUDE key FROM keyed ORDER BY key",
        f"FROM lindel_cluster('plain', {by.split(', ')}, {size})",
    ]
    copies = {query: f"COPY ({query}) TO '{path}' (ROW_GROUP_SIZE {size})" for query in queries}
    stored, clustered = query_seconds(con, copies, rounds=3).values()
    rows, columns = con.table("plain").shape
    return [f"{source}: {by}", rows, columns, stored * 1e9 / rows, clustered * 1e9 / rows, ratio(clustered / stored)]


def serial_share(con: duckdb.DuckDBPyConnection, path: Path, by: str) -> list[object]:
    """While one of two threads waits, twice the wall time runs ahead of the CPU time by as long as it waits."""

    def seconds(query: str) -> tuple[float, float]:
        wall, cpu = time.perf_counter(), time.process_time()
        con.execute(query).fetchall()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        return 2 * wall - cpu, cpu

    con.execute(f"CREATE OR REPLACE VIEW plain AS SELECT {by} FROM large")
    # With a limit, DuckDB hardly sorts, so this is the sampling, the planning and the assigning.
    clustered = f"FROM lindel_cluster('plain', {by.split(', ')})"
    alone = min(seconds(f"{clustered} LIMIT 1")[0] for _ in range(3))
    _, whole = seconds(f"COPY ({clustered}) TO '{path}'")
    return [by, whole, alone, f"{alone / whole:.1%}"]


def many_models(con: duckdb.DuckDBPyConnection, models: int) -> list[object]:
    columns = "placed, amount, weight, items"
    con.execute(
        f"CREATE OR REPLACE TABLE owned AS SELECT hash(id) % {models} AS customer, {columns} FROM orders LIMIT 1e6"
    )
    con.execute(f"CREATE OR REPLACE TABLE models AS SELECT customer, lindel_fit({columns}) model FROM owned GROUP BY 1")
    calls = [f"lindel_key(model, {columns})", f"lindel_tile(model, 16, {columns})"]
    queries = {call: f"SELECT bit_xor({call}) FROM owned JOIN models USING (customer)" for call in calls}
    return [models, *(seconds * 1e3 for seconds in query_seconds(con, queries, rounds=2).values())]


def model_behind_a_filter() -> list[object]:
    """DuckDB copies the model for each row that passes."""
    make = "CREATE TABLE t AS SELECT i, hash(i) a, hash(i, 1) b, hash(i, 2) c, hash(i, 3) d FROM range(2000000) r(i)"
    rows = (
        "FROM t, (SELECT lindel_fit(a, b, c, d) model FROM t) WHERE i % 100 = 0 ORDER BY lindel_key(model, a, b, c, d)"
    )
    return [*isolated([make, f"CREATE TABLE sorted AS SELECT t.* {rows}"], memory_limit="500MB")[:2]]


def main() -> None:
    con = connect(threads=1)
    for name in datasets.NAMES:
        datasets.load(con, name)
    con.execute(f"CREATE TABLE orders AS SELECT *, {MORE_COLUMNS} FROM ({orders(ROWS)})")
    table(
        "clustering-per-value",
        ["Columns", "`hash`", "`lindel_fit`", "`lindel_key`", "`lindel_tile`", "Model, KB"],
        (per_value(con, *kind) for kind in KINDS.items()),
    )
    with TemporaryDirectory() as scratch:
        table(
            "clustering-copy",
            ["Clustered by", "Rows", "Columns written", "Stored key", "`lindel_cluster`", "Ratio"],
            (copy(con, Path(scratch) / "copy.parquet", *case) for case in COPIES),
        )
        counts = (1, 100, 1000, 10_000)
        table("clustering-models", ["Models", "`lindel_key`", "`lindel_tile`"], (many_models(con, n) for n in counts))
        table("clustering-model-memory", ["Seconds", "Peak MB"], [model_behind_a_filter()])
        con.execute(f"SET threads = 2; CREATE TABLE large AS FROM orders, range({LARGE_ROWS // ROWS})")
        table(
            "clustering-serial",
            ["Clustered by", "CPU seconds", "Of them on one thread alone", "Share"],
            (serial_share(con, Path(scratch) / "copy.parquet", by) for _, _, by, _ in COPIES[-2:]),
        )


if __name__ == "__main__":
    main()
