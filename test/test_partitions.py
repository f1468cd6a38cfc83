"""Hive partitions as people keep them: their names are text, and they are replaced and optimized one by one."""

import json
from datetime import date, datetime, timedelta
from pathlib import Path

import duckdb
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from duckdb_lindel import Overwritten, optimize, write
from folders import contents, files, partitions, plan, put, refuses, stored


def rows_by_partition(folder):
    return {name: stored(folder / name) for name in partitions(folder)}


@pytest.mark.parametrize(
    "values",
    [["24-01-02"], ["1-2-3"], ["0x10", "16"], ["epoch", "1970-01-01"], ["NULL", "1"], ["01", "1", "1.0"], ["a", "A"]],
    ids=str,
)
def test_the_name_of_a_partition_is_never_cast(con, tmp_path, values):
    con.execute("SET default_collation = 'nocase'")
    for x, value in enumerate(values * 2):
        put(tmp_path / f"k={value}" / f"{x}.parquet", {"x": [x]})
    before = rows_by_partition(tmp_path)
    assert optimize(con, tmp_path, "x").files_written == len(values)
    assert rows_by_partition(tmp_path) == before
    write(con, tmp_path, tmp_path, "x", overwrite=True)
    assert rows_by_partition(tmp_path) == before


def test_a_column_that_is_named_like_its_partition_stays(con, tmp_path):
    put(tmp_path / "day=2024-01-01/a.parquet", {"x": [1], "day": [datetime(2024, 1, 1, 10, 30)]})
    write(con, tmp_path, tmp_path, "x", overwrite=True)
    assert rows_by_partition(tmp_path) == {"day=2024-01-01": [(1, datetime(2024, 1, 1, 10, 30))]}


def test_a_key_does_not_leak_into_a_file_of_its_own_partition(con, tmp_path):
    for x, name in enumerate(["dt=1/a", "dt=1/b", "dt=2/a"]):
        put(tmp_path / f"{name}.parquet", {"x": [x]})
    old = files(tmp_path / "dt=1")
    write(con, old, tmp_path / "dt=1/new.parquet", "x")
    for path in old:
        path.unlink()
    assert pq.read_schema(tmp_path / "dt=1/new.parquet").names == ["x"]
    assert pandas.read_parquet(tmp_path).to_dict("list") == {"x": [0, 1, 2], "dt": [1, 1, 2]}


def test_a_key_may_have_escapes(con, tmp_path):
    for x in (1, 2):
        put(tmp_path / "my%20col=a" / f"{x}.parquet", {"x": [x]})
    assert optimize(con, tmp_path, "x", partitions="\"my col\" = 'a'").files_read == 2
    write(con, tmp_path, tmp_path, "x", overwrite=True)
    write(con, con.sql("SELECT 3 AS x, 'a' AS \"my col\""), tmp_path, append=True)
    assert rows_by_partition(tmp_path) == {"my%20col=a": [(1,), (2,), (3,)]}


def test_an_overwrite_of_partitions_replaces_those_that_the_source_has(con, tmp_path):
    for name, values in {"k=New York/a": [1, 2], "k=New York/b": [3], "k=Bern/a": [4]}.items():
        put(tmp_path / f"{name}.parquet", {"x": values})
    untouched = contents(tmp_path / "k=Bern")
    done = write(con, pa.table({"x": [5, 6], "k": ["New York", "Oslo"]}), tmp_path, "x", overwrite="partitions")
    size = sum(path.stat().st_size for path in files(tmp_path) if path not in untouched)
    assert done == Overwritten(files=2, rows=2, bytes=size, files_removed=2, rows_removed=3)
    assert rows_by_partition(tmp_path) == {"k=Bern": [(4,)], "k=New York": [(5,)], "k=Oslo": [(6,)]}

    assert write(con, con.sql("SELECT 1 AS x, 'Bern' AS k LIMIT 0"), tmp_path, overwrite="partitions") == (0,) * 5
    assert contents(tmp_path / "k=Bern") == untouched


