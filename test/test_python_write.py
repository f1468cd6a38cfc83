"""The Python package's `write`, on a connection that has the extension from the build."""

import duckdb
import geopandas
import pandas
import pyarrow
import pyarrow.parquet
import pytest
import shapely

import duckdb_lindel

ROWS = {"it's": [3, 1, 2], "part": ["x", "y", "x"]}


@pytest.mark.parametrize(
    "source",
    [
        lambda con: pandas.DataFrame(ROWS),
        lambda con: pyarrow.table(ROWS),
        lambda con: pyarrow.table(ROWS).to_reader(),
        lambda con: con.from_df(pandas.DataFrame(ROWS)).filter("true"),
        lambda con: pytest.importorskip("polars").LazyFrame(ROWS),
    ],
    ids=["pandas", "arrow", "stream", "relation", "polars"],
)
def test_it_takes_a_frame_and_leaves_no_name_behind(con, tmp_path, source):
    target = tmp_path / "it's.parquet"
    written = duckdb_lindel.write(con, source(con), target, ["it's"])
    assert written == duckdb_lindel.Written(files=1, rows=3, bytes=target.stat().st_size)
    assert pyarrow.parquet.read_table(target).to_pydict() == {"it's": [1, 2, 3], "part": ["y", "x", "x"]}
    with pytest.raises(duckdb.Error, match="exists"):
        duckdb_lindel.write(con, source(con), target, ["it's"])
    assert con.execute("SHOW ALL TABLES").fetchall() == []


def test_every_argument_reaches_the_pragma(con, tmp_path):
    duckdb_lindel.write(con, pandas.DataFrame(ROWS), tmp_path / "a.parquet", {"it's": 2.5, "part": 1})
    written = duckdb_lindel.write(
        con,
        [tmp_path / "a.parquet"] * 2,
        tmp_path / "out",
        filters=['SELECT * FROM anything WHERE "it\'s" = 1'],
        partition_by="part",
        row_group_size=4096,
        file_size="1MB",
        options={"compression": "snappy", "kv_metadata": {"key": b"\0"}},
        overwrite=True,
    )
    assert written[:2] == (2, 6)
    metadata = pyarrow.parquet.read_metadata(next((tmp_path / "out" / "part=x").iterdir()))
    assert (metadata.row_group(0).column(0).compression, metadata.metadata[b"key"]) == ("SNAPPY", b"\0")
    assert duckdb_lindel.write(con, tmp_path / "a.parquet", tmp_path / "out", append=True).rows == 3


def test_a_frame_takes_queries_on_any_table_as_filters(con, tmp_path):
    filters = ["SELECT * FROM sales WHERE part = 'x'"]
    assert duckdb_lindel.write(con, pandas.DataFrame(ROWS), tmp_path / "out.parquet", filters=filters).rows == 3


def test_a_failure_inside_a_transaction_is_the_pragmas_own(con, tmp_path):
    con.begin()
    with pytest.raises(duckdb.Error, match='no column "nope"'):
        duckdb_lindel.write(con, pandas.DataFrame(ROWS), tmp_path / "out.parquet", "nope")


@pytest.mark.parametrize("crs", ["EPSG:3857", None])
def test_a_geopandas_frame_keeps_its_crs_and_its_active_geometry(con, tmp_path, crs):
    points = geopandas.GeoSeries([shapely.Point(1, 2), shapely.Point(8, 9)], crs=crs)
    frame = geopandas.GeoDataFrame({"other": points.translate(50), "shape": points}, geometry="shape")
    duckdb_lindel.write(con, frame, tmp_path / "out.parquet", "shape")
    back = geopandas.read_parquet(tmp_path / "out.parquet", bbox=(0, 0, 5, 5))
    assert (back.crs, list(back.geometry)) == (frame.crs, [shapely.Point(1, 2)])


@pytest.mark.parametrize(
    ("index", "names"),
    [
        (lambda frame: frame.set_index("key"), ["key", "x"]),
        (lambda frame: frame.set_index("key", drop=False), ["key", "x"]),
        (lambda frame: frame.set_index(["key", "x"]), ["key", "x"]),
        (lambda frame: frame.set_index("key").rename_axis(None), ["index", "x"]),
        (lambda frame: frame.sort_values("x"), ["key", "x"]),
    ],
)
def test_an_index_that_holds_data_is_written(con, tmp_path, index, names):
    frame = index(con.sql("FROM (VALUES ('a', 3), ('b', 1)) v(key, x)").df())
    duckdb_lindel.write(con, frame, tmp_path / "out.parquet", "x")
    back = con.read_parquet(str(tmp_path / "out.parquet"))
    assert (back.columns, sorted(back.fetchall())) == (names, [("a", 3), ("b", 1)])
