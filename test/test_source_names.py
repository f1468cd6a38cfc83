"""Which files a name stands for: all that a reader finds there, no others, and as they are now."""

import os
import shutil
from pathlib import Path

import deltalake
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from duckdb_lindel import optimize, write
from folders import contents, files, plan, put, stored

pytestmark = pytest.mark.usefixtures("in_scratch_directory")


def values(path):
    return sorted(pq.read_table(path)["x"].to_pylist())


@pytest.mark.parametrize(
    "statement",
    [
        "PRAGMA lindel_write('lake', 'copy.parquet', columns = ['x'])",
        "PRAGMA lindel_write('lake/', 'copy.parquet', columns = ['x'])",
        "FROM lindel_cluster('lake/', ['x'])",
        "FROM lindel_score('lake', ['x'])",
        "FROM lake",
    ],
)
def test_a_delta_table_is_not_read_as_a_folder(con, statement):
    deltalake.write_deltalake("lake", pa.table({"x": [1, 2, 3]}))
    deltalake.DeltaTable("lake").delete("x = 2")
    with pytest.raises(duckdb.Error, match=r"Delta table.*read it through that format"):
        con.execute(statement).fetchall()


def test_a_name_that_is_also_a_glob_means_its_own_file(con):
    put(Path("data[1].parquet"), {"x": [2, 1]})
    put(Path("data1.parquet"), {"x": [9]})
    write(con, "data[1].parquet", "data[1].parquet", "x", overwrite=True)
    assert (values("data[1].parquet"), values("data1.parquet")) == ([1, 2], [9])


def test_a_name_that_is_also_a_glob_means_its_own_folder(con):
    for x, name in enumerate(["g[1]/a", "g[1]/b", "g1/a"]):
        put(Path(f"{name}.parquet"), {"x": [x]})
    assert len(plan(con, "g[1]", columns="x")[0][2]) == 2
    assert optimize(con, "g[1]", "x").files_read == 2
    write(con, "g[1]", "g[1]", overwrite=True)
    assert (stored(Path("g[1]")), stored(Path("g1"))) == ([(0,), (1,)], [(2,)])


@pytest.mark.parametrize("name", ["d", "d/a.parquet"])
def test_the_search_path_does_not_part_a_source_from_its_target(con, name):
    put(Path("d/a.parquet"), {"x": [2, 1]})
    put(Path("other/d/a.parquet"), {"x": [9]})
    con.execute("SET file_search_path = 'other'")
    write(con, name, name, "x", overwrite=True)
    assert (values("d"), values("other/d")) == ([1, 2], [9])


def test_a_cached_file_loses_no_append(con):
    con.execute("SET cache_local_files = true; SET validate_external_file_cache = 'VALIDATE_REMOTE'")
    for x in range(5):
        write(con, con.sql(f"SELECT {x} AS x"), "a.parquet", "x", append=True)
        con.execute("FROM 'a.parquet'").fetchall()
    assert values("a.parquet") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("name", ["000000_0", "b.parq", "b.PARQUET"])
def test_a_file_is_found_whatever_its_ending(con, name):
    put(Path("d/a.parquet"), {"x": [1]})
    put(Path("d", name), {"x": [2]})
    shutil.copytree("d", "merged")
    write(con, "d", "copy.parquet", "x")
    write(con, "d", "d", "x", overwrite=True)
    optimize(con, "merged", "x")
    assert values("copy.parquet") == values("d") == values("merged") == [1, 2]
    assert len(os.listdir("d")) == len(os.listdir("merged")) == 1


def test_a_linked_partition_is_read_but_never_changed(con):
    put(Path("d/k=1/a.parquet"), {"x": [1]})
    put(Path("elsewhere/a.parquet"), {"x": [2]})
    Path("d/k=2").symlink_to("../elsewhere")
    write(con, "d", "copy.parquet", "x")
    assert pq.read_table("copy.parquet").to_pydict() == {"x": [1, 2], "k": [1, 2]}

    before = contents(Path("."))
    with pytest.raises(duckdb.Error, match=r"k=2.*link"):
        write(con, "d", "d", "x", overwrite=True)
    with pytest.raises(duckdb.Error, match=r"k=2.*link"):
        write(con, pa.table({"x": [3, 4], "k": [1, 2]}), "d", "x", append=True)
    assert contents(Path(".")) == before
    write(con, pa.table({"x": [3], "k": [1]}), "d", "x", append=True)
    assert values("d/k=1") == [1, 3]


def test_partitions_of_mixed_depth_are_named_in_an_error(con):
    put(Path("d/k=1/a.parquet"), {"x": [1]})
    put(Path("d/k=2/j=1/b.parquet"), {"x": [2]})
    before = contents(Path("d"))
    for target in ("copy.parquet", "d"):
        with pytest.raises(duckdb.Error, match=r"k=2/j=1/b\.parquet.*not partitioned by the same"):
            write(con, "d", target, "x", overwrite=True)
    assert contents(Path("d")) == before


@pytest.mark.parametrize("name", ["lake", "lake/", "file://{}/lake", "file://{}/lake/"])
def test_a_folder_may_be_named_with_or_without_a_slash(con, tmp_path, name):
    for x in (1, 2):
        put(Path(f"lake/k=1/{x}.parquet"), {"x": [x]})
    write(con, name.format(tmp_path), "copy.parquet", "x")
    assert pq.read_table("copy.parquet").to_pydict() == {"x": [1, 2], "k": [1, 1]}
    assert len(plan(con, name.format(tmp_path), columns="x")[0][2]) == len(files(Path("lake")))
