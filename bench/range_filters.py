"""Whether key ranges help a box query inside DuckDB: 20M uniform points, in random and in Hilbert order."""

from tempfile import TemporaryDirectory

import duckdb

from bench.support.tables import table
from bench.support.timing import query_seconds
from tools.extension import connect

POINTS = 20_000_000
GROUP_ROWS = 100_000
RANGES = 32
BOXES = [((30000, 12000), (30600, 12500)), ((30000, 12000), (36000, 18000))]
ORDERS = {"random": "", "Hilbert": "ORDER BY key"}


def write(con: duckdb.DuckDBPyConnection, directory: str) -> None:
    # A native row group has to be a multiple of 2048 rows; Parquet rounds up to the same size.
    con.execute(f"ATTACH '{directory}/points.db' AS points (ROW_GROUP_SIZE {-(-GROUP_ROWS // 2048) * 2048})")
    con.execute(
        "CREATE VIEW uniform AS SELECT *, hilbert_encode(x, y) AS key FROM "
        f"(SELECT (hash(i, 1) >> 48)::USMALLINT AS x, (hash(hash(i)) >> 48)::USMALLINT AS y FROM range({POINTS}) t(i))"
    )
    for order, clause in ORDERS.items():
        con.execute(f"CREATE TABLE points.{order} AS FROM uniform {clause}")
        con.execute(f"COPY points.{order} TO '{directory}/{order}.parquet' (ROW_GROUP_SIZE {GROUP_ROWS})")
    con.execute("CHECKPOINT points")


def groups_overlapped(con: duckdb.DuckDBPyConnection, file: str, low: tuple[int, int], high: tuple[int, int]) -> str:
    box = {"x": [low[0], high[0]], "y": [low[1], high[1]]}
    query = "SELECT row_groups_read, row_groups FROM lindel_overlap(?, ?)"
    [(overlapped, groups)] = con.execute(query, [file, box]).fetchall()
    return f"{overlapped} of {groups}"


def main(directory: str) -> None:
    con = connect(threads=1)
    write(con, directory)
    rows = []
    for low, high in BOXES:
        ranges = f"hilbert_ranges({list(low)}::USMALLINT[2], {list(high)}::USMALLINT[2], {RANGES})"
        inside = f"x BETWEEN {low[0]} AND {high[0]} AND y BETWEEN {low[1]} AND {high[1]}"
        literal = " OR ".join(f"key BETWEEN {lo} AND {hi}" for lo, hi in con.sql(f"FROM {ranges}").fetchall())
        filters = [
            f"WHERE {inside}",
            f"JOIN {ranges} ON key BETWEEN lo AND hi WHERE {inside}",
            f"WHERE ({literal}) AND {inside}",
        ]
        for order in ORDERS:
            file = f"{directory}/{order}.parquet"
            for storage, source in {"Parquet": f"'{file}'", "native": f"points.{order}"}.items():
                queries = {clause: f"SELECT count(*), sum(x) FROM {source} {clause}" for clause in filters}
                [(found, _)] = {con.sql(query).fetchall()[0] for query in queries.values()}
                times = [seconds * 1e3 for seconds in query_seconds(con, queries).values()]
                rows.append([found, order, storage, groups_overlapped(con, file, low, high), *times])
    header = ["Rows in the box", "Order", "Storage", "Groups overlapped", "Filter, ms", "With the join", "With the OR"]
    table("range-filters", header, rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(scratch)
