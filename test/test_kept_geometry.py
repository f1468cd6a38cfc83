"""After a merge or an append, what a footer says of its geometries is true, and means what it meant."""

import json

import duckdb
import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely

from duckdb_lindel import optimize, write
from folders import contents, files, only_file, put

POINT = shapely.Point(1, 2)
LINE = shapely.LineString([(10, 10), (20, 30)])
SIDES = ["xmin", "ymin", "xmax", "ymax"]


class Wkb(pa.ExtensionType):
    """PyArrow writes this as Parquet's own GEOMETRY or GEOGRAPHY."""

    def __init__(self, **metadata):
        self.metadata = metadata
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return json.dumps(self.metadata).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, _, serialized):
        return cls(**json.loads(serialized))


def geo(path):
    return json.loads(pq.read_metadata(path).metadata[b"geo"])


def geo_key(version="1.1.0", **columns):
    columns = {name: {"encoding": "WKB", "geometry_types": []} | column for name, column in columns.items()}
    return {"geo": json.dumps({"version": version, "primary_column": next(iter(columns)), "columns": columns})}


def covering(name):
    return {"covering": {"bbox": {side: [name, side] for side in SIDES}}}


def box(shape):
    return dict(zip(SIDES, shape.bounds, strict=True))


def rows_of(con, x, **shapes):
    columns = ", ".join(f"'{shape.wkt}'::GEOMETRY AS {name}" for name, shape in shapes.items())
    return con.sql(f"SELECT {x} AS x, {columns}")


@pytest.mark.parametrize(
    "metadata", [{"edges": "spherical"}, {"crs": "projjson:my_crs"}, {"crs": "srid:2056"}], ids=str
)
def test_parquet_s_own_types_stay_at_any_depth(con, tmp_path, metadata):
    shapes, crs = Wkb(**metadata).wrap_array(pa.array([POINT.wkb])), pyproj.CRS(2056).to_json()
    for x in (1, 2):
        columns = {"x": [x], "g": shapes, "s": pa.StructArray.from_arrays([shapes], ["g"])}
        put(tmp_path / f"{x}.parquet", columns, {"my_crs": crs})
    before = pq.read_metadata(tmp_path / "1.parquet").schema
    assert str(before.column(2).logical_type).startswith("Geo")
    optimize(con, tmp_path, "x")
    new = only_file(tmp_path)
    assert new.schema.equals(before) and new.metadata.metadata[b"my_crs"] == crs.encode()


def test_both_copies_of_the_key_describe_the_new_file_in_the_old_version(con, tmp_path):
    for x, shape in enumerate([POINT, LINE]):
        frame = geopandas.GeoDataFrame({"x": [x]}, geometry=[shape], crs=3857)
        frame.to_parquet(tmp_path / f"{x}.parquet", schema_version="1.0.0")
    optimize(con, tmp_path, "x")
    [new] = files(tmp_path)
    assert json.loads(pq.read_schema(new).metadata[b"geo"]) == geo(new) and geo(new)["version"] == "1.0.0"
    column = geo(new)["columns"]["geometry"]
    assert (column["bbox"], sorted(column["geometry_types"])) == ([1, 2, 20, 30], ["LineString", "Point"])
    assert pq.read_schema(new).names == ["x", "geometry"]


def test_an_append_with_a_stale_box_is_refused(con, tmp_path):
    target = tmp_path / "a.parquet"
    put(target, {"x": [1], "g": [POINT.wkb], "bbox": [box(POINT)]}, geo_key(g=covering("bbox")))
    before = contents(tmp_path)
    with pytest.raises(duckdb.Error, match="does not hold its geometry"):
        write(con, rows_of(con, 2, g=LINE).select(f"*, {box(POINT)} AS bbox"), target, "x", append=True)
    assert contents(tmp_path) == before


def test_an_append_fills_the_covering_of_a_second_geometry(con, tmp_path):
    target = tmp_path / "a.parquet"
    put(target, {"x": [1], "g": [POINT.wkb], "h": [POINT.wkb], "hb": [box(POINT)]}, geo_key(g={}, h=covering("hb")))
    write(con, rows_of(con, 2, g=POINT, h=LINE), target, "x", append=True)
    assert pq.read_table(target)["hb"].to_pylist() == [box(POINT), box(LINE)]


def test_a_line_after_spherical_points_changes_the_types(con, tmp_path):
    target = tmp_path / "a.parquet"
    put(target, {"x": [1], "g": [POINT.wkb]}, geo_key(g={"edges": "spherical", "geometry_types": ["Point"]}))
    write(con, rows_of(con, 2, g=LINE), target, "x", append=True)
    column = geo(target)["columns"]["g"]
    assert (column["edges"], sorted(column["geometry_types"])) == ("spherical", ["LineString", "Point"])
    assert "covering" not in column


def test_a_clockwise_ring_ends_the_claim_of_an_orientation(con, tmp_path):
    target = tmp_path / "a.parquet"
    put(target, {"x": [1], "g": [shapely.box(0, 0, 1, 1).wkb]}, geo_key(g={"orientation": "counterclockwise"}))
    write(con, rows_of(con, 2, g=shapely.box(0, 0, 1, 1, ccw=False)), target, "x", append=True)
    assert "orientation" not in geo(target)["columns"]["g"]


def test_a_box_that_was_rounded_inwards_is_widened(con, tmp_path):
    sides = "{xmin: 170::FLOAT, ymin: 47::FLOAT, xmax: 170::FLOAT, ymax: 47::FLOAT}"
    write(con, rows_of(con, 1, g=shapely.Point(170.000007, 47)).select(f"*, {sides} AS bbox"), tmp_path, "g")
    [new] = files(tmp_path)
    [found] = pq.read_table(new)[geo(new)["columns"]["g"]["covering"]["bbox"]["xmax"][0]].to_pylist()
    assert found["xmin"] <= 170.000007 <= found["xmax"]


def test_one_crs_may_have_two_names(con, tmp_path):
    target = tmp_path / "a.parquet"
    for x, crs in enumerate(["OGC:CRS84", "EPSG:4326"]):
        write(con, geopandas.GeoDataFrame({"x": [x]}, geometry=[POINT], crs=crs), target, "geometry", append=True)
    found = geopandas.read_parquet(target)
    assert (found.crs, sorted(found["x"])) == ("OGC:CRS84", [0, 1])
