"""lindel_cluster gives the rows that DuckDB would read from a source, or says why it cannot."""

import os
from pathlib import Path

import duckdb
import pyarrow
import pytest


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def clustered(con, source, columns=("k",), select="*"):
    return con.execute(f"SELECT {select} FROM lindel_cluster(?, ?)", [source, list(columns)]).fetchall()


@pytest.mark.parametrize("source", ["part*.{}", "./part?.{}", ["part1.{}", "part2.{}"]], ids=str)
@pytest.mark.parametrize("ending", ["parquet", "csv", "json", "csv.gz"])
def test_the_files_of_a_glob_are_matched_by_name(con, source, ending):
    con.execute(f"COPY (SELECT 1 AS k, 10 AS u) TO 'part1.{ending}'")
    con.execute(f"COPY (SELECT 20.75::DOUBLE AS u, 'new' AS w, 2 AS k) TO 'part2.{ending}'")
    source = source.format(ending) if isinstance(source, str) else [name.format(ending) for name in source]
    assert clustered(con, source, select="k, u, w") == [(1, 10.0, None), (2, 20.75, "new")]


def test_a_struct_may_gain_a_field(con):
    con.execute("COPY (SELECT 1 AS k, {a: 1} AS s) TO 'a.parquet'; COPY (SELECT 2 k, {b: 'x', a: 2} s) TO 'b.parquet'")
    assert clustered(con, "*.parquet") == [(1, {"a": 1, "b": None}), (2, {"a": 2, "b": "x"})]


@pytest.mark.parametrize("name", ["main.parquet", "g.json", ".hid.csv", "a..b.parquet", "it's.parquet", "数据 1.csv"])
def test_a_file_is_not_taken_for_a_table(con, name):
    con.execute("COPY (SELECT 3 - i AS k FROM range(3) r(i)) TO ?", [name])
    assert clustered(con, name) == [(1,), (2,), (3,)]


@pytest.mark.parametrize("source", ["lake", "lake/", "./lake"])
def test_a_folder_gives_its_parquet_files(con, source):
    con.execute(
        "COPY (SELECT 3 - i AS k, i % 2 AS odd FROM range(3) r(i)) TO 'lake' (FORMAT parquet, PARTITION_BY odd)"
    )
    assert clustered(con, source) == [(1, 0), (2, 1), (3, 0)]


def test_a_table_wins_over_a_folder(con):
    con.execute(
        "COPY (SELECT 1 AS k, 0 AS p) TO 'lake' (FORMAT parquet, PARTITION_BY p); CREATE TABLE lake AS SELECT 7 k"
    )
    assert clustered(con, "lake") == [(7,)]


@pytest.mark.parametrize(
    "name", ["__lindel_rows", "__lindel_layout", "__lindel_column", "profile", "columns", "is_large"]
)
def test_columns_may_have_the_names_that_lindel_uses(con, name):
    con.execute(f"CREATE TABLE t AS SELECT 1 - i AS k, i AS {name} FROM range(2) r(i)")
    assert (clustered(con, "t"), clustered(con, "t", [name])) == ([(0, 1), (1, 0)], [(1, 0), (0, 1)])


def test_a_column_that_is_named_twice_is_refused(con):
    with pytest.raises(duckdb.Error, match=r"lindel_cluster: .*twice"):
        clustered(con.execute("CREATE TABLE t AS SELECT 1 AS k"), "t", ["k", "K"])


@pytest.mark.parametrize("call", ["FROM lindel_cluster('t', ['wkb'])", "SELECT lindel_fit(wkb) FROM t"])
def test_wkb_is_not_sorted_as_bytes(con, call):
    con.execute("CREATE TABLE t AS SELECT st_aswkb(format('POINT ({} 1)', i)::GEOMETRY) AS wkb FROM range(9) r(i)")
    with pytest.raises(duckdb.Error, match="st_geomfromwkb"):
        con.execute(call).fetchall()


@pytest.mark.parametrize("place", ["{x: x, y: y}", "{xmin: x - 1, ymin: y - 1, xmax: x + 1, ymax: y + 1}"])
def test_a_box_or_a_point_gives_two_axes(con, place):
    con.execute(
        f"CREATE TABLE t AS SELECT i % 256 * 1e0 AS x, i // 256 * 1e0 AS y, {place} AS p FROM range(65536) r(i)"
    )
    con.execute("CREATE TABLE c AS FROM lindel_cluster('t', ['p'], 4096)")
    sides = con.execute("SELECT max(x) - min(x), max(y) - min(y) FROM c GROUP BY rowid // 4096").fetchall()
    assert max(map(max, sides)) < 128


