"""Layouts that other tools get wrong, judged by the statistics of the Parquet files that DuckDB writes."""

import pytest

from conftest import BUILD
from tools import datasets
from tools.extension import connect
from tools.scans import row_groups_read

ROWS = 200 * 2048
ORDERS = {
    "key": "FROM t ORDER BY lindel_key((SELECT lindel_fit(x, y) FROM t), x, y)",
    "cluster": "FROM lindel_cluster('t', ['x', 'y'], 2048)",
}
either_order = pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(con, order, x, y):
    con.execute(f"CREATE OR REPLACE TABLE t AS SELECT {x} AS x, {y} AS y FROM range({ROWS}) r(i)")
    con.execute(f"COPY ({order}) TO 'f.parquet' (ROW_GROUP_SIZE 2048)")


def share_read(con, column, path="f.parquet"):
    """The mean share of groups whose statistics admit a random row's value."""
    [of] = con.table("t").select(column).types
    [(share,)] = con.execute(
        f"SELECT avg(coalesce(v BETWEEN stats_min_value::{of} AND stats_max_value::{of}, false)::INTEGER) "
        f"FROM parquet_metadata('{path}'), (SELECT {column} AS v FROM t WHERE v IS NOT NULL AND rowid % 401 = 7) "
        f"WHERE path_in_schema = '{column}'"
    ).fetchall()
    return share


@either_order
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ("'https://example.com/a/long/shared/prefix/' || hash(i) % 50000", "hash(i, 1) % 100000"),
        ("hash(i) >> 32", "hash(i, 1) % 256"),
        ("exp(hash(i) % 100000 / 1e3)", "md5((hash(i, 1) % 9999)::VARCHAR)::UUID"),
    ],
    ids=["long prefix", "unlike ranges", "skew"],
)
def test_a_filter_on_either_column_skips_most_groups(con, order, x, y):
    write(con, order, x, y)
    assert share_read(con, "x") < 0.3 and share_read(con, "y") < 0.3


@either_order
def test_one_outlier_costs_less_than_a_tenth(con, order):
    time = "TIMESTAMP '2024-01-01' + to_seconds(hash(i) % 30000000)"
    shares = []
    # The second outlier is so frequent that the sample is sure to hold it.
    for outlier in ("false", "i = 77", "i % 10000 = 77"):
        write(con, order, f"if({outlier}, TIMESTAMP '9999-12-31', {time})", "hash(i, 1) % 100000")
        shares.append(share_read(con, "x") + share_read(con, "y"))
    assert max(shares) < 1.1 * shares[0]


@either_order
def test_rows_with_a_null_cluster_by_their_other_column(con, order):
    write(con, order, "if(i % 2 = 0, hash(i) % 100000, NULL)", "if(i % 2 = 1, hash(i) % 100000, NULL)")
    assert share_read(con, "x") < 0.03 and share_read(con, "y") < 0.03


def test_rows_appended_past_the_range_of_one_column_cluster_by_the_other(con):
    con.execute("SET VARIABLE model = (SELECT lindel_fit(i, hash(i) % 100000) FROM range(1000000) r(i))")
    write(con, "FROM t ORDER BY lindel_key(getvariable('model'), x, y)", "1000000 + i", "hash(i) % 100000")
    assert share_read(con, "y") < 0.05


def test_a_long_tail_has_a_group_of_its_own(con):
    write(con, ORDERS["cluster"], "1e6 / (1 + hash(i) % 1000000)", "hash(i, 1) % 100000")
    assert row_groups_read(con, "SELECT sum(y) FROM 'f.parquet' WHERE x > 1000") == (1, 200)


@pytest.mark.parametrize("size", [2048, 5000])
def test_groups_of_distinct_points_do_not_overlap(con, size):
    con.execute(f"CREATE TABLE t AS SELECT hash(i) AS x, hash(i, 1) AS y FROM range({ROWS + 5}) r(i)")
    con.execute(f"COPY (FROM lindel_cluster('t', ['x', 'y'], {size})) TO 'f.parquet' (ROW_GROUP_SIZE {size})")
    overlaps = """
        WITH spans AS (
            SELECT row_group_id AS id, column_id, stats_min_value::UBIGINT AS low, stats_max_value::UBIGINT AS high
            FROM parquet_metadata('f.parquet'))
        SELECT a.id, b.id FROM spans a JOIN spans b USING (column_id)
        WHERE a.id < b.id AND a.low <= b.high AND b.low <= a.high GROUP BY ALL HAVING count(*) = 2
    """
    assert con.execute(overlaps).fetchall() == []


