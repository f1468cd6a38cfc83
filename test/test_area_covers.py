"""Covers of circles, geometries and shapes, held to Shapely, to geodesic distances and to the format's definition."""

import itertools
import random

import numpy as np
import pyarrow as pa
import pyproj
import pytest
import shapely

from test_ranges import CURVES, check_every_budget
from test_reference_keys import reference_key
from tools import datasets, shapes

WORLD = {"xmin": -180, "ymin": -90, "xmax": 180, "ymax": 90}
EARTHS = [pyproj.Geod(ellps="WGS84"), pyproj.Geod(a=6_371_008.8, f=0), pyproj.Geod(a=6_370_986, f=0)]


def column(con, expression, **columns):
    table = pa.table(columns)  # noqa: F841
    [values] = con.sql(f'SELECT {expression} FROM "table"').fetchnumpy().values()
    return values


def is_covered(con, call, parameters, keys):
    lo, hi = con.execute(f"FROM {call}", parameters).fetchnumpy().values()
    assert all(lo <= hi) and all(hi[:-1] + 1 < lo[1:])
    at = np.searchsorted(lo, keys, side="right") - 1
    return (at >= 0) & (keys <= hi[at])


@pytest.fixture(scope="module")
def shorelines():
    return shapes.shorelines()


def cities(con, curve):
    datasets.load(con, "cities")
    return con.sql(f"SELECT lat, lon, {curve}_encode_latlon(lat, lon) FROM cities").fetchnumpy().values()


SMALL_GEOMETRIES = [
    ("POLYGON ((1.1 2.3, 27.7 5.2, 30.6 29.1, 14.2 12.4, 3.3 24.9, 1.1 2.3))", 0),
    ("POLYGON Z ((2.5 2.2 0, 2.9 29.3 1, 29.1 28.4 2, 28.2 3.6 3, 2.5 2.2 0), "
     "(8.1 8.7 0, 9.3 22.2 0, 23.4 15.1 0, 8.1 8.7 0))", 0),
    ("POLYGON ((-50.3 -20.1, 70.7 11.3, 12.2 19.6, -50.3 -20.1))", 0),
    ("POLYGON ((9.2 9.9, 21.3 8.4, 16.6 22.7, 9.2 9.9))", 3.7),
    ("LINESTRING (0.3 30.2, 13.7 4.1, 29.9 17.6)", 0),
    ("LINESTRING (5.3 27.2, 13.7 6.1, 25.9 17.6)", 2.2),
    ("MULTIPOINT (3.5 3.6, 20.1 11.8, 40.2 20.3)", 4.13),
    ("GEOMETRYCOLLECTION (POINT EMPTY, POINT (30.5 1.5), LINESTRING (1.5 9.2, 7.7 30.3), "
     "MULTIPOLYGON (((10.2 10.4, 25.3 11.1, 17.8 27.6, 10.2 10.4))), "
     "POLYGON ((12.1 18.3, 28.7 7.2, 27.4 24.6, 12.1 18.3)))", 0),
]  # fmt: skip


@pytest.mark.parametrize("curve", CURVES)
def test_geometry_covers_are_minimal_on_a_small_grid(con, curve):
    x, y = np.indices((32, 32)).reshape(2, -1)
    # The cells on the rim also hold what lies beyond them.
    low, high = (np.where(x == 0, -99, x), np.where(y == 0, -99, y)), (x + 1 + 99 * (x == 31), y + 1 + 99 * (y == 31))
    cells, extent = shapely.box(*low, *high), "{xmin: 0, ymin: 0, xmax: 32, ymax: 32}"
    for wkt, margin in SMALL_GEOMETRIES:
        met = shapely.distance(shapely.from_wkt(wkt), cells) <= margin
        keys = [reference_key(curve, cell, 5) for cell in np.c_[x, y][met].tolist()]
        call = f"{curve}_ranges_bounded('{wkt}'::GEOMETRY, {extent}, 5, budget, {margin})"
        check_every_budget(con, call, f"SELECT unnest({keys})")


