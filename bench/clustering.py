"""The time that fitting, keys, tiles and lindel_cluster take on one thread."""

from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from bench.support.orders import orders
from bench.support.tables import ratio, table
from bench.support.timing import query_seconds
from tools import datasets
from tools.extension import connect

ROWS = 5_000_000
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
    return [title, *(time * 1e9 / ROWS / len(columns.split(", ")) for time in seconds.values()), size // 1000]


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


if __name__ == "__main__":
    main()
