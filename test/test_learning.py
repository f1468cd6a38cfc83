"""Layouts that are learnt from filters: what fresh filters read of them, and what their footers give away."""

import json
import random
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import duckdb_lindel

pytestmark = pytest.mark.usefixtures("in_scratch_directory")

GROUPS = 64


@pytest.fixture(autouse=True)
def table(con):
    """Four independent columns, each even from 0 to 999."""
    columns = ", ".join(f"(hash(i, '{name}') % 1000)::INTEGER AS {name}" for name in "abcd")
    con.execute(f"CREATE TABLE t AS SELECT {columns} FROM range({GROUPS * 2048}) r(i)")


def cluster(con, filters, columns=None):
    rows = "FROM lindel_cluster('t', ?, 2048, ?)"
    con.execute(f"COPY ({rows}) TO 'out.parquet' (ROW_GROUP_SIZE 2048)", [columns, filters])


def share_read(boxes, path="out.parquet"):
    """The mean share of row groups that boxes of {column: (low, high)} meet, by PyArrow's reading of the footer."""
    footer = pq.read_metadata(path)
    groups = [footer.row_group(index) for index in range(footer.num_row_groups)]
    spans = [{name: group.column(at).statistics for at, name in enumerate(footer.schema.names)} for group in groups]
    met = [
        all(low <= span[name].max and span[name].min <= high for name, (low, high) in box.items())
        for box in boxes
        for span in spans
    ]
    return sum(met) / len(met)


def sql(box):
    return " AND ".join(f"{name} BETWEEN {low} AND {high}" for name, (low, high) in box.items())


def windows(names, width, count, seed, starts=range(1000)):
    rng = random.Random(seed)
    return [{name: (low := rng.choice(starts), low + width) for name in names} for _ in range(count)]


def test_one_example_serves_other_constants(con):
    cluster(con, ["a = 17 AND b = 980"])
    # An even grid reads one group, and a tree that fits only the example reads about a third of them.
    assert share_read(windows("ab", 0, 100, seed=1)) < 2.5 / GROUPS


def test_a_placeholder_is_a_typical_value(con):
    cluster(con, ["SELECT * FROM t WHERE c = ? AND d BETWEEN $1 AND $2"])
    assert share_read(windows("cd", 0, 100, seed=1)) < 2 / GROUPS


def test_a_hot_spot_is_kept(con):
    recent = range(880, 980)

    def queries(seed, starts):
        return [a | b for a, b in zip(windows("a", 20, 30, seed, starts), windows("b", 0, 30, -seed - 9), strict=True)]

    # The other filters compete for the same cuts.
    others = [sql(box) for box in windows("c", 0, 30, seed=3)]
    cluster(con, [sql(box) for box in queries(1, range(980))] + others)
    spread = share_read(queries(2, recent))
    cluster(con, [sql(box) for box in queries(1, recent)] + others)
    assert share_read(queries(2, recent)) < 0.6 * spread


@pytest.mark.parametrize(("often", "seldom"), ["ab", "ba"])
def test_a_filter_that_repeats_weighs_more(con, often, seldom):
    cluster(con, [f"{often} = ?"] * 16 + [f"{seldom} = ?"])
    assert 4 * share_read(windows(often, 0, 50, seed=1)) < share_read(windows(seldom, 0, 50, seed=1)) < 0.8


def test_a_column_with_more_weight_is_cut_more(con):
    cluster(con, None, {"a": 1, "b": 9})
    assert 1.5 * share_read(windows("b", 0, 50, seed=1)) < share_read(windows("a", 0, 50, seed=1))


def test_columns_add_to_filters(con):
    cluster(con, ["a = ?"], ["d"])
    assert all(share_read(windows(name, 0, 50, seed=1)) < 0.35 for name in "ad")


def test_cuts_fall_where_constants_recur(con):
    def queries(seed):
        return [
            a | b
            for a, b in zip(windows("a", 124, 40, seed, range(0, 1000, 125)), windows("b", 0, 40, -seed), strict=True)
        ]

    cluster(con, [sql(box) for box in queries(1)])
    # With eight slabs that end anywhere, nearly every window would meet two of them.
    assert share_read(queries(2)) < 2 / GROUPS


def test_a_list_of_values_is_served(con):
    cluster(con, ["a IN (5, 400, 870)", "b < 900 AND c > 100"])
    assert share_read(windows("a", 0, 50, seed=1)) < 0.1


def test_the_most_filters_on_the_most_columns(con):
    columns = ", ".join(f"hash(i, {at}) % 1000 AS c{at}" for at in range(32))
    con.execute(f"CREATE OR REPLACE TABLE t AS SELECT {columns} FROM range(16384) r(i)")
    filters = "SELECT list('c' || if(i % 10 = 0, i // 10 % 32, 31) || ' = ' || i % 997) FROM range(100000) r(i)"
    con.execute(f"SET VARIABLE log = ({filters})")
    con.execute("PRAGMA lindel_write('t', 'out.parquet', filters = getvariable('log'), row_group_size = 2048)")
    assert share_read(windows(["c31"], 0, 50, seed=1)) < 0.2
    assert len(pq.read_metadata("out.parquet").metadata[b"lindel"]) < 30_000


