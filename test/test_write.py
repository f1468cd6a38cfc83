"""What lindel_write leaves on the disk: the rows, their groups and pages, and nothing after a failure."""

import contextlib
import itertools
import json
import os
import threading
from pathlib import Path

import duckdb
import pyarrow.parquet
import pytest

from conftest import BUILD
from tools.extension import connect

BY = "columns = ['a', 'b']"


@pytest.fixture(autouse=True)
def table(con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    con.execute(
        "CREATE TABLE t AS SELECT i, hash(i) >> 20 AS a, hash(-i) >> 20 AS b, i % 3 AS p FROM range(20000) r(i)"
    )


def write(con, source, target, arguments=BY):
    con.execute("SET VARIABLE names = [?, ?]", [source, target])
    [result] = con.execute(
        f"PRAGMA lindel_write(getvariable('names')[1], getvariable('names')[2], {arguments})"
    ).fetchall()
    return result


def files(folder):
    return sorted(Path(folder).rglob("*.parquet"))


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def assert_same_rows(con, expected, found):
    columns = ", ".join(f'"{name}"' for name in con.sql(f"FROM {expected}").columns)
    left, right = (f"SELECT {columns} FROM {source}" for source in (expected, found))
    assert con.execute(f"({left} EXCEPT ALL {right}) UNION ALL ({right} EXCEPT ALL {left})").fetchall() == []


def boxes(con, path, unit):
    """The rows and the box of each unit."""
    scan = f"read_parquet('{path}', filename := true, file_row_number := true)"
    return con.execute(f"SELECT count(*), min(a), max(a), min(b), max(b) FROM {scan} GROUP BY {unit}").fetchall()


def assert_apart(found):
    for one, other in itertools.combinations(found, 2):
        assert one[2] < other[1] or other[2] < one[1] or one[4] < other[3] or other[4] < one[3]


def group_sizes(path):
    metadata = pyarrow.parquet.read_metadata(path)
    return [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)]


@pytest.mark.parametrize("setting", ["threads = 1", "threads = 4", "preserve_insertion_order = false"])
def test_the_groups_and_pages_of_a_file_are_boxes(con, setting):
    con.execute(f"SET {setting}")
    assert write(con, "t", "out.parquet", f"{BY}, row_group_size = 8192") == (1, 20000, os.path.getsize("out.parquet"))
    assert_same_rows(con, "t", "'out.parquet'")
    assert group_sizes("out.parquet") == [8192, 8192, 3616]
    for rows in (8192, 2048):
        assert_apart(boxes(con, "out.parquet", f"file_row_number // {rows}"))


def test_the_files_of_a_folder_are_boxes_of_about_the_size(con):
    count, rows, size = write(con, "t", "out", f"{BY}, row_group_size = 2048, file_size = '100KB'")
    sizes = [path.stat().st_size for path in files("out")]
    assert (count, rows, size) == (len(sizes), 20000, sum(sizes))
    assert count > 1 and all(70_000 < size < 130_000 for size in sizes[:-1])
    assert_apart(boxes(con, "out/*.parquet", "filename"))
    assert_same_rows(con, "t", "'out/*.parquet'")


@pytest.mark.parametrize("file_size", ["1GB", "70KB"])
def test_each_partition_has_its_groups_on_its_own_cuts(con, file_size):
    write(con, "t", "out", f"{BY}, partition_by = ['P'], row_group_size = 2048, file_size = '{file_size}'")
    assert_same_rows(con, "t", "'out/*/*.parquet'")
    for part, last in enumerate([523, 523, 522]):
        paths = files(f"out/p={part}")
        assert (len(paths) == 1) == (file_size == "1GB")
        assert [size for path in paths for size in group_sizes(path)] == [2048, 2048, 2048, last]
        assert_apart(boxes(con, f"out/p={part}/*.parquet", "filename, file_row_number // 2048"))
        assert pyarrow.parquet.read_schema(paths[0]).names == ["i", "a", "b"]


