"""Box covers: the search beside a baseline, through SQL, and as scans of a B-tree."""

import sqlite3
from functools import partial

from bench.support.processes import cargo_bench, isolated
from bench.support.sqlite import scan
from bench.support.tables import ratio, table
from bench.support.timing import best_seconds, query_seconds
from tools import datasets
from tools.extension import connect

BOXES = 10_000
CITY_BOXES = 200


def search() -> None:
    rows = []
    for curve, dims, bits, budget, limit, *figures in cargo_bench("covers"):
        ours, baseline, excess = map(float, figures)
        times = [ours, baseline, ratio(baseline / ours)]
        rows.append([curve, f"{dims} x {bits}", budget, f"2^{limit}", ratio(excess), *times])
    header = ["Curve", "Axes x bits", "Ranges", "Baseline's limit", "Its waste over ours"]
    header += ["lindel, µs", "Baseline, µs", "Faster by"]
    table("cover-search", header, rows)


def box_per_row() -> None:
    con = connect(threads=1)
    con.execute("SELECT setseed(0.5)")
    con.execute(
        "CREATE TABLE boxes AS SELECT list_sort([random(), random()]) AS x, list_sort([random(), random()]) AS y "
        f"FROM range({BOXES})"
    )
    corners = ", ".join(f"[x[{end}] * 4e9, y[{end}] * 4e9]::UINTEGER[2]" for end in (1, 2))
    calls = {
        "`_ranges`": f"ranges({corners})",
        "`_ranges_bounded`": "ranges_bounded((x[1], y[1]), (x[2], y[2]), [0, 0], [1, 1], 32)",
        "`_ranges_latlon`": "ranges_latlon(x[1] * 90, y[1] * 180, x[2] * 90, y[2] * 180)",
        "`_ranges_latlon` across 180°": "ranges_latlon(x[1] * 90, y[2] * 180, x[2] * 90, -y[1] * 180)",
    }
    rows = []
    for name, call in calls.items():
        queries = {curve: f"SELECT sum(len({curve}_{call})) FROM boxes" for curve in ("hilbert", "morton")}
        rows.append([name, *(seconds / BOXES * 1e6 for seconds in query_seconds(con, queries, 3).values())])
    table("cover-sql", ["Function", "Hilbert, µs a box", "Morton, µs a box"], rows)


def growth() -> None:
    boxes = {
        "2-D": "[123456789, 987654321]::UINTEGER[2], [3141592653, 2718281828]::UINTEGER[2]",
        "16-D": f"{list(range(20, 100, 5))}::UTINYINT[16], {list(range(150, 230, 5))}::UTINYINT[16]",
        "16-D, 1 to 254": f"{[1] * 16}::UTINYINT[16], {[254] * 16}::UTINYINT[16]",
    }
    _, idle, _ = isolated(["SELECT 1"], threads=1)
    rows = []
    for name, box in boxes.items():
        for budget in (64, 640, 64_000, 6_400_000):
            seconds, megabytes, [[count]] = isolated(
                [f"SELECT count(lo) FROM hilbert_ranges({box}, {budget})"], threads=1
            )
            rows.append([name, count, seconds * 1e3, round(megabytes - idle)])
    table("cover-growth", ["Box", "Ranges", "ms", "Peak MB above idle"], rows)


def btree() -> None:
    con = connect(threads=1)
    datasets.load(con, "cities")
    con.execute("CREATE MACRO signed(key) AS (key::HUGEINT - 9223372036854775808)::BIGINT")
    store = sqlite3.connect(":memory:")
    store.execute("CREATE TABLE cities (key INTEGER, lat REAL, lon REAL, name TEXT)")
    cities = con.sql("SELECT signed(hilbert_encode_latlon(lat, lon)) AS key, lat, lon, name FROM cities ORDER BY key")
    store.executemany("INSERT INTO cities VALUES (?, ?, ?, ?)", cities.fetchall())
    store.executescript("CREATE INDEX by_key ON cities (key); CREATE INDEX by_place ON cities (lon, lat)")
    rows = []
    for side in (0.5, 5.0):
        con.execute(
            f"CREATE OR REPLACE TABLE boxes AS SELECT lat AS south, lat + {side} AS north, lon AS west, "
            f"lon + {side} AS east FROM cities WHERE lon < 170 AND lat < 80 ORDER BY hash(id) LIMIT {CITY_BOXES}"
        )
        boxes = con.sql("FROM boxes").fetchall()
        # The index, its condition, and for each seek the box and then the bounds of the seek.
        plans = {"Index on (lon, lat)": ("by_place", "lon", [(*box, *box[2:]) for box in boxes])}
        for budget in (1, 4, 16, 64, 256):
            seeks = con.sql(
                "SELECT boxes.*, signed(r.lo), signed(r.hi) "
                f"FROM boxes, unnest(hilbert_ranges_latlon(south, west, north, east, max_ranges := {budget})) t(r)"
            )
            plans[f"Key, max_ranges {budget}"] = ("by_key", "key", seeks.fetchall())
        query = "SELECT count(name) FROM cities INDEXED BY {} WHERE {} BETWEEN ?5 AND ?6"
        inside = " AND lat BETWEEN ?1 AND ?2 AND lon BETWEEN ?3 AND ?4"
        scans = {name: partial(scan, store, query.format(*plan) + inside, plan[2]) for name, plan in plans.items()}
        [found] = {run() for run in scans.values()}
        for name, seconds in best_seconds(scans).items():
            fetched = scan(store, query.format(*plans[name]), plans[name][2])
            rows.append([f"{side:g}°", name, *(total / CITY_BOXES for total in (found, fetched, seconds * 1e6))])
    table("cover-sqlite", ["Box", "Scan", "Rows found", "Rows fetched", "µs"], rows)


if __name__ == "__main__":
    search()
    box_per_row()
    growth()
    btree()
