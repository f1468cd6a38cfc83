"""Values, types and names that a rewrite has to keep, though DuckDB would not."""

import json
from datetime import datetime

import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from duckdb_lindel import optimize, write
from folders import files, only_file, put, stored

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"


@pytest.fixture(params=["optimize", "overwrite"])
def rewrite(request, con, tmp_path):
    """Rewrites the files in `tmp_path` as one, clustered by `x`."""

    def run():
        if request.param == "optimize":
            assert optimize(con, tmp_path, "x", rewrite_all=True).skipped == []
        else:
            write(con, tmp_path, tmp_path, "x", overwrite=True)
        return only_file(tmp_path)

    return run


@pytest.mark.parametrize(
    "values",
    [
        pa.array([1, 86_399_999_999_999], pa.time64("ns")),
        pa.array([1, -1], pa.timestamp("ns", "Asia/Tokyo")),
        pa.array([1_000_500, -5], pa.duration("ns")),
        pa.array([10**45 + 1, -1], pa.decimal256(50)),
        pa.array([b"abc", b"\xff\0\0"], pa.binary(3)),
        pa.array([{"x": 1, "X": 2}, {"x": 3, "X": 4}]),
    ],
    ids=lambda values: str(values.type),
)
def test_what_duckdb_would_round_or_rename_passes_through(tmp_path, rewrite, values):
    table = pa.table({"x": [1, 2], "t": values, "T": ["upper", "case"]})
    for row in range(2):
        pq.write_table(table.slice(row, 1), tmp_path / f"{row}.parquet")
    assert rewrite().read() == table


def test_required_fields_ids_metadata_and_bloom_filters_stay(con, tmp_path, rewrite):
    inner = pa.field("speed", pa.float32(), False, {"PARQUET:field_id": "9", "unit": "m/s"})
    schema = pa.schema([pa.field("x", pa.int64(), False, {"PARQUET:field_id": "7"}), ("s", pa.struct([inner]))])
    for x in (1, 900):
        table = pa.table({"x": [x], "s": [{"speed": 0.5}]}, schema)
        pq.write_table(table, tmp_path / f"{x}.parquet", bloom_filter_options={"x": {"ndv": 10}})
    before = pq.read_metadata(tmp_path / "1.parquet").schema
    new = rewrite()
    assert new.schema.equals(before) and new.schema_arrow.remove_metadata().equals(schema, check_metadata=True)
    probe = f"SELECT bloom_filter_excludes FROM parquet_bloom_probe('{files(tmp_path)[0]}', 'x', ?::BIGINT)"
    assert [con.execute(probe, [x]).fetchone()[0] for x in (1, 450, 900)] == [False, True, False]


def test_spark_s_timestamps_and_calendar_stay(tmp_path, rewrite):
    keys = {
        b"org.apache.spark.version": b"3.5.1",
        b"org.apache.spark.legacyINT96": b"",
        b"org.apache.spark.timeZone": b"Europe/Zurich",
        SPARK_SCHEMA: b'{"type":"struct","fields":[]}',
    }
    times = [datetime(1, 1, 1), datetime(9999, 12, 31)]
    for x, time in enumerate(times):
        table = pa.table({"x": [x], "t": [time]})
        options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
        with pq.ParquetWriter(tmp_path / f"{x}.parquet", table.schema, **options) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata(keys)
    new = rewrite()
    assert new.schema.column(1).physical_type == "INT96" and new.metadata.metadata.items() >= keys.items()
    assert pq.read_table(tmp_path, coerce_int96_timestamp_unit="us")["t"].to_pylist() == times


def test_a_variant_that_holds_null_does_not_become_null(con, tmp_path, rewrite):
    path = tmp_path / "a.parquet"
    rows = "FROM (VALUES (1, 1::VARIANT), (2, 2::VARIANT), (3, true::VARIANT), (4, NULL)) _(x, v)"
    con.sql(rows).to_parquet(str(path), compression="uncompressed")
    # DuckDB cannot write one, so the stored `true`, after its length, is changed into it.
    path.write_bytes(path.read_bytes().replace(b"\x01\0\0\0\x04", b"\x01\0\0\0\x00"))
    before = pq.read_table(path)
    assert [variant and variant["value"] for variant in before["v"].to_pylist()] == [None, None, b"\0", None]
    new = rewrite()
    assert new.read() == before and "Variant" in str(new.schema)


def test_a_blob_stays_one_whatever_the_connection_reads_it_as(con, tmp_path, rewrite):
    put(tmp_path / "a.parquet", {"x": [2, 1], "raw": [b"\xff", b"b"]})
    con.execute("SET binary_as_string = true")
    assert str(rewrite().schema.column(1).logical_type) == "None"
    assert stored(tmp_path) == [(1, b"b"), (2, b"\xff")]


def test_categories_may_outgrow_their_indices(tmp_path, rewrite):
    names = [f"name {x}" for x in range(300)]
    for first in (0, 100, 200):
        frame = pandas.DataFrame({"x": range(first, first + 100), "c": pandas.Categorical(names[first : first + 100])})
        frame.to_parquet(tmp_path / f"{first}.parquet")
    column = rewrite().read()["c"]
    assert pa.types.is_dictionary(column.type) and column.to_pylist() == names


def test_the_order_of_categories_stays(tmp_path, rewrite):
    sizes = pandas.CategoricalDtype(["small", "unused", "medium", "large"], ordered=True)
    for x, size in enumerate(["large", "small"]):
        pandas.DataFrame({"x": [x], "size": pandas.Series([size], dtype=sizes)}).to_parquet(tmp_path / f"{x}.parquet")
    new = rewrite()
    assert pandas.read_parquet(tmp_path)["size"].dtype == sizes
    assert json.loads(new.metadata.metadata[b"pandas"])["index_columns"][0]["stop"] == 2


@pytest.mark.parametrize(
    "column",
    [
        polars.Series([datetime(2024, 1, 1)], dtype=polars.Datetime("ms")),
        polars.Series(["b"], dtype=polars.Enum(["c", "b", "a"])),
        polars.Series([0.5], dtype=polars.Float16),
    ],
    ids=["datetime", "enum", "float16"],
)
def test_a_uniform_folder_stays_so_for_polars(tmp_path, rewrite, column):
    frames = [polars.DataFrame({"x": [x], "v": column}) for x in range(3)]
    frames[0].write_parquet(tmp_path / "0.parquet")
    frames[1].write_parquet(tmp_path / "1.parquet")
    rewrite()
    frames[2].write_parquet(tmp_path / "2.parquet")
    found = polars.read_parquet(tmp_path).sort("x")
    assert found.schema == frames[0].schema and found.equals(polars.concat(frames))