def test_the_files_of_partitions_have_a_page_index_and_bloom_filters(con):
    con.execute("CREATE VIEW v AS SELECT *, 'label ' || i % 50 * 2 AS label FROM t")
    write(con, "v", "out", f"{BY}, partition_by = 'p', row_group_size = 4096")
    for condition in ("a < 1e12 AND b > 9e12", "i BETWEEN 700 AND 720", "label = 'label 8'"):
        assert_same_rows(con, f"(FROM v WHERE {condition})", f"(FROM 'out/*/*.parquet' WHERE {condition})")
    probe = "SELECT avg(bloom_filter_excludes::INTEGER) FROM parquet_bloom_probe('out/*/*.parquet', 'label', ?)"
    assert [con.execute(probe, [label]).fetchall() for label in ("label 8", "label 9")] == [[(0,)], [(1,)]]
    assert con.execute("SELECT count(DISTINCT row_group_id) FROM parquet_page_index('out/p=0/*')").fetchall() == [(2,)]


def test_any_value_names_a_partition(con):
    values = "['a/b', '', NULL, 'NULL', 'x y', 'é=%', '..', '__HIVE_DEFAULT_PARTITION__']"
    con.execute(
        f"CREATE VIEW v AS SELECT a, b, {values}[i % 8 + 1] AS \"Größe x\", DATE '2020-01-01' + p::INTEGER AS day "
        "FROM t LIMIT 240"
    )
    assert write(con, "v", "out", f"{BY}, partition_by = ['Größe x', 'day']")[0] == 24
    assert_same_rows(con, "v", "'out/*/*/*.parquet'")
    assert write(con, "out", "out", "overwrite = true")[0] == 24
    assert_same_rows(con, "v", "'out/*/*/*.parquet'")
    con.execute('CREATE VIEW w AS SELECT a, b, p AS "a=b" FROM t')
    with pytest.raises(duckdb.Error, match="a folder's name cannot hold"):
        write(con, "w", "other", f"{BY}, partition_by = 'a=b'")


def test_an_append_follows_the_folder(con):
    write(con, "t", "out", f"{BY}, partition_by = 'p', row_group_size = 4096, options = {{compression: 'gzip'}}")
    before = files("out")
    con.execute("CREATE VIEW more AS SELECT b AS B, p AS P, (a >> 12)::UINTEGER AS a FROM t")
    write(con, "more", "out", "append = true")
    assert sorted(os.listdir("out")) == ["p=0", "p=1", "p=2"]
    for path in set(files("out")) - set(before):
        assert pyarrow.parquet.read_schema(path).names == ["i", "a", "b"]
        assert pyarrow.parquet.read_metadata(path).row_group(0).column(0).compression == "GZIP"
        assert group_sizes(path)[0] == 4096
    assert_same_rows(con, "(FROM t UNION ALL BY NAME FROM more)", "'out/*/*.parquet'")


@pytest.mark.parametrize("target", ["out.parquet", "out"])
def test_an_append_that_would_round_is_refused(con, target):
    con.execute("CREATE VIEW reals AS SELECT 0.5::DOUBLE AS a; CREATE VIEW wholes AS SELECT (1::BIGINT << 60) + 1 AS a")
    write(con, "reals", target, "columns = 'a'")
    with pytest.raises(duckdb.Error, match="would round a value"):
        write(con, "wholes", target, "append = true")


def test_the_footer_holds_no_value_and_hands_on_other_keys(con):
    con.execute("COPY (SELECT *, 'secret ' || p AS word FROM t) TO 'in.parquet' (KV_METADATA {owner: 'me'})")
    write(con, "in.parquet", "out.parquet", "filters = 'word = ''secret 1''', options = {kv_metadata: {new: 'key'}}")
    keys = pyarrow.parquet.read_metadata("out.parquet").metadata
    assert (keys[b"owner"], keys[b"new"], json.loads(keys[b"lindel"])["version"]) == (b"me", b"key", 1)
    assert b"secret" not in keys[b"lindel"]
    assert con.execute("SELECT name FROM duckdb_variables()").fetchall() == [("names",)]
    assert con.execute("FROM duckdb_tables() WHERE temporary").fetchall() == []


