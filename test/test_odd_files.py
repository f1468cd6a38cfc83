"""Upkeep never casts. A file that is odd or damaged stays apart, and the plan and the result name it."""

import itertools
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from duckdb_lindel import optimize
from folders import contents, files, only_file, plan, put, stored

NOON = datetime(2024, 1, 1, 12)
UTC_NOON = pa.array([NOON.replace(tzinfo=UTC)])


def skipped_by_plan(con, folder, **arguments):
    rows = plan(con, str(folder), **arguments)
    assert all((merge is None) == (reason is not None) for merge, *_, reason in rows)
    return {Path(name).relative_to(folder).as_posix() for merge, _, names, *_ in rows if not merge for name in names}


def assert_stays_apart(con, folder, reason, odd="odd.parquet"):
    """The folder has two more files, which are merged."""
    before = (folder / odd).read_bytes()
    assert skipped_by_plan(con, folder, columns="x") == {odd}
    done = optimize(con, folder, "x")
    assert [skipped.file for skipped in done.skipped] == [odd] and reason in done.skipped[0].reason
    assert done.files_read == 2 and (folder / odd).read_bytes() == before
    [merged] = set(files(folder)) - {folder / odd}
    return pq.ParquetFile(merged).read()


@pytest.mark.parametrize(
    ("usual", "odd", "options"),
    [
        (pa.array([5 * 10**9], pa.duration("ns")), pa.array([5 * 10**6], pa.duration("us")), {}),
        (pa.array([5], pa.duration("s")), [5], {}),
        (UTC_NOON, [NOON], {}),
        (UTC_NOON, [NOON], {"use_deprecated_int96_timestamps": True}),
        (UTC_NOON, UTC_NOON.cast(pa.timestamp("us", "Asia/Tokyo")), {}),
        ([9.5], ["text"], {}),
        ([2**53 + 1], [0.5], {}),
        (pa.array([1], pa.int32()), [1], {}),
        ([{"a": [1]}], [{"a": ["one"]}], {}),
    ],
)
def test_a_column_of_another_type_or_meaning_is_not_merged(con, tmp_path, usual, odd, options):
    con.execute("SET TimeZone = 'America/New_York'")
    for x in (1, 2):
        put(tmp_path / f"{x}.parquet", {"x": [x], "v": usual})
    put(tmp_path / "odd.parquet", {"x": [3], "v": odd}, **options)
    expected = pq.read_table([tmp_path / "1.parquet", tmp_path / "2.parquet"])
    assert assert_stays_apart(con, tmp_path, '"v') == expected


def test_the_column_to_cluster_by_may_be_the_odd_one(con, tmp_path):
    for name, x in {"1": 100, "2": 9, "odd": "text"}.items():
        put(tmp_path / f"{name}.parquet", {"x": [x]})
    assert assert_stays_apart(con, tmp_path, '"x"').to_pydict() == {"x": [9, 100]}


def test_dates_of_spark_s_two_calendars_are_not_merged(con, tmp_path):
    corrected = {"org.apache.spark.version": "3.5.1"}
    for name, keys in {"1": {}, "2": {}, "odd": {"org.apache.spark.legacyDateTime": ""}}.items():
        put(tmp_path / f"{name}.parquet", {"x": [1], "day": [date(1, 1, 1)]}, corrected | keys)
    merged = assert_stays_apart(con, tmp_path, "calendar")
    assert b"org.apache.spark.legacyDateTime" not in merged.schema.metadata


def test_odd_files_merge_among_their_own_kind(con, tmp_path):
    for x, unit in enumerate(["ns", "us", "ns", "us", "ns"]):
        put(tmp_path / f"{x}.parquet", {"x": [x], "v": pa.array([5], pa.duration("s")).cast(pa.duration(unit))})
    before = stored(tmp_path)
    assert optimize(con, tmp_path, "x")[:3:2] == (5, 2)
    assert stored(tmp_path) == before
    assert {pq.read_schema(path).field("v").type.unit for path in files(tmp_path)} == {"ns", "us"}


def test_an_odd_file_changes_no_other_partition(con, tmp_path):
    for name, v in {"d=1/a": 9.5, "d=1/b": 100.0, "d=3/a": 1.5, "d=3/b": 2.5, "d=3/odd": "text"}.items():
        put(tmp_path / f"{name}.parquet", {"x": [1], "v": [v]} | ({"more": [1]} if v == "text" else {}))
    done = optimize(con, tmp_path, "x")
    assert (done.files_read, [skipped.file for skipped in done.skipped]) == (4, ["d=3/odd.parquet"])
    assert stored(tmp_path / "d=1") == [(1, 9.5), (1, 100.0)]
    assert only_file(tmp_path / "d=1").schema_arrow.types == [pa.int64(), pa.float64()]


