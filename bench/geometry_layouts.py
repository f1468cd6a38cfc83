"""The row groups that boxes read of real geometries in five orders, and when a sort repays its cost."""

import math
import random
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from bench.support.tables import table
from bench.support.timing import best_seconds
from tools import datasets, shapes
from tools.extension import connect
from tools.scans import row_groups_read

GROUPS = 200
BOXES = 40
SIDES = (1, 5, 20)
KEY = "{}_encode_bounded(geom, (SELECT lindel_extent(geom) FROM shapes))"
ORDERS = {
    "Shuffled": "hash(rowid)",
    "Arrival": "rowid",
    "Longitude": "bbox.xmin + bbox.xmax",
    "Morton": KEY.format("morton"),
    "Hilbert": KEY.format("hilbert"),
}


def filters(con: duckdb.DuckDBPyConnection, side: float) -> list[str]:
    """Squares round random rows."""
    corners = con.execute("SELECT bbox.xmin, bbox.ymin FROM shapes").fetchall()
    reach = side / 2
    return [
        f"bbox.xmax >= {x - reach}e0 AND bbox.xmin <= {x + reach}e0 AND bbox.ymax >= {y - reach}e0 "
        f"AND bbox.ymin <= {y + reach}e0"
        for x, y in random.Random(0).sample(corners, BOXES)
    ]


def groups_read(directory: Path) -> None:
    cities = pq.read_table(datasets.parquet_file("cities"))
    rows = []
    for title, geometries in (("Cities", shapely.points(cities["lon"], cities["lat"])), ("Rivers", shapes.rivers())):
        with connect(threads=1) as con:
            source = con.from_arrow(pa.table({"wkb": shapely.to_wkb(geometries)}))
            source.select("st_geomfromwkb(wkb) AS geom, lindel_bbox(geom) AS bbox").create("shapes")
            for name, order in ORDERS.items():
                # DuckDB writes groups only in multiples of 2048 rows.
                boxes = con.sql(f"SELECT bbox FROM shapes ORDER BY {order}").to_arrow_table()
                with pq.ParquetWriter(directory / f"{name}.parquet", boxes.schema) as writer:
                    for group in range(GROUPS):
                        writer.write_table(boxes[len(boxes) * group // GROUPS : len(boxes) * (group + 1) // GROUPS])
            for side in SIDES:
                conditions = filters(con, side)
                reads = (
                    [
                        row_groups_read(con, f"FROM '{directory}/{name}.parquet' WHERE {where}")[0]
                        for where in conditions
                    ]
                    for name in ORDERS
                )
                rows.append([title, f"{side}°", *(f"{mean(counts):.1f}" for counts in reads)])
    table("geometry-orders", ["Data", "Box", *ORDERS], rows)


def repayment(directory: Path) -> None:
    with connect(threads=1) as con:
        datasets.load(con, "cities")
        con.execute(
            "CREATE TABLE shapes AS SELECT name, population, "
            "format('POINT ({} {})', lon + copy / 1000, lat)::GEOMETRY AS geom, lindel_bbox(geom) AS bbox "
            "FROM cities, range(16) t(copy) ORDER BY hash(id, copy)"
        )
        [(count,)] = con.execute("SELECT count(*) FROM shapes").fetchall()
        conditions = filters(con, 1)[:8]
        sources = {"plain": "FROM shapes", "sorted": f"FROM shapes ORDER BY {ORDERS['Hilbert']}"}

        def write(name: str) -> None:
            con.execute(f"COPY ({sources[name]}) TO '{directory}/{name}.parquet' (GEOPARQUET_VERSION 'V2')")

        def read(name: str) -> None:
            for where in conditions:
                con.execute(f"SELECT sum(population) FROM '{directory}/{name}.parquet' WHERE {where}").fetchall()

        writes, reads = (best_seconds({name: partial(job, name) for name in sources}, 2) for job in (write, read))
    reads = {name: seconds / len(conditions) for name, seconds in reads.items()}
    queries = math.ceil((writes["sorted"] - writes["plain"]) / (reads["plain"] - reads["sorted"]))
    header = ["Rows", "COPY, s", "Sorted COPY, s", "Query before, ms", "Query after, ms", "Queries to repay"]
    figures = [count, *writes.values(), *(seconds * 1000 for seconds in reads.values()), max(queries, 0)]
    table("geometry-repayment", header, [figures])


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        groups_read(Path(scratch))
        repayment(Path(scratch))