def test_equal_rows_are_shared_out_over_the_groups(con):
    """A run of equal rows is cut where a group ends, so the rows after it still start on an edge."""
    value = "if(i % 3 = 0, 0, hash(i, {}) % 1000000 + 1)"
    con.execute(f"CREATE TABLE t AS SELECT {value.format(1)} AS x, {value.format(2)} AS y FROM range(700000) r(i)")
    con.execute("CREATE TABLE c AS FROM lindel_cluster('t', ['x', 'y'], 8192)")
    areas = "SELECT (max(x) - min(x)) * (max(y) - min(y)) / 1e12 AS area FROM c GROUP BY rowid // 8192"
    assert con.execute(f"SELECT sum(area) FROM ({areas})").fetchone()[0] < 1.01


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_at_once(con):
    os.mkfifo("pipe.csv")
    with pytest.raises(duckdb.Error, match=r"lindel_cluster: .* is a pipe.*CREATE TABLE"):
        clustered(con, "pipe.csv")


@pytest.mark.parametrize("value", ["uuidv7()", "random()", "uuid()::VARCHAR", "nextval('counter')"])
def test_a_volatile_view_is_refused_and_the_cure_works(con, value):
    con.execute(f"CREATE SEQUENCE counter; CREATE VIEW v AS SELECT {value} AS k FROM range(5000)")
    with pytest.raises(duckdb.Error, match=r"lindel_cluster: the source gave other values .* MATERIALIZED"):
        clustered(con, "v")
    rows = con.execute("WITH kept AS MATERIALIZED (FROM v) FROM lindel_cluster('kept', ['k'], 2048)").fetchall()
    assert len(rows) == 5000 and set(rows[:2048]) == set(sorted(rows)[:2048])


def test_a_source_that_reads_once_is_refused_and_the_cure_works(con):
    class Stream:
        def __init__(self):
            self.reader = pyarrow.table({"a": range(5000)}).to_reader()

        def __arrow_c_schema__(self):
            return self.reader.schema.__arrow_c_schema__()

        def __arrow_c_stream__(self, requested_schema=None):
            return self.reader.__arrow_c_stream__(requested_schema)

    # Which of the scans gets the rows is a race between the threads.
    for threads in [1, 2, *[8] * 40]:
        con.register("stream", Stream()).execute(f"SET threads = {threads}")
        with pytest.raises(duckdb.Error, match=r"lindel_cluster: the source gave .* MATERIALIZED"):
            con.execute("FROM lindel_cluster('stream', ['a'])").fetchall()
    con.register("stream", Stream())
    cured = "WITH kept AS MATERIALIZED (FROM stream) SELECT count(*) FROM lindel_cluster('kept', ['a'])"
    assert con.execute(cured).fetchall() == [(5000,)]


@pytest.mark.parametrize("name", ["lake", "lake/"])
@pytest.mark.parametrize(
    "query",
    [
        "FROM '{}'",
        "SELECT count(*) FROM '{}'",
        "FROM lindel_cluster('{}', ['x'])",
        "FROM lindel_advise('{}', ['x = 1'])",
        "FROM lindel_score('{}', ['x'])",
    ],
)
def test_a_table_format_is_not_read_as_a_folder(con, query, name):
    Path("lake/_delta_log").mkdir(parents=True)
    con.execute("COPY (SELECT 1 AS x) TO 'lake/removed.parquet'")
    with pytest.raises(duckdb.Error, match="belongs to a Delta table"):
        con.execute(query.format(name)).fetchall()


def test_a_file_wins_over_what_its_name_matches_as_a_glob(con):
    con.execute("COPY (SELECT 1 AS x) TO 'data[1].parquet'; COPY (SELECT 2 AS x) TO 'data1.parquet'")
    assert con.sql("FROM lindel_cluster('data[1].parquet', ['x'])").fetchall() == [(1,)]
    assert con.sql("SELECT min FROM lindel_row_groups('data[1].parquet', 'x')").fetchall() == [("1",)]


def test_no_parquet_file_of_a_folder_is_passed_over(con):
    Path("folder").mkdir()
    for name in ["000000_0", "b.parq", "c.PARQUET"]:
        con.execute(f"COPY (SELECT 1 AS x) TO 'folder/{name}' (FORMAT parquet)")
    assert con.sql("SELECT count(*) FROM lindel_cluster('folder', ['x'])").fetchall() == [(3,)]
    assert con.sql("SELECT rows FROM lindel_overlap('folder', 'x = 1')").fetchall() == [(3,)]