def test_a_column_of_another_partition_keeps_no_files_apart(con, tmp_path):
    put(tmp_path / "k=1/a.parquet", {"x": range(99), "v": [1.5] * 99})
    put(tmp_path / "k=2/a.parquet", {"x": [1]})
    put(tmp_path / "k=2/b.parquet", {"x": [2], "v": ["text"]})
    assert optimize(con, tmp_path, "x").skipped == []
    assert stored(tmp_path / "k=2") == [(1, None), (2, "text")]


def test_the_categories_of_other_partitions_widen_no_indices(con, tmp_path):
    for k, first in itertools.product("abc", (0, 50)):
        names = pa.array([f"{k}{x}" for x in range(first, first + 50)]).dictionary_encode()
        put(
            tmp_path / f"k={k}/{first}.parquet",
            {"x": range(50), "c": names.cast(pa.dictionary(pa.int8(), pa.string()))},
        )
    before = stored(tmp_path)
    assert optimize(con, tmp_path, "x").files_written == 3 and stored(tmp_path) == before
    assert {pq.read_schema(path).field("c").type.index_type for path in files(tmp_path)} == {pa.int8()}


def test_a_column_that_some_files_lack_is_filled_with_null(con, tmp_path):
    required = pa.schema([("x", pa.int64()), pa.field("v", pa.duration("ms"), nullable=False)])
    pq.write_table(pa.table({"x": [1], "v": [5]}, required), tmp_path / "a.parquet")
    put(tmp_path / "b.parquet", {"x": [2]})
    assert optimize(con, tmp_path, "x").skipped == []
    assert only_file(tmp_path).read() == pa.table({"x": [1, 2], "v": pa.array([5, None], pa.duration("ms"))})


@pytest.mark.parametrize("damage", [lambda whole: whole[:-9], lambda _: b"", lambda _: b"PAR1\xff\xff\xff\x7fPAR1"])
def test_a_file_without_a_footer_stays_apart(con, tmp_path, damage):
    for name in ("1", "2", "odd"):
        put(tmp_path / f"{name}.parquet", {"x": [1]})
    (tmp_path / "odd.parquet").write_bytes(damage((tmp_path / "odd.parquet").read_bytes()))
    assert assert_stays_apart(con, tmp_path, "").to_pydict() == {"x": [1, 1]}
    assert optimize(con, tmp_path).unreadable == ["odd.parquet"]


def test_a_page_that_fails_its_checksum_is_not_merged(con, tmp_path):
    plain = {"compression": "none", "use_dictionary": False, "write_page_checksum": True}
    for name in ("a", "b", "flipped"):
        put(tmp_path / f"{name}.parquet", {"x": range(1000)}, **plain)
    flipped = tmp_path / "flipped.parquet"
    damaged = flipped.read_bytes().replace((500).to_bytes(8, "little"), (501).to_bytes(8, "little"))
    flipped.write_bytes(damaged)
    assert [skipped.file for skipped in optimize(con, tmp_path, "x").skipped] == ["flipped.parquet"]
    assert flipped.read_bytes() == damaged


@pytest.mark.parametrize("leaf", [0, 1])
def test_a_damaged_page_does_not_stop_the_run(con, tmp_path, leaf):
    for name in ("k=1/a", "k=1/b", "k=1/damaged", "k=2/a", "k=2/b"):
        put(tmp_path / f"{name}.parquet", {"x": range(1000), "v": range(1000)})
    damaged = tmp_path / "k=1/damaged.parquet"
    start, whole = pq.read_metadata(damaged).row_group(0).column(leaf).data_page_offset, damaged.read_bytes()
    damaged.write_bytes(whole[:start] + b"\xff" * 40 + whole[start + 40 :])
    before = contents(tmp_path)[damaged]

    done = optimize(con, tmp_path, "x")
    assert (done.files_read, [skipped.file for skipped in done.skipped]) == (4, ["k=1/damaged.parquet"])
    assert damaged.read_bytes() == before
    damaged.unlink()
    assert stored(tmp_path) == sorted([(x, x) for x in range(1000)] * 4)