@pytest.mark.parametrize("curve", CURVES)
def test_circle_covers_are_minimal_on_a_small_grid(con, curve):
    """Each cell is sampled at 21 x 21 places. A cover lies between the cells of a smaller and a larger circle."""
    lat, lon = np.meshgrid(np.linspace(-90, 90, 16 * 20 + 1), np.linspace(-180, 180, 16 * 20 + 1), indexing="ij")
    for centre, km in [((50, 10), 3000), ((-20, 175), 4000), ((80, -60), 2500), ((-90, 0), 5000), ((10, 30), 16000)]:
        distances = EARTHS[1].inv(np.full_like(lon, centre[1]), np.full_like(lat, centre[0]), lon, lat)[2] / 1000
        nearest = np.lib.stride_tricks.sliding_window_view(distances, (21, 21))[::20, ::20].min(axis=(2, 3))
        call = f"{curve}_ranges_radius({centre[0]}, {centre[1]}, {km * 1000}, 4, {{}})"
        keys = f"SELECT unnest(range(lo::INT, hi::INT + 1)) FROM {call.format(256)}"
        least, most = (
            {reference_key(curve, cell, 4) for cell in np.argwhere(nearest <= reach).tolist()}
            for reach in (km, km * 1.006 + 30)
        )
        assert least <= {key for (key,) in con.sql(keys).fetchall()} <= most
        check_every_budget(con, call.format("budget"), keys)


@pytest.mark.parametrize("curve", CURVES)
def test_circles_miss_no_place_on_their_rim(con, curve):
    rng, bearings = random.Random(5), np.arange(0, 360, 0.5)
    for _ in range(150):
        lat = rng.choice([rng.uniform(-90, 90), 90, -90, 0, 90 - 10 ** rng.uniform(-7, 0)])
        lon = rng.choice([rng.uniform(-180, 180), 180, -180, 0, 179.999])
        metres = rng.choice([10 ** rng.uniform(-2, 7.3), rng.uniform(9e6, 2.01e7), 0])
        lons, lats, _ = np.hstack([earth.fwd(*np.broadcast_arrays(lon, lat, bearings, metres)) for earth in EARTHS])
        keys = column(con, f"{curve}_encode_latlon(lat, lon)", lat=lats, lon=lons)
        budget = rng.choice([1, 8, 64, 1000])
        assert is_covered(con, f"{curve}_ranges_radius(?, ?, ?, 32, ?)", [lat, lon, metres, budget], keys).all()


def test_circles_find_the_cities_and_few_others(con):
    lats, lons, keys = cities(con, "hilbert")
    # Paris, Fiji across 180 degrees, and Svalbard over the pole.
    for lat, lon, metres in [(48.85, 2.35, 50e3), (-17, 179.9, 900e3), (78.2, 15.6, 3500e3)]:
        wanted = EARTHS[0].inv(np.full_like(lons, lon), np.full_like(lats, lat), lons, lats)[2] <= metres
        fetched = is_covered(con, "hilbert_ranges_radius(?, ?, ?)", [lat, lon, metres], keys)
        assert fetched[wanted].all() and 0 < fetched.sum() < 1.25 * wanted.sum()


def test_shorelines_find_their_cities_and_their_own_edges(con, shorelines):
    lats, lons, keys = cities(con, "hilbert")
    call = "hilbert_ranges_latlon(st_geomfromwkb(?), max_ranges := ?, margin := ?)"
    rng, totals = np.random.default_rng(6), np.zeros(2)
    for land in shorelines[np.argsort(-shapely.get_num_coordinates(shorelines))[:40:2]]:
        shapely.prepare(land)
        wanted, ring = shapely.intersects_xy(land, lons, lats), shapely.get_coordinates(land)
        on_edges = np.vstack([ring, ring[:-1] + rng.random((len(ring) - 1, 1)) * np.diff(ring, axis=0)])
        for budget, margin in [(4, 0), (64, 0), (3000, 0), (64, 0.3)]:
            angles = rng.uniform(0, 7, len(on_edges))
            x, y = (on_edges + margin * np.c_[np.cos(angles), np.sin(angles)]).T
            x = np.where(abs(x) > 180, x - np.sign(x) * 360, x)
            near = column(con, "hilbert_encode_latlon(lat, lon)", lat=y.clip(-90, 90), lon=x)
            assert is_covered(con, call, [land.wkb, budget, margin], np.r_[near, keys[wanted]]).all()
        totals += wanted.sum(), is_covered(con, call, [land.wkb, 64, 0], keys).sum()
    assert totals[1] < 1.3 * totals[0]


