"""Boxes, extents and keys of real lines and polygons, against Shapely."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from hilbertcurve.hilbertcurve import HilbertCurve

from conftest import BUILD
from tools import shapes
from tools.extension import connect


def collections():
    """Nested collections of rivers and counties, with Z and an empty member."""
    pairs = zip(shapely.force_3d(shapes.rivers(), 500), shapely.force_3d(shapes.counties()[::4], -500), strict=False)
    empty = shapely.from_wkt("POINT Z EMPTY")
    return [shapely.GeometryCollection([line, shapely.GeometryCollection([empty, area])]) for line, area in pairs]


@pytest.fixture(scope="module", params=[shapes.counties, shapes.rivers, collections])
def geometries(request):
    return request.param()


@pytest.fixture
def bounds(con, geometries):
    con.from_arrow(pa.table({"wkb": shapely.to_wkb(geometries)})).select("st_geomfromwkb(wkb) AS geom").create("shapes")
    return shapely.bounds(geometries)


def boxes(con, query):
    return [[box[name] for name in ("xmin", "ymin", "xmax", "ymax")] for (box,) in con.execute(query).fetchall()]


def test_boxes_and_extents(con, geometries, bounds):
    assert boxes(con, "SELECT lindel_bbox(geom) FROM shapes") == bounds.tolist()
    assert boxes(con, "SELECT lindel_extent(geom) FROM shapes") == [shapely.total_bounds(geometries).tolist()]
    grouped = boxes(con, "SELECT lindel_extent(geom) FROM shapes GROUP BY rowid % 50 ORDER BY rowid % 50")
    assert grouped == [shapely.total_bounds(geometries[group::50]).tolist() for group in range(50)]


def test_keys_are_those_of_the_centres(con, bounds):
    low, high = bounds[:, :2].min(axis=0), bounds[:, 2:].max(axis=0)
    centres = (bounds[:, :2] + bounds[:, 2:]) / 2
    cells = np.minimum((centres - low) / (high - low) * 2**16, 2**16 - 1).astype(int).tolist()
    keys = "SELECT {}_encode_bounded(geom, (SELECT lindel_extent(geom) FROM shapes), 16) FROM shapes"
    hilbert, morton = ([key for (key,) in con.execute(keys.format(c)).fetchall()] for c in ("hilbert", "morton"))
    assert hilbert == HilbertCurve(16, 2).distances_from_points(cells)
    assert morton == [int(f"{x:b}", 4) * 2 + int(f"{y:b}", 4) for x, y in cells]


def test_a_sort_that_spills_keeps_every_row_in_order(tmp_path):
    """The guide's pattern and settings, on more geometry than fits."""
    rivers, spill, copies = shapely.to_wkb(shapes.rivers()), tmp_path / "spill", 30
    pq.write_table(pa.table({"wkb": rivers}), tmp_path / "rivers.parquet")
    key = "hilbert_encode_bounded(geom, (SELECT lindel_extent(geom) FROM rivers))"
    with connect(BUILD, memory_limit="100MB", temp_directory=str(spill), threads=2) as con:
        con.execute(f"""
            SET preserve_insertion_order = false;
            CREATE VIEW rivers AS SELECT st_geomfromwkb(wkb) AS geom FROM '{tmp_path}/rivers.parquet', range({copies});
            COPY (SELECT *, lindel_bbox(geom) AS bbox FROM rivers ORDER BY {key})
            TO '{tmp_path}/sorted.parquet' (GEOPARQUET_VERSION 'V2', ROW_GROUP_SIZE 16384)
        """)
        assert spill.exists()
        keys = con.execute(f"SELECT {key} FROM '{tmp_path}/sorted.parquet' ORDER BY file_row_number").fetchall()
    assert len(keys) == len(rivers) * copies and keys == sorted(keys)
