"""An append takes its target's types where that changes no value, and never moves an instant."""

from datetime import UTC, datetime
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from duckdb_lindel import write
from folders import contents, files, put, stored

NOON = datetime(2024, 1, 1, 12)


@pytest.fixture(params=["", "old.parquet"], ids=["folder", "file"])
def target(request, tmp_path):
    return tmp_path / request.param


@pytest.mark.parametrize(
    ("dtype", "old", "sql", "new"),
    [
        (polars.Datetime("ms"), NOON, "TIMESTAMP '2024-01-01 12:00:00.001'", NOON.replace(microsecond=1000)),
        (polars.Enum(["b", "a"]), "a", "'b'", "b"),
        (polars.Float16, 1.5, "0.25::DOUBLE", 0.25),
        (polars.Int8, 1, "-128::BIGINT", -128),
        (polars.Decimal(5, 2), Decimal(1), "7.5", Decimal("7.5")),
        (polars.List(polars.UInt16), [1], "[2, NULL]", [2, None]),
        (polars.Struct({"a": polars.Int16}), {"a": 1}, "{a: 2}", {"a": 2}),
        (polars.String, "a", "NULL", None),
    ],
    ids=str,
)
def test_a_uniform_target_stays_so_for_polars(con, tmp_path, target, dtype, old, sql, new):
    expected = polars.DataFrame({"x": [1, 2], "v": polars.Series([old, new], dtype=dtype)})
    expected[:1].write_parquet(tmp_path / "old.parquet")
    write(con, con.sql(f"SELECT {sql} AS v, 2 AS x"), target, "x", append=True)
    found = polars.read_parquet(tmp_path).sort("x")
    assert found.schema == expected.schema and found.equals(expected)


def test_a_duration_in_another_unit_keeps_its_length(con, tmp_path, target):
    put(tmp_path / "old.parquet", {"x": [1], "v": pa.array([5 * 10**9], pa.duration("ns"))})
    write(con, pa.table({"x": [2], "v": pa.array([5 * 10**6], pa.duration("us"))}), target, "x", append=True)
    assert pq.read_table(tmp_path)["v"].combine_chunks() == pa.array([5 * 10**9] * 2, pa.duration("ns"))


def test_a_value_that_does_not_fit_widens_the_type(con, tmp_path, target):
    put(tmp_path / "old.parquet", {"x": [1], "n": pa.array([1], pa.int8()), "t": pa.array([NOON], pa.timestamp("ms"))})
    write(
        con, con.sql("SELECT 2 AS x, 300 AS n, TIMESTAMP '2024-01-01 12:00:00.000001' AS t"), target, "x", append=True
    )
    assert stored(tmp_path) == [(1, 1, NOON), (2, 300, NOON.replace(microsecond=1))]


@pytest.mark.parametrize(
    ("old", "sql"),
    [
        (NOON, "TIMESTAMPTZ '2024-01-01 12:00:00+00'"),
        (NOON.replace(tzinfo=UTC), "TIMESTAMP '2024-01-01 12:00:00'"),
        (NOON.replace(tzinfo=UTC), "DATE '2024-01-01'"),
        (9.5, "'text'"),
    ],
)
def test_a_cast_that_would_change_a_meaning_is_refused(con, tmp_path, target, old, sql):
    con.execute("SET TimeZone = 'America/New_York'")
    put(tmp_path / "old.parquet", {"x": [1], "v": [old]})
    before = contents(tmp_path)
    with pytest.raises(duckdb.Error, match='"v"'):
        write(con, con.sql(f"SELECT 2 AS x, {sql} AS v"), target, "x", append=True)
    assert contents(tmp_path) == before


def test_required_columns_and_field_ids_reach_the_new_rows(con, tmp_path, target):
    schema = pa.schema([pa.field("x", pa.int32(), False, {"PARQUET:field_id": "4"})])
    pq.write_table(pa.table({"x": [1]}, schema), tmp_path / "old.parquet")
    write(con, con.sql("SELECT 2::BIGINT AS x"), target, "x", append=True)
    assert stored(tmp_path) == [(1,), (2,)]
    assert all(pq.read_schema(path).field(0).equals(schema[0], check_metadata=True) for path in files(tmp_path))
