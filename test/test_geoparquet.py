"""lindel_write keeps what a GeoParquet file says of its geometries, and GeoPandas can filter the result by box."""

import json

import duckdb
import geopandas
import numpy as np
import pyarrow.parquet
import pytest
import shapely

from tools.scans import row_groups_read

ROWS = 9000
WINDOW = (10, 10, 30, 25)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def frame(crs="EPSG:3857", shape=shapely.points):
    """So many geometries are missing or empty that they fill a row group."""
    shapes = shape(np.random.default_rng(0).uniform(0, 80, (ROWS, 2)))
    shapes[0::4] = None
    shapes[1::8] = type(shapes[2])()
    return geopandas.GeoDataFrame({"id": range(ROWS), "part": np.arange(ROWS) % 3}, geometry=shapes, crs=crs)


def squares(corners):
    return shapely.box(*corners.T, *(corners + 2).T)


def write(con, source="in.parquet", target="out.parquet", arguments="columns = ['geometry']"):
    con.execute(f"PRAGMA lindel_write('{source}', '{target}', row_group_size = 2048, {arguments})")


def declared(path="out.parquet"):
    metadata = pyarrow.parquet.read_metadata(path).metadata
    return json.loads(metadata[b"geo"])


def rewrite_declaration(change):
    table, geo = pyarrow.parquet.read_table("in.parquet"), declared("in.parquet")
    change(geo)
    pyarrow.parquet.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), "in.parquet")


def assert_window_finds_its_rows(rows, path="out.parquet"):
    expected = rows.id[shapely.intersects(shapely.envelope(rows.geometry.array), shapely.box(*WINDOW))]
    assert len(expected) > 100
    assert sorted(geopandas.read_parquet(path, bbox=WINDOW).id) == sorted(expected)


@pytest.mark.parametrize("crs", ["EPSG:3857", "EPSG:4326", "OGC:CRS84", "+proj=laea +lat_0=3 +lon_0=7", None])
@pytest.mark.parametrize("has_covering", [False, True])
def test_geometries_and_crs_come_back(con, crs, has_covering):
    rows = frame(crs, squares)
    rows.to_parquet("in.parquet", write_covering_bbox=has_covering)
    write(con)
    back = geopandas.read_parquet("out.parquet").sort_values("id")
    assert back.crs == rows.crs
    assert list(back.geometry.to_wkb()) == list(rows.geometry.to_wkb())
    assert pyarrow.parquet.read_schema("out.parquet").names == ["id", "part", "geometry", "bbox"]
    assert declared()["columns"]["geometry"]["bbox"] == list(rows.total_bounds)
    assert_window_finds_its_rows(rows)


@pytest.mark.parametrize("shape", [shapely.points, squares])
def test_geoarrow_keeps_its_encoding(con, shape):
    rows = frame(shape=shape)
    rows.to_parquet("in.parquet", geometry_encoding="geoarrow")
    write(con, arguments=f"columns = ['{'geometry' if shape is shapely.points else 'id'}']")
    # Only a file that is clustered by its geometry gains a column.
    assert ("bbox" in pyarrow.parquet.read_schema("out.parquet").names) == (shape is shapely.points)
    assert declared()["columns"]["geometry"]["encoding"] == declared("in.parquet")["columns"]["geometry"]["encoding"]
    back = geopandas.read_parquet("out.parquet").sort_values("id")
    assert list(back.geometry.to_wkb()) == list(rows.geometry.to_wkb())
    if shape is shapely.points:
        assert_window_finds_its_rows(rows)


def test_the_primary_column_stays_and_a_taken_name_is_left_alone(con):
    rows = frame().assign(bbox="mine")
    rows.insert(0, "other", rows.geometry.translate(500).set_crs(None, allow_override=True))
    rows.to_parquet("in.parquet")
    write(con)
    back = geopandas.read_parquet("out.parquet")
    assert (back.active_geometry_name, back.other.crs, set(back.bbox)) == ("geometry", None, {"mine"})
    assert_window_finds_its_rows(rows)


@pytest.mark.parametrize(("shape", "has_covering"), [(shapely.points, True), (squares, False)])
def test_spherical_edges_stay_and_get_no_planar_boxes(con, shape, has_covering):
    frame("OGC:CRS84", shape).to_parquet("in.parquet")
    rewrite_declaration(lambda geo: geo["columns"]["geometry"].update(edges="spherical", epoch=2021.5))
    write(con)
    column = declared()["columns"]["geometry"]
    assert (column["edges"], column["epoch"], "covering" in column) == ("spherical", 2021.5, has_covering)
    assert con.execute("SELECT count(geo_bbox.xmin) FROM parquet_metadata('out.parquet')").fetchall() == [(0,)]


def test_each_file_of_a_partitioned_folder_is_geoparquet(con, tmp_path):
    rows = frame()
    rows.to_parquet("in.parquet")
    write(con, target="out", arguments="columns = ['geometry'], partition_by = ['part']")
    for part in range(3):
        [path] = (tmp_path / "out" / f"part={part}").iterdir()
        assert declared(path)["columns"]["geometry"]["bbox"] == list(rows[rows.part == part].total_bounds)
    assert_window_finds_its_rows(rows, "out")


