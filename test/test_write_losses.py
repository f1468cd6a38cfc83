"""lindel_write keeps every value and every row once, or refuses and leaves the target as it was."""

import os
import shutil
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow
import pyarrow.parquet
import pytest

from test_write import assert_same_rows, files, snapshot, write

BY = "columns = 'b'"
AGAIN = f"{BY}, overwrite = true"


@pytest.fixture(autouse=True)
def table(con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    con.execute("CREATE TABLE t AS SELECT i % 3 AS a, i AS b, i % 2 AS p FROM range(30) r(i)")


def assert_refused(con, message, *arguments):
    before = snapshot()
    with pytest.raises(duckdb.Error, match=message):
        write(con, *arguments)
    assert snapshot() == before


def stored(folder):
    return f"read_parquet('{folder}/*.parquet', hive_partitioning := false)"


@pytest.mark.parametrize(("folder", "ending"), [("a=5/d", ""), ("run=7/d", ""), ("a=5", ""), ("a=5/d", "/*.parquet")])
def test_folders_above_the_source_give_no_column(con, folder, ending):
    write(con, "t", folder, BY)
    write(con, folder + ending, folder, AGAIN)
    assert pyarrow.parquet.read_schema(files(folder)[0]).names == ["a", "b", "p"]
    assert_same_rows(con, "t", stored(folder))


def test_partitions_below_such_a_folder_still_do(con):
    for folder in ("run=7/d", "a=5/d"):
        write(con, "t", folder, f"{BY}, partition_by = 'p'")
    write(con, "run=7/d", "run=7/d", AGAIN)
    assert pyarrow.parquet.read_schema(files("run=7/d/p=1")[0]).names == ["a", "b"]
    assert_same_rows(con, "t", "'run=7/d/*/*.parquet'")
    write(con, "a=5/d", "a=5/d", AGAIN)
    assert sorted(pyarrow.parquet.read_table(files("a=5/d/p=1")[0], partitioning=None)["a"].to_pylist()) == sorted(
        i % 3 for i in range(1, 30, 2)
    )


@pytest.mark.parametrize("source", ["h", "h/", "./h", "h/../h", "{here}/h"])
def test_hidden_files_are_no_part_of_a_folder(con, source):
    for target in ("h", "h/_bak", "h/.x.parquet"):
        write(con, "t", target, BY)
    assert write(con, source.format(here=os.getcwd()), "h", AGAIN)[1] == 30
    assert write(con, "h/_bak", "copy", BY)[1] == 30


def test_a_link_that_an_overwrite_would_leave_is_refused(con):
    write(con, "t", "h", BY)
    write(con, "t", "x.parquet", BY)
    os.symlink("../x.parquet", "h/link.parquet")
    assert_refused(con, "is a link", "h", "h", AGAIN)


def test_a_folder_that_replaces_itself_keeps_its_partitions(con):
    con.execute("COPY t TO 'd' (FORMAT parquet, PARTITION_BY a)")
    write(con, "d", "d", AGAIN)
    assert_same_rows(con, "t", "'d/*/*.parquet'")
    con.execute("CREATE VIEW lacking AS SELECT b FROM t")
    assert_refused(con, 'target is partitioned by "a"', "lacking", "d", "append = true")
    con.execute("COPY t TO 'd/stray.parquet'")
    assert_refused(con, "not partitioned by the same", "d", "d", AGAIN)
    os.remove("d/stray.parquet")
    write(con, "d", "d", f"{AGAIN}, partition_by = []")
    assert_same_rows(con, "t", stored("d"))


def test_parts_that_would_round_each_other_are_refused(con):
    con.execute("CREATE VIEW wholes AS SELECT 1 AS b, 9007199254740993 AS v")
    con.execute("CREATE VIEW reals AS SELECT 2 AS b, 1.5::DOUBLE AS v")
    write(con, "wholes", "r", BY)
    assert_refused(con, "would round", "reals", "r", "append = true")
    con.execute("COPY reals TO 'r/more.parquet'")
    for source in ("r", "r/", "r/*.parquet"):
        assert_refused(con, "would round", source, "r", AGAIN)
    with pytest.raises(duckdb.Error, match="would round"):
        con.execute(f"PRAGMA lindel_write(['wholes', 'reals'], 'both.parquet', {BY})")
    con.execute("CREATE VIEW small AS SELECT 1 AS b, 3 AS v")
    write(con, "small", "fine", BY)
    write(con, "reals", "fine", "append = true")
    write(con, "fine", "fine", AGAIN)
    assert con.execute("SELECT v FROM 'fine/*.parquet' ORDER BY b").fetchall() == [(3,), (1.5,)]


@pytest.mark.parametrize(
    "values",
    [
        pyarrow.array([Decimal(10**39 + 1)], pyarrow.decimal256(50, 0)),
        pyarrow.array([1234567891], pyarrow.timestamp("ns")),
    ],
)
def test_a_value_that_duckdb_rounds_as_it_reads_passes_through(con, values):
    os.mkdir("d")
    rows = pyarrow.table({"b": [1], "v": values})
    pyarrow.parquet.write_table(rows, "d/w.parquet", use_deprecated_int96_timestamps=True)
    write(con, "d/w.parquet", "d/w.parquet", AGAIN)
    con.execute("CREATE VIEW more AS SELECT 2 AS b, NULL AS v")
    write(con, "more", "d/w.parquet", "append = true")
    write(con, "d", "d", AGAIN)
    assert pyarrow.parquet.read_table("d").to_pydict() == {"b": [1, 2], "v": [values[0].as_py(), None]}


def test_int96_keeps_nanoseconds(con):
    con.execute("CREATE VIEW finer AS SELECT 1 AS b, '1970-01-01 00:00:01.000000001'::TIMESTAMP_NS AS v")
    write(con, "finer", "out.parquet", f"{BY}, options = {{write_timestamp_as_int96: true}}")
    assert pyarrow.parquet.read_metadata("out.parquet").schema.column(1).physical_type == "INT96"
    assert pyarrow.parquet.read_table("out.parquet")["v"].cast("int64").to_pylist() == [1_000_000_001]


def test_an_append_keeps_field_ids(con):
    write(con, "t", "out.parquet", f"{BY}, options = {{field_ids: {{b: 7}}}}")
    assert write(con, "t", "out.parquet", "append = true")[1] == 60
    assert pyarrow.parquet.read_schema("out.parquet").field("b").metadata == {b"PARQUET:field_id": b"7"}


def test_a_stream_is_read_once(con):
    con.register("stream", con.cursor().sql("FROM t").to_arrow_table().to_reader())
    write(con, "stream", "out.parquet", BY)
    assert_same_rows(con, "t", "'out.parquet'")


@pytest.mark.parametrize("target", ["out", "out.parquet"])
@pytest.mark.parametrize("old", ["st_setcrs('POINT (1 2)'::GEOMETRY, 'OURS:1')", "'POINT (1 2)'::GEOMETRY"])
def test_an_append_cannot_bring_another_crs(con, old, target):
    con.execute(f"CREATE VIEW old AS SELECT 1 AS b, {old} AS geom")
    con.execute("CREATE VIEW degrees AS SELECT 2 AS b, 'POINT (8 47)'::GEOMETRY('OGC:CRS84') AS geom")
    write(con, "old", target, BY)
    write(con, "old", target, "append = true")
    assert_refused(con, "differ in the CRS", "degrees", target, "append = true")
    with pytest.raises(duckdb.Error, match="differ in the CRS"):
        con.execute(f"PRAGMA lindel_write(['{target}', 'degrees'], 'both', {BY})")


def test_a_file_of_a_table_format_is_left_alone(con):
    write(con, "t", "delta/a=2/x.parquet", BY)
    shutil.copy("delta/a=2/x.parquet", "ducklake-1.parquet")
    os.mkdir("delta/_delta_log")
    assert_refused(con, "a Delta table", "t", "delta/a=2/x.parquet", AGAIN)
    assert_refused(con, "a DuckLake table", "t", "ducklake-1.parquet", "append = true")


def test_an_append_keeps_the_kind_of_a_cluster_column(con):
    write(con, "t", "out", BY)
    con.execute("CREATE VIEW texts AS SELECT * REPLACE (b::VARCHAR AS b) FROM t")
    assert_refused(con, "BIGINT in one and VARCHAR in another", "texts", "out", "append = true")
    con.execute("CREATE VIEW reals AS SELECT * REPLACE (b / 2 AS b) FROM t")
    write(con, "reals", "out", "append = true")
    assert con.execute("PRAGMA lindel_optimize('out', rewrite_all = true)").fetchall()[0][4] == 60


def test_integer_division_changes_nothing(con):
    con.execute("CREATE TABLE tiny AS SELECT i AS b, i % 2 AS a FROM range(20000) r(i); SET integer_division = true")
    assert write(con, "tiny", "out", BY)[:2] == (1, 20000)


@pytest.mark.parametrize("folder", ["d[1]", "d*", "x.csv"])
def test_a_folder_of_any_name_is_a_source(con, folder):
    for target in ("d1", folder):
        write(con, "t", target, BY)
    assert write(con, folder, folder, AGAIN)[1] == 30
    assert con.execute(f"SELECT count(*) FROM lindel_cluster('{folder}', ['b'])").fetchall() == [(30,)]


@pytest.mark.skipif(Path("a\\b").name == "b", reason="a backslash separates folders here")
def test_a_backslash_in_the_target_is_explained(con):
    assert_refused(con, "has a backslash", "t", "back\\slash", BY)