@pytest.mark.parametrize("curve", CURVES)
def test_a_fine_grid_is_covered_nearly_as_tightly_as_brute_force_can(con, curve):
    """The cells of the grid are finer than the search's resolution."""
    x, y = np.indices((1024, 1024)).reshape(2, -1)
    keys = column(con, f"{curve}_encode_bounded((x, y), [0, 0], [1024, 1024], 10)", x=x, y=y).astype(int)
    for wkt, _ in SMALL_GEOMETRIES[:2]:
        polygon = shapely.transform(shapely.from_wkt(wkt), lambda vertices: vertices * 32)
        shapely.prepare(polygon)
        members = np.sort(keys[shapely.intersects_xy(polygon, x + 0.5, y + 0.5)])
        gaps = -np.sort(1 - np.diff(members))
        for budget in (2, 8, 32):
            least_waste = gaps[budget - 1 :].sum()
            query = f"SELECT sum(hi - lo + 1) FROM {curve}_ranges_bounded(st_geomfromwkb(?), ?, 10, {budget})"
            [(size,)] = con.execute(query, [polygon.wkb, dict(zip(WORLD, [0, 0, 1024, 1024], strict=True))]).fetchall()
            assert least_waste <= size - len(members) <= 1.08 * least_waste


def reference_shape_key(curve, low, high):
    """docs/keys.md, step by step. `low` and `high` are the corners' cells."""
    centre = [(a + b) // 2 for a, b in zip(low, high, strict=True)]
    for level in reversed(range(27)):
        side = 2 ** (32 - level)
        middle = [c // side * side + side // 2 for c in centre]
        reach = max(max(m - a, b + 1 - m) for m, a, b in zip(middle, low, high, strict=True))
        if reach <= side:
            break
    node = 0
    for depth in range(1, level + 1):
        digit = reference_key(curve, [c >> (32 - depth) for c in centre], depth) % 4
        node += 1 + digit * (4 ** (27 - depth) - 1) // 3
    return 64 * node + -(-64 * reach // side) - 1


@pytest.mark.parametrize("curve", CURVES)
def test_shape_keys_follow_their_definition(con, curve):
    rng, top = random.Random(7), 2**32 - 1

    def side(scale):
        near = [rng.getrandbits(32) >> shift << shift for shift in (0, scale)]
        low = rng.choice([*near, 0, top]) + rng.randint(-2, 2)
        return low, low + max(0, rng.choice([0, 2**scale + rng.randint(-2, 2), rng.randint(0, 2**scale)]))

    boxes = [(*side(scale), *side(rng.randint(0, scale))) for scale in range(33) for _ in range(15)]
    boxes += [(ymin, ymax, xmin, xmax) for xmin, xmax, ymin, ymax in boxes]
    xmin, xmax, ymin, ymax = zip(*boxes, strict=True)
    extent = f"{{xmin: 0, ymin: 0, xmax: {top + 1}, ymax: {top + 1}}}"
    call = f"{curve}_encode_shape(struct_pack(xmin, ymin, xmax, ymax), {extent})"
    cells = np.clip(boxes, 0, top).tolist()
    expected = [reference_shape_key(curve, box[::2], box[1::2]) for box in cells]
    assert column(con, call, xmin=xmin, ymin=ymin, xmax=xmax, ymax=ymax).tolist() == expected


@pytest.mark.parametrize("curve", CURVES)
def test_shape_covers_find_every_shape_whose_box_meets_the_area(con, curve, shorelines):
    geometries = np.r_[shorelines, shapes.rivers()]
    boxes = shapely.STRtree(shapely.envelope(geometries))
    corners = shapely.get_coordinates(geometries)[::9001]
    # Most shapes reach outside the second extent, and so do most areas.
    for extent in (WORLD, {"xmin": 0, "ymin": 40, "xmax": 30, "ymax": 62}):
        call = f"{curve}_encode_shape(st_geomfromwkb(wkb), {extent})"
        keys, totals = column(con, call, wkb=shapely.to_wkb(geometries)), np.zeros(2)
        for (x, y), budget in zip(corners.tolist(), itertools.cycle([64, 64, 5, 500])):
            box = dict(zip(WORLD, (x, y, x + 0.5, y + 0.5), strict=True))
            line = shapely.LineString([(x, y), (x - 4, y + 3)])
            for sql, value, area, margin in [
                ("?", box, shapely.box(*box.values()), 0),
                ("st_geomfromwkb(?)", line.wkb, line, 0.2),
                ("st_geomfromwkb(?)", line.buffer(1).wkb, line.buffer(1), 0),
            ]:
                wanted = boxes.query(area, "dwithin", distance=margin)
                call = f"{curve}_ranges_shape({sql}, ?, ?, ?)"
                fetched = is_covered(con, call, [value, extent, budget, margin], keys)
                assert fetched[wanted].all()
                if budget == 64 and value is box:
                    totals += len(wanted), fetched.sum()
        assert extent != WORLD or totals[1] < 2 * totals[0]
