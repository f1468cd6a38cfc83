"""Covers of circles, boxes and polygons beside S2's, the rows that shape keys fetch, and large geometries."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import shapely

from bench.support import s2
from bench.support.tables import ratio, table
from bench.support.timing import best_seconds, query_seconds
from tools import datasets, shapes
from tools.extension import connect

WORLD = "{xmin: -180, ymin: -90, xmax: 180, ymax: 90}"
PLACES = 200
# Each timed query has about this many rows, so that planning it counts for little.
TIMED_ROWS = 2000


class Regions(NamedTuple):
    name: str
    # Our call, which reads these columns and `budget`.
    call: str
    columns: dict[str, Any]
    # The same regions for S2, with their areas on the unit sphere.
    theirs: Sequence[Any]
    areas: Sequence[float]
    max_cells: Sequence[int]
    # Undoes what S2 has prepared, where it prepares anything.
    unprepared: Callable[[Any], Any] | None = None


def places(con: duckdb.DuckDBPyConnection) -> list[tuple[float, float]]:
    return con.sql(f"SELECT lat, lon FROM cities WHERE lon < 179 ORDER BY hash(id, 7) LIMIT {PLACES}").fetchall()


def regions(con: duckdb.DuckDBPyConnection, shorelines: Any) -> list[Regions]:
    centres = places(con)
    columns = {"lat": [lat for lat, _ in centres], "lon": [lon for _, lon in centres]}
    found = []
    for km, max_cells in [(5, (8, 16, 64, 100)), (500, (16,))]:
        caps = [s2.cap(lat, lon, km * 1000) for lat, lon in centres]
        call = f"hilbert_ranges_radius(lat, lon, {km * 1000}, 32, budget)"
        areas = [2 * math.pi * cap.height() for cap in caps]
        found.append(Regions(f"{km} km round a city", call, columns, caps, areas, max_cells))
    boxes = [s2.rectangle(lat, lon, lat + 0.5, lon + 0.5) for lat, lon in centres]
    call = "hilbert_ranges_latlon(lat, lon, lat + 0.5, lon + 0.5, 32, budget)"
    found.append(Regions("A box of 0.5°", call, columns, boxes, [box.Area() for box in boxes], (8, 16, 64)))
    vertices = shapely.get_num_coordinates(shorelines)
    for least, most, max_cells in [(400, 1200, (16, 64, 100)), (3000, 10_000, (64,))]:
        islands = shorelines[(vertices >= least) & (vertices <= most) & (shapely.bounds(shorelines)[:, 1] > -60)]
        islands = [island for island in islands if s2.polygon(island).IsValid()]
        polygons = [s2.polygon(island) for island in islands]
        name = f"{len(islands)} shores of {least:,} to {most:,} vertices"
        call, areas = "hilbert_ranges_latlon(geom, 32, budget)", [polygon.GetArea() for polygon in polygons]
        found.append(Regions(name, call, {"wkb": shapely.to_wkb(islands)}, polygons, areas, max_cells, s2.unprepared))
    return found


def compare(con: duckdb.DuckDBPyConnection, case: Regions, max_cells: int) -> list[object]:
    coverer = s2.coverer(max_cells)
    budgets, their_areas = zip(*(s2.ranges_and_area(coverer.GetCovering(one)) for one in case.theirs), strict=True)
    con.register("given", pa.table(case.columns | {"budget": budgets}))
    columns = "st_geomfromwkb(wkb) AS geom, budget" if "wkb" in case.columns else "given.*"
    copies = math.ceil(TIMED_ROWS / len(budgets) / (10 if case.unprepared else 1))
    con.execute(f"CREATE OR REPLACE TABLE regions AS SELECT {columns} FROM given")
    con.execute(f"CREATE OR REPLACE TABLE timed AS SELECT regions.* FROM regions, range({copies}) t(i) ORDER BY i")
    our_areas = [s2.area_of_ranges(con, cover) for (cover,) in con.sql(f"SELECT {case.call} FROM regions").fetchall()]
    ours, theirs = (median(np.divide(areas, case.areas) - 1) for areas in (our_areas, their_areas))

    def cover_all(prepare: Callable[[Any], Any]) -> object:
        return [len(coverer.GetCovering(prepare(one))) for one in case.theirs]

    runs: dict[str, Callable[[], object]] = {
        "ours": lambda: con.execute(f"SELECT sum(len({case.call})) FROM timed").fetchall(),
        "prepared": partial(cover_all, lambda one: one),
    }
    if case.unprepared:
        runs["fresh"] = partial(cover_all, case.unprepared)
    micros = {name: seconds / len(budgets) * 1e6 for name, seconds in best_seconds(runs).items()}
    our_time, their_time = micros["ours"] / copies, micros.get("fresh", micros["prepared"])
    times = [our_time, their_time, ratio(their_time / our_time), micros["prepared"] if case.unprepared else ""]
    return [case.name, int(median(budgets)), f"{ours:.3f}", f"{theirs:.3f}", ratio(ours / theirs), *times]


def beside_s2(con: duckdb.DuckDBPyConnection, shorelines: Any) -> None:
    header = ["Region", "Ranges", "Waste", "S2's", "Of S2's", "µs", "S2, µs", "Faster by", "S2 once prepared, µs"]
    rows = [compare(con, case, max_cells) for case in regions(con, shorelines) for max_cells in case.max_cells]
    table("cover-s2", header, rows)


def rows_fetched(con: duckdb.DuckDBPyConnection, shorelines: Any) -> None:
    rng, rows = np.random.default_rng(2), []
    for name, geometries in [("Shorelines", shorelines), ("Rivers", shapes.rivers())]:
        con.register("given", pa.table({"wkb": shapely.to_wkb(geometries)}))
        query = f"SELECT hilbert_encode_shape(st_geomfromwkb(wkb), {WORLD}) AS key FROM given ORDER BY key"
        keys, index = con.sql(query).fetchnumpy()["key"], shapely.STRtree(geometries)
        on_shapes = rng.choice(shapely.get_coordinates(geometries), PLACES)
        for where, centres in [("a vertex", on_shapes), ("a city", np.flip(places(con), axis=1))]:
            corners = np.c_[centres - 0.25, centres + 0.25].T
            con.register("boxes", pa.table(dict(zip(["xmin", "ymin", "xmax", "ymax"], corners, strict=True))))
            by_box, exactly = (index.query(shapely.box(*corners), test).shape[1] for test in (None, "intersects"))
            fetched = []
            for budget in (32, 64, 128):
                covers = f"SELECT unnest(hilbert_ranges_shape(boxes, {WORLD}, {budget}), recursive := true) FROM boxes"
                lo, hi = con.sql(covers).fetchnumpy().values()
                fetched.append(float((keys.searchsorted(hi, "right") - keys.searchsorted(lo)).sum() / exactly))
            rows.append([name, where, exactly / PLACES, by_box / PLACES, *fetched])
    header = ["Shapes", "Box round", "Shapes that meet it", "Boxes that meet it"]
    table("cover-shapes", [*header, "Fetched for each shape: 32 ranges", "64", "128"], rows)


def large_geometries(con: duckdb.DuckDBPyConnection) -> None:
    rng, rows = np.random.default_rng(3), []
    for count in (100, 10_000, 1_000_000):
        angles = np.linspace(0, 2 * math.pi, count, endpoint=False)
        walk = rng.normal(size=count).cumsum() / math.sqrt(count)
        radii = 20 * np.exp((walk - walk[-1] * angles / angles[-1]) / 2)
        coast = shapely.Polygon(np.c_[radii * np.cos(angles), radii * np.sin(angles)])
        scattered = rng.uniform(-60, 60, (count, 2))
        cases = {
            "A ragged polygon": (coast, 0),
            "The same, with a margin of 5°": (coast, 5),
            "Scattered points": (shapely.multipoints(scattered), 0),
            "A polygon through those points": (shapely.Polygon(scattered), 0),
        }
        queries = {}
        for index, (name, (geometry, margin)) in enumerate(cases.items()):
            con.execute(f"CREATE OR REPLACE TABLE large{index} AS SELECT st_geomfromwkb(?) AS geom", [geometry.wkb])
            queries[name] = f"SELECT len(hilbert_ranges_latlon(geom, margin := {margin})) FROM large{index}"
        rows.append([count, *(seconds * 1e3 for seconds in query_seconds(con, queries, 2).values())])
    table("cover-vertices", ["Vertices", *(f"{name}, ms" for name in cases)], rows)


if __name__ == "__main__":
    connection, polygons = connect(threads=1), shapes.shorelines()
    datasets.load(connection, "cities")
    beside_s2(connection, polygons)
    rows_fetched(connection, polygons)
    large_geometries(connection)