# No row has any of these, so they cannot be in a file's statistics either.
SECRETS = ["7395173", "31337.25", "secret-patient", "2031-07-19", "private_table", "hidden note"]
PRIVATE_FILTERS = [
    "a = 7395173 OR a = 3",
    "b < 100 AND price < 31337.25 /* hidden note */",
    "name IN ('secret-patient', 'name 7')",
    "FROM people p JOIN private_table USING (a) WHERE p.day BETWEEN '2025-02-01' AND DATE '2031-07-19' AND a < 500",
]
WRITE = "PRAGMA lindel_write('people', {}, filters = getvariable('filters'))"


def write_in_sql(con):
    con.execute(WRITE.format("'out/one.parquet'"))


def write_partitions(con):
    con.execute(WRITE.format("'out', partition_by = ['half']"))


def write_in_python(con):
    duckdb_lindel.write(con, "people", "out", filters=PRIVATE_FILTERS)


def append(con):
    con.execute(WRITE.format("'out'"))
    con.execute("PRAGMA lindel_write('people', 'out', append = true)")


def optimize(con):
    con.execute("COPY people TO 'out/plain.parquet'")
    con.execute("PRAGMA lindel_optimize('out', filters = getvariable('filters'))")


def optimize_in_python(con):
    con.execute("COPY people TO 'out/plain.parquet'")
    duckdb_lindel.optimize(con, "out", filters=PRIVATE_FILTERS)


@pytest.mark.parametrize(
    "write", [write_in_sql, write_partitions, write_in_python, append, optimize, optimize_in_python]
)
def test_no_constant_is_stored(con, write):
    people = "a, b, c * 100 AS price, 'name ' || d AS name, DATE '2024-01-01' + c AS day, a % 2 AS half"
    con.execute(f"CREATE TABLE people AS SELECT {people} FROM t LIMIT 30000")
    con.execute("SET VARIABLE filters = ?", [PRIVATE_FILTERS])
    Path("out").mkdir()
    write(con)
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert files
    for path in files:
        assert [secret for secret in SECRETS if secret.encode() in path.read_bytes()] == []
        if path.suffix == ".parquet":
            record = pq.read_metadata(path).metadata[b"lindel"].decode()
            workload = json.loads(record)["workload"]
            assert {axis["path"][0] for axis in workload["axes"]} == {"a", "b", "price", "name", "day"}
            assert len(workload["patterns"]) == len(PRIVATE_FILTERS)
            assert "name 7" not in record and "2025-" not in record
    assert con.sql("SELECT name FROM duckdb_variables()").fetchall() == [("filters",)]


def test_an_append_is_clustered_for_the_same_filters(con):
    con.execute("PRAGMA lindel_write('t', 'out', filters = ['b = 5 AND c = 700'], row_group_size = 2048)")
    first = set(Path("out").glob("*.parquet"))
    # The footer has places in rank, so they suit a batch with other values.
    con.execute("CREATE TABLE later AS SELECT a, b + 5000 AS b, c + 5000 AS c, d FROM t")
    con.execute("PRAGMA lindel_write('later', 'out', append = true)")
    [appended] = set(Path("out").glob("*.parquet")) - first
    assert share_read(windows("bc", 0, 100, seed=1, starts=range(5000, 6000)), appended) < 2.5 / GROUPS


def test_optimize_clusters_for_filters(con):
    con.execute("PRAGMA lindel_write('t', 'out', columns = ['a'], row_group_size = 2048)")
    con.execute("PRAGMA lindel_optimize('out', filters = ['b = 5 AND c = 700'])")
    [rewritten] = Path("out").glob("*.parquet")
    assert share_read(windows("bc", 0, 100, seed=1), rewritten) < 2.5 / GROUPS


def test_from_the_query_log_to_a_file(con):
    con.execute("CALL enable_logging('QueryLog')")
    for value in range(0, 1000, 200):
        con.execute(f"SELECT count(*) FROM t AS x WHERE x.b = {value}").fetchall()
        con.execute("SELECT avg(a) FROM t WHERE d BETWEEN ? AND ?", [value, value + 5]).fetchall()
        con.sql("FROM t").filter(f"b = {value + 1}").fetchall()
    con.execute("CREATE TABLE other AS SELECT 1 AS a; FROM other WHERE a = 1; DELETE FROM t WHERE a = 3")
    con.execute("CALL disable_logging(); INSERT INTO t VALUES (3, 3, 3, 3)")
    con.execute("SET VARIABLE queries = (SELECT list(message) FROM duckdb_logs WHERE type = 'QueryLog')")
    con.execute("PRAGMA lindel_write('t', 'out.parquet', filters = getvariable('queries'), row_group_size = 2048)")
    assert all(share_read(windows(name, 0, 50, seed=1)) < 0.3 for name in "bd")
    assert share_read(windows("a", 0, 50, seed=1)) > 0.95
    assert con.execute("SELECT count(*) FROM t WHERE a = 3").fetchone() == (1,)