def test_a_table_too_large_to_plan_at_once_is_still_tiled(con):
    """The groups' boxes cover the square once. Along a Hilbert curve they would cover it 1.4 times."""
    con.execute("CREATE VIEW t AS SELECT hash(i) / 2 ** 64 AS x, hash(i, 1) / 2 ** 64 AS y FROM range(8400000) r(i)")
    con.execute("CREATE TABLE clustered AS FROM lindel_cluster('t', ['x', 'y'], 2048)")
    areas = "SELECT (max(x) - min(x)) * (max(y) - min(y)) AS area FROM clustered GROUP BY rowid // 2048"
    assert con.execute(f"SELECT sum(area) FROM ({areas})").fetchall()[0][0] < 1.02


def test_a_geometry_column_prunes(con):
    datasets.load(con, "cities")
    con.execute("CREATE VIEW places AS SELECT name, format('POINT ({} {})', lon, lat)::GEOMETRY AS geom FROM cities")
    options = "ROW_GROUP_SIZE 2048, GEOPARQUET_VERSION 'V2'"
    con.execute(f"COPY (FROM lindel_cluster('places', ['geom'], 2048)) TO 'f.parquet' ({options})")
    query = "SELECT list(name) FROM 'f.parquet' WHERE geom && 'LINESTRING (13.3 52.4, 13.5 52.6)'::GEOMETRY"
    read, groups = row_groups_read(con, query)
    assert read <= 2 and groups > 100


def test_spilling_and_threads_change_nothing(tmp_path):
    source = (
        "SELECT i, hash(i) % 1000 AS x, (hash(i, 1) % 100000) ** 3 AS y, 'v' || i % 9 AS z FROM range(1500000) r(i)"
    )
    connect(BUILD).execute(f"COPY ({source}) TO 'source.parquet'")
    results = []
    for limit, threads in (("4GB", 3), ("80MB", 1)):
        with connect(BUILD, memory_limit=limit, threads=threads, temp_directory=limit) as con:
            con.execute("COPY (FROM lindel_cluster('source.parquet', ['x', 'y', 'z'])) TO 'f.parquet'")
            assert (tmp_path / limit).exists() == (limit == "80MB")
            groups = "SELECT count(*), sum(i), sum(hash(x, y, z, file_row_number // 122880)) FROM 'f.parquet'"
            results += con.execute(groups).fetchall()
    assert results[0] == results[1] and results[0][:2] == (1_500_000, 1_500_000 * 1_499_999 // 2)


@pytest.mark.parametrize("text", ["md5(i::VARCHAR)", "'user_' || i", "make_timestamp(i * 987654321)::VARCHAR"])
@pytest.mark.parametrize("other", ["", ", i % 2 = 0"])
def test_the_most_tiles_of_strings_are_balanced(con, text, other):
    con.execute(f"CREATE TABLE t AS SELECT i, {text} AS text FROM range(200000) r(i)")
    con.execute(f"SET VARIABLE model = (SELECT lindel_fit(text{other}) FROM t)")
    sizes = f"SELECT count(*) AS n FROM t GROUP BY lindel_tile(getvariable('model'), 1024, text{other})"
    assert con.execute(f"SELECT max(n) FROM ({sizes})").fetchall()[0][0] < 2 * 200000 / 1024


def test_groups_of_many_pages_skip_by_a_number_beside_a_unique_string(con):
    con.execute("CREATE TABLE t AS SELECT md5(i::VARCHAR) AS name, hash(i) % 1000 AS n FROM range(32 * 16384) r(i)")
    con.execute("CREATE TABLE c AS FROM lindel_cluster('t', ['name', 'n'], 16384)")
    widths = "SELECT max(n) - min(n) AS width FROM c GROUP BY rowid // 16384"
    assert con.execute(f"SELECT avg(width) FROM ({widths})").fetchall()[0][0] < 700


def test_few_groups_leave_no_column_unsorted(con):
    columns = "'u' || hash(i) % 5000 AS name, md5(i::VARCHAR)::UUID AS id, hash(i, 1) % 30000000 AS moment"
    con.execute(f"CREATE TABLE t AS SELECT {columns} FROM range(25 * 2048) r(i)")
    numbered = "SELECT *, row_number() OVER () - 1 AS n FROM lindel_cluster('t', ['name', 'id', 'moment'], 2048)"
    widths = f"SELECT max(moment) - min(moment) AS width FROM ({numbered}) GROUP BY n // 2048"
    assert con.execute(f"SELECT avg(width) / 30000000 FROM ({widths})").fetchall()[0][0] < 0.7