def test_every_overwrite_says_what_it_removed(con, tmp_path):
    rows = pa.table({"x": [1, 2, 3], "k": [1, 1, 2]})
    for target, keys, old_files in [(tmp_path / "a.parquet", None, 1), (tmp_path / "lake", "k", 2)]:
        assert write(con, rows, target, "x", partition_by=keys, overwrite=True)[3:] == (0, 0)
        assert write(con, rows.slice(2), target, "x", partition_by=keys, overwrite=True)[3:] == (old_files, 3)
    assert partitions(tmp_path / "lake") == ["k=2"]


def test_an_overwrite_of_partitions_needs_some(con, tmp_path):
    put(tmp_path / "a.parquet", {"x": [1]})
    with pytest.raises(duckdb.Error, match="has none; pass partition_by"):
        write(con, pa.table({"x": [2]}), tmp_path, "x", overwrite="partitions")
    assert stored(tmp_path) == [(1,)]


def test_a_condition_picks_the_partitions_and_no_other_footer_is_read(con, tmp_path):
    [(today,)] = con.sql("SELECT today()").fetchall()
    days = {age: f"dt={today - timedelta(age)}" for age in (-3, 2, 5, 30)}
    for day in days.values():
        for x in (1, 2):
            put(tmp_path / day / f"{x}.parquet", {"x": [x]})
    (tmp_path / days[30] / "broken.parquet").write_bytes(b"no footer")
    others = [contents(tmp_path / days[age]) for age in (-3, 30)]
    last_week = "dt >= today() - 7 AND dt < today()"

    planned = plan(con, str(tmp_path), columns="x", partitions=last_week)
    assert {Path(folder).name for _, folder, *_ in planned} == {days[2], days[5]}
    done = optimize(con, tmp_path, "x", partitions=last_week)
    assert (done.files_read, done.files_written, done.unreadable, done.skipped) == (4, 2, [], [])
    assert [contents(tmp_path / days[age]) for age in (-3, 30)] == others


@pytest.mark.parametrize(
    ("condition", "picked"),
    [
        ("n > 9", ["n=10/s=b"]),
        ("s = 'a/b'", ["n=9/s=a%2Fb"]),
        ("n IS NULL", ["n=__HIVE_DEFAULT_PARTITION__/s=b"]),
        ("n < 0", []),
    ],
)
def test_a_condition_sees_the_values_that_the_names_spell(con, tmp_path, condition, picked):
    for name in ("n=9/s=a%2Fb", "n=10/s=b", "n=__HIVE_DEFAULT_PARTITION__/s=b"):
        for x in (1, 2):
            put(tmp_path / name / f"{x}.parquet", {"x": [x]})
    optimize(con, tmp_path, "x", partitions=condition)
    assert [name for name in partitions(tmp_path) if len(files(tmp_path / name)) == 1] == picked


def test_a_condition_on_another_column_is_refused(con, tmp_path):
    put(tmp_path / "k=1/a.parquet", {"x": [1]})
    refuses(con, tmp_path, r"\bx\b", "x", partitions="x = 1")


@pytest.mark.parametrize("way", ["condition", "folder", "write"])
def test_a_new_partition_inherits_the_clustering_of_its_siblings(con, tmp_path, way):
    write(con, pa.table({"x": [1], "y": [1], "dt": [date(2024, 1, 1)]}), tmp_path, "y", partition_by="dt")
    new = tmp_path / "dt=2024-01-02"
    if way == "write":
        write(con, pa.table({"x": [1, 2], "y": [9, 8]}), new, append=True)
    else:
        put(new / "a.parquet", {"x": [1], "y": [9]})
        put(new / "b.parquet", {"x": [2], "y": [8]})
        optimize(con, new) if way == "folder" else optimize(con, tmp_path, partitions="dt = '2024-01-02'")
    [path] = files(new)
    assert pq.ParquetFile(path).read().to_pydict() == {"x": [2, 1], "y": [8, 9]}
    assert json.loads(pq.read_metadata(path).metadata[b"lindel"])["workload"]["axes"][0]["path"] == ["y"]