@pytest.mark.parametrize("target", ["out.parquet", "out"])
def test_an_append_gets_boxes_and_needs_the_same_crs(con, target):
    rows = frame()
    rows[:5000].to_parquet("in.parquet")
    write(con, target=target)
    rows[5000:].to_parquet("in.parquet")
    write(con, target=target, arguments="append = true")
    frame("EPSG:4326").to_parquet("in.parquet")
    with pytest.raises(duckdb.Error, match="differ in the CRS"):
        write(con, target=target, arguments="append = true")
    con.execute("CREATE TABLE degrees AS FROM 'in.parquet'")
    with pytest.raises(duckdb.Error, match=r"CRS|coordinate"):
        write(con, "degrees", target, "append = true")
    assert_window_finds_its_rows(rows, target)
    assert pyarrow.parquet.read_table(target).column_names == ["id", "part", "geometry", "bbox"]


@pytest.mark.parametrize("crs", ["EPSG:3857", "OGC:CRS84", None])
def test_a_table_hands_on_the_crs_of_its_type(con, crs):
    rows = frame(crs)
    rows.to_parquet("in.parquet", write_covering_bbox=True)
    con.execute("CREATE TABLE places AS FROM 'in.parquet'")
    write(con, "places")
    assert geopandas.read_parquet("out.parquet").crs == rows.crs
    assert pyarrow.parquet.read_schema("out.parquet").names == ["id", "part", "geometry", "bbox"]
    assert_window_finds_its_rows(rows)


def test_duckdb_skips_row_groups_by_the_geometry(con):
    """It skips no pages by one, so the groups are small."""
    con.execute(
        "CREATE TABLE grid AS SELECT format('POINT ({} {})', x, y)::GEOMETRY AS geom "
        "FROM range(256) a(x), range(256) b(y)"
    )
    con.execute("PRAGMA lindel_write('grid', 'out.parquet', columns = ['geom'])")
    assert row_groups_read(con, "FROM 'out.parquet' WHERE geom && 'POINT (5 5)'::GEOMETRY") == (1, 4)


def test_a_table_with_stale_boxes_is_refused(con):
    frame().to_parquet("in.parquet", write_covering_bbox=True)
    con.execute("CREATE TABLE places AS FROM 'in.parquet'; UPDATE places SET geometry = 'POINT (99 1)' WHERE id = 2")
    with pytest.raises(duckdb.Error, match='a box in "bbox" does not hold its geometry'):
        write(con, "places")


def test_sedonadb_reads_the_crs_and_filters(con):
    sedona = pytest.importorskip("sedonadb").connect()
    rows = frame()
    rows.to_parquet("in.parquet")
    write(con)
    sedona.read_parquet("out.parquet").to_view("places")
    window = f"ST_GeomFromText('{shapely.box(*WINDOW)}', 'EPSG:3857')"
    # It refuses to compare geometries of two systems.
    found = pyarrow.table(sedona.sql(f"SELECT id FROM places WHERE ST_Intersects(geometry, {window})"))
    assert sorted(found["id"].to_pylist()) == sorted(rows.id[rows.intersects(shapely.box(*WINDOW))])


def test_a_table_does_not_take_the_crs_of_a_folder_with_its_name(con):
    frame("EPSG:3857").to_parquet("in.parquet")
    write(con, target="places")
    write(con, "places", "places", "overwrite = true")
    assert geopandas.read_parquet("places").crs == "EPSG:3857"
    frame(None).to_parquet("in.parquet")
    con.execute("CREATE TABLE places AS FROM 'in.parquet'")
    write(con, "places", "places", "overwrite = true")
    assert geopandas.read_parquet("places").crs is None


@pytest.mark.parametrize(("name", "crs"), [("OGC:CRS83", "OGC:CRS83"), ("OURS:1", None)])
@pytest.mark.parametrize("partitions", ["[]", "['part']"])
def test_a_crs_that_is_only_named_is_looked_up(con, name, crs, partitions):
    con.execute(f"CREATE VIEW named AS SELECT 1 AS part, st_setcrs('POINT (1 2)'::GEOMETRY, '{name}') AS geom")
    write(con, "named", "out", f"columns = ['geom'], partition_by = {partitions}")
    back = geopandas.read_parquet("out", bbox=(0, 0, 5, 5))
    assert (back.crs, len(back)) == (crs, 1)


@pytest.mark.parametrize("name", ["OGC:CRS83", "OURS:1"])
def test_a_crs_in_parquets_own_type_outlives_rewrites(con, name):
    rows = f"SELECT st_setcrs('POINT (1 2)'::GEOMETRY, '{name}') AS geometry"
    con.execute(f"COPY ({rows}) TO 'in.parquet' (GEOPARQUET_VERSION 'NONE')")
    write(con)
    write(con, "out.parquet", arguments="overwrite = true")
    types = "SELECT logical_type FROM parquet_schema(?) WHERE name = 'geometry'"
    assert con.execute(types, ["out.parquet"]).fetchall() == con.execute(types, ["in.parquet"]).fetchall()
    assert geopandas.read_parquet("out.parquet").crs == (None if name == "OURS:1" else name)