@pytest.mark.parametrize("folder", ["it's [x] {uuid} é", "k=1"])
def test_a_file_replaces_itself_under_any_path(con, folder):
    path = f"{folder}/x.parquet"
    write(con, "t", path)
    write(con, path, path, "overwrite = true")
    assert write(con, "t", path, "append = true")[1] == 40000
    assert pyarrow.parquet.read_schema(path).names == ["i", "a", "b", "p"]
    assert os.listdir(folder) == ["x.parquet"]


def test_a_link_stands_for_its_file(con):
    write(con, "t", "real/x.parquet")
    os.symlink("real/x.parquet", "link.parquet")
    write(con, "t", "link.parquet", "append = true")
    assert os.path.islink("link.parquet") and sum(group_sizes("real/x.parquet")) == 40000


def test_an_empty_source_keeps_its_columns_and_clustering(con):
    con.execute("CREATE VIEW nothing AS FROM t LIMIT 0")
    assert write(con, "nothing", "out")[:2] == (1, 0)
    assert write(con, "nothing", "out", "append = true") == (0, 0, 0)
    write(con, "t", "out", "append = true")
    assert_same_rows(con, "t", "'out/*.parquet'")
    assert write(con, "nothing", "parts", f"{BY}, partition_by = 'p'") == (0, 0, 0)


def test_every_type_keeps_its_values_or_is_refused(con):
    con.execute("CREATE TABLE every AS SELECT row_number() OVER () AS n, * FROM test_all_types()")
    refused = ["hugeint", "uhugeint", "time_tz", "interval", "empty_struct"]
    for name in refused:
        con.execute(f'CREATE OR REPLACE VIEW one AS SELECT n, "{name}" FROM every')
        with pytest.raises(duckdb.Error, match="Parquet"):
            write(con, "one", "out.parquet", "columns = 'n'")
    con.execute(f"CREATE VIEW others AS SELECT *, 1 AS p FROM (SELECT * EXCLUDE ({', '.join(refused)}) FROM every)")
    write(con, "others", "out", "columns = 'n', partition_by = 'p'")
    for name in con.table("others").columns:
        differs = f'cast_to_type(back."{name}", others."{name}")::VARCHAR IS DISTINCT FROM others."{name}"::VARCHAR'
        query = f"SELECT count(*), count(*) FILTER ({differs}) FROM others JOIN 'out/*/*.parquet' back USING (n)"
        assert con.execute(query).fetchall() == [(3, 0)], name


@pytest.mark.parametrize(
    "nested", ["[{}]", "array_value({})", "{{x: 1, y: [{}]}}", "MAP {{1: {}}}", "union_value(u := {})"]
)
def test_a_value_that_would_be_rounded_is_found_at_any_depth(con, nested):
    con.execute(f"CREATE VIEW whole AS SELECT 1 AS n, {nested.format('INTERVAL 2 MILLISECOND')} AS v")
    con.execute(f"CREATE VIEW finer AS SELECT 1 AS n, {nested.format('INTERVAL 2 MICROSECOND')} AS v")
    write(con, "whole", "whole.parquet", "columns = 'n'")
    assert "00:00:00.002" in con.execute("SELECT v::VARCHAR FROM 'whole.parquet'").fetchall()[0][0]
    with pytest.raises(duckdb.Error, match="only to the millisecond"):
        write(con, "finer", "finer.parquet", "columns = 'n'")


TARGETS = [("out.parquet", BY), ("out", BY), ("out", f"{BY}, partition_by = 'p'")]


