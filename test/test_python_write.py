"""The Python package's `write`, on a connection that has the extension from the build."""

import sys
import tempfile

import duckdb
import geopandas
import pandas
import polars
import pyarrow
import pyarrow.dataset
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
        lambda con: polars.LazyFrame(ROWS),
        lambda con: pyarrow.dataset.dataset(pyarrow.table(ROWS)),
        lambda con: pyarrow.dataset.dataset(pyarrow.table(ROWS)).scanner(),
        lambda con: pyarrow.record_batch(ROWS),
        lambda con: con.from_df(pandas.DataFrame(ROWS)).to_arrow_reader(1),
    ],
    ids=["pandas", "arrow", "stream", "relation", "polars", "data set", "scanner", "batch", "own stream"],
)
def test_it_takes_a_frame_and_leaves_nothing_behind(con, tmp_path, source, monkeypatch):
    scratch = tmp_path / "no=partition"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    target = tmp_path / "it's.parquet"
    written = duckdb_lindel.write(con, source(con), target, ["it's"])
    assert written == duckdb_lindel.Written(files=1, rows=3, bytes=target.stat().st_size)
    assert pyarrow.parquet.read_table(target).to_pydict() == {"it's": [1, 2, 3], "part": ["y", "x", "x"]}
    with pytest.raises(duckdb.Error, match="exists"):
        duckdb_lindel.write(con, source(con), target, ["it's"])
    assert con.execute("SHOW ALL TABLES").fetchall() == list(scratch.iterdir()) == []


def nanoseconds():
    return pandas.DataFrame(
        {
            "x": [1, 2],
            "at": pandas.to_datetime([1, 1_000_500], utc=True).tz_convert("Asia/Tokyo"),
            "took": pandas.to_timedelta([1_000_500, None]),
        }
    )


@pytest.mark.parametrize("has_access", [True, False])
def test_a_pandas_frame_keeps_its_types(con, tmp_path, has_access):
    frame = nanoseconds().assign(
        size=pandas.Categorical(["small", "large"], ["small", "unused", "large"], ordered=True),
        count=pandas.array([1, None], "Int8"),
    )
    con.execute(f"SET temp_directory = '{tmp_path}/spill'; SET allowed_directories = ['{tmp_path}/out']")
    if not has_access:
        con.execute("SET enable_external_access = false")
    duckdb_lindel.write(con, frame, tmp_path / "out", "x")
    pandas.testing.assert_frame_equal(pandas.read_parquet(tmp_path / "out"), frame)


def test_an_arrow_table_keeps_its_types(con, tmp_path):
    required = pyarrow.field("x", pyarrow.uint8(), False, {"unit": "m"})
    schema = pyarrow.schema([required, ("t", pyarrow.time64("ns")), ("T", pyarrow.binary(2))])
    table = pyarrow.table([[1], [1], [b"ab"]], schema)
    duckdb_lindel.write(con, table, tmp_path / "out.parquet", "x")
    back = pyarrow.parquet.read_table(tmp_path / "out.parquet")
    assert back == table and back.field("x").metadata == required.metadata


def test_a_polars_frame_keeps_its_types_without_pyarrow(con, tmp_path, monkeypatch):
    types = {"x": polars.Int8, "e": polars.Enum(["b", "a"]), "d": polars.Duration("ns"), "h": polars.Float16}
    frame = polars.DataFrame({"x": [1], "e": ["a"], "d": [1_000_500], "h": [0.5]}, types)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    duckdb_lindel.write(con, frame, tmp_path / "out.parquet", "x")
    back = polars.read_parquet(tmp_path / "out.parquet")
    assert back.schema == frame.schema and back.equals(frame)


def test_without_pyarrow_a_pandas_frame_is_written_unless_it_would_be_rounded(con, tmp_path, monkeypatch):
    monkeypatch.setattr("duckdb_lindel._frames.find_spec", lambda _: None)
    assert duckdb_lindel.write(con, pandas.DataFrame(ROWS), tmp_path / "a.parquet", "part").rows == 3
    for name in ("at", "took"):
        with pytest.raises(ValueError, match=f'round the nanoseconds of "{name}"'):
            duckdb_lindel.write(con, nanoseconds()[["x", name]], tmp_path / "b.parquet", "x")


def test_what_arrow_cannot_store_is_read_by_duckdb(con, tmp_path):
    duckdb_lindel.write(con, pandas.DataFrame({"x": [1, 2], "mixed": [1, "a"]}), tmp_path / "a.parquet", "x")
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet")["mixed"].to_pylist() == ["1", "a"]
    stream = pyarrow.table({"x": [1], "span": [pyarrow.MonthDayNano([1, 2, 0])]}).to_reader()
    duckdb_lindel.write(con, stream, tmp_path / "b.parquet", "x")
    assert con.sql(f"SELECT span::VARCHAR FROM '{tmp_path}/b.parquet'").fetchall() == [("1 month 2 days",)]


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


def test_a_column_of_geoarrow_is_a_geometry(con, tmp_path):
    table = con.sql("SELECT 'POINT (1 2)'::GEOMETRY('OGC:CRS84') AS shape").to_arrow_table()
    duckdb_lindel.write(con, table, tmp_path / "out.parquet", "shape")
    back = geopandas.read_parquet(tmp_path / "out.parquet", bbox=(0, 0, 5, 5))
    assert (back.crs, list(back.geometry)) == ("OGC:CRS84", [shapely.Point(1, 2)])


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
