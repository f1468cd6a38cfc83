"""The docs' SQL for other tools' keys, against the tool itself."""

import random
import struct

import geopandas
import pytest
import shapely
from hilbertcurve.hilbertcurve import HilbertCurve

from test_docs import blocks, run_sql
from tools.versions import ROOT


@pytest.mark.parametrize("bounds", [(-3.5, 1.25, 8, 9), (2, 0, 2, 10)])
def test_the_recipe_gives_the_keys_of_geopandas(con, bounds):
    run_sql(con, next(code for _, code in blocks(ROOT / "docs" / "migrating.md") if "spatial_key" in code))
    rng = random.Random(1)
    shapes = [
        shapely.MultiPoint([(rng.uniform(-5, 12), rng.uniform(-5, 12)) for _ in range(1 + i % 3)]) for i in range(500)
    ]
    box = dict(zip(["xmin", "ymin", "xmax", "ymax"], bounds, strict=True))
    query = "SELECT spatial_key(st_geomfromwkb(wkb), $2) FROM unnest($1) t(wkb)"
    keys = [key for (key,) in con.execute(query, [[shape.wkb for shape in shapes], box]).fetchall()]
    assert keys == list(geopandas.GeoSeries(shapes).hilbert_distance(total_bounds=bounds))


@pytest.mark.parametrize(
    ("macro", "stored", "unsigned", "points"),
    [
        ("old_tinyints", "3b", "3B", [(1, 2, 3), (-128, -1, 127), (0, -77, 5)]),
        ("old_doubles", "2d", "2Q", [(52.52, -13.405), (-5e-324, float("inf")), (0.0, -1e300)]),
    ],
)
def test_the_recipe_decodes_keys_of_raw_bits(con, macro, stored, unsigned, points):
    run_sql(con, next(code for _, code in blocks(ROOT / "docs" / "migrating.md") if macro in code))
    for point in points:
        cells = struct.unpack(unsigned, struct.pack(stored, *point))
        key = HilbertCurve(8 * struct.calcsize(unsigned[1]), len(cells)).distance_from_point(cells)
        assert con.sql(f"SELECT {macro}('{key}'::UHUGEINT)").fetchall() == [(point,)]