@pytest.mark.parametrize(("target", "arguments"), TARGETS)
def test_a_failure_leaves_the_target_as_it_was(con, target, arguments):
    con.execute("CREATE VIEW bad AS SELECT * REPLACE (if(i < 19000, i, error('late')) AS i) FROM t")
    for mode in ("", ", overwrite = true", ", append = true"):
        before = snapshot()
        with pytest.raises(duckdb.Error, match="late"):
            write(con, "bad", f"deep/{target}", arguments + mode)
        assert snapshot() == before
        write(con, "t", f"deep/{target}", f"{arguments}, overwrite = true")


@pytest.mark.parametrize(("target", "arguments"), TARGETS)
def test_a_full_disk_leaves_the_target_as_it_was(con, target, arguments):
    resource = pytest.importorskip("resource")
    write(con, "t", target, f"{arguments}, row_group_size = 2048")
    before, limits = snapshot(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, limits[1]))
    try:
        with pytest.raises(duckdb.Error, match="too large"):
            write(con, "t", target, "overwrite = true")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert snapshot() == before


def test_an_interrupt_leaves_the_target_as_it_was(con):
    write(con, "t", "out.parquet")
    before, reached, interrupted = snapshot(), threading.Event(), threading.Event()

    def pause(value):
        reached.set()
        interrupted.wait(60)
        return value

    def interrupt():
        reached.wait(60)
        con.interrupt()
        interrupted.set()

    con.create_function("pause", pause, ["BIGINT"], "BIGINT", type="arrow")
    con.execute("CREATE VIEW slow AS SELECT * REPLACE (pause(i) AS i) FROM t")
    threading.Thread(target=interrupt).start()
    with pytest.raises(duckdb.InterruptException):
        write(con, "slow", "out.parquet", "overwrite = true")
    assert snapshot() == before


def test_it_sees_its_transaction_and_works_from_a_read_only_database(con):
    con.execute("BEGIN; DELETE FROM t WHERE p > 0")
    assert write(con, "t", "out.parquet")[1] == 6667
    con.execute(
        "ROLLBACK; ATTACH 'old.db'; CREATE TABLE old.t AS FROM t; DETACH old; ATTACH 'old.db' (READ_ONLY); USE old"
    )
    assert write(con, "t", "out", f"{BY}, partition_by = 'p'")[1] == 20000


def test_it_writes_only_where_duckdb_may(tmp_path):
    (tmp_path / "allowed").mkdir()
    with connect(BUILD) as con:
        con.execute("CREATE TABLE t AS SELECT 1 AS a, 2 AS b")
        con.execute("SET allowed_directories = ['allowed']; SET enable_external_access = false")
        assert write(con, "t", "allowed/out")[1] == 1
        for target in ("out", "out.parquet", "allowed/../out"):
            with pytest.raises(duckdb.Error, match="disabled by configuration"):
                write(con, "t", target)
    assert os.listdir() == ["allowed"]


def test_an_argument_of_any_type_gives_an_ordinary_error(con):
    con.execute("CREATE TABLE one AS FROM t LIMIT 1")
    given = {"source": "'one'", "target": "'out'", "columns": "'a'", "overwrite": "true"}
    optional = ["filters", "partition_by", "row_group_size", "file_size", "options", "append"]
    values = [
        "-1",
        "1e300",
        "'nan'::DOUBLE",
        "''",
        "'x'::BLOB",
        "[]",
        "[NULL]",
        "[[1]]",
        "{a: NULL}",
        "(1, 2)",
        "now()",
    ]
    for name, value in itertools.product([*given, *optional], values):
        arguments = ", ".join(f"{key} = {argument}" for key, argument in (given | {name: value}).items())
        with contextlib.suppress(duckdb.BinderException, duckdb.InvalidInputException):
            con.execute(f"PRAGMA lindel_write({arguments})")
        assert con.execute("SELECT count(*) FROM one").fetchall() == [(1,)]
