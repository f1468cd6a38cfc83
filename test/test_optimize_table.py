"""lindel_optimize on native tables."""

from contextlib import suppress

import duckdb
import pytest

from duckdb_lindel import optimize

CATALOG = [
    "SELECT sql, comment FROM duckdb_tables()",
    "SELECT column_name, comment FROM duckdb_columns() WHERE NOT internal",
    "SELECT sql FROM duckdb_indexes()",
    "SELECT sequence_name, last_value FROM duckdb_sequences()",
    "FROM duckdb_variables()",
    "FROM seen ORDER BY ALL",
]


def groups_holding(con, table, group_rows, condition):
    """Counted from the rows in their stored order, after checking that the groups have that size."""
    sizes = con.sql(f"SELECT max(start + count) FROM pragma_storage_info('{table}') GROUP BY row_group_id").fetchall()
    assert sum(size != (group_rows,) for size in sizes) <= 1
    numbered = f"SELECT *, (row_number() OVER (ORDER BY rowid) - 1) // {group_rows} AS number FROM {table}"
    return len(con.sql(f"SELECT number FROM ({numbered}) GROUP BY number HAVING {condition}").fetchall())


def test_all_that_belongs_to_the_table_stays(con):
    con.execute("""
        CREATE SEQUENCE ids; CREATE TABLE shops (id INTEGER PRIMARY KEY); INSERT INTO shops VALUES (1);
        CREATE TABLE "My T" (
            id INTEGER PRIMARY KEY DEFAULT nextval('ids'), twice AS (2 * x), x INTEGER NOT NULL CHECK (x >= 0),
            name VARCHAR COLLATE nocase UNIQUE, mood ENUM ('ok', 'sad') DEFAULT 'ok', shop INTEGER REFERENCES shops,
            big HUGEINT, nested STRUCT(s VARCHAR, l VARCHAR[]));
        INSERT INTO "My T" (x, name, shop, big, nested)
            SELECT hash(i) % 100, 'a rather long name ' || i, 1, (1::HUGEINT << 100) + i,
                if(i % 2 = 0, {s: repeat('é', 20), l: ['l']}, NULL)
            FROM range(5000) _(i);
        CREATE INDEX by_x ON "My T" (x); CREATE VIEW seen AS FROM "My T";
        COMMENT ON TABLE "My T" IS 'kept'; COMMENT ON COLUMN "My T".x IS 'too'
    """)
    before = [con.sql(query).fetchall() for query in CATALOG]
    assert optimize(con, "my t", "x") == (None, None, None, None, 5000, None, None, [], [])
    assert [con.sql(query).fetchall() for query in CATALOG] == before
    stored = con.sql('SELECT x FROM "My T" ORDER BY rowid').fetchall()
    assert stored == sorted(stored)
    assert con.sql('SELECT count(*) FROM "My T" WHERE id = 77').fetchall() == [(1,)]
    with pytest.raises(duckdb.ConstraintException):
        con.execute('INSERT INTO "My T" (id, x) VALUES (77, 0)')


@pytest.mark.parametrize("keeps_order", [True, False])
def test_the_cuts_fall_on_the_row_groups_of_its_database(con, tmp_path, keeps_order):
    con.execute(f"SET preserve_insertion_order = {keeps_order}; ATTACH '{tmp_path}/a.db' (ROW_GROUP_SIZE 8192)")
    con.execute("CREATE TABLE a.t AS SELECT hash(i) % 1000 AS x, hash(-i) % 1000 AS y FROM range(16 * 8192) _(i)")
    optimize(con, "a.t", ["x", "y"])
    con.execute("CHECKPOINT a")
    for x, y in [(100, 100), (400, 900), (630, 370), (880, 130)]:
        holds_point = f"{x} BETWEEN min(x) AND max(x) AND {y} BETWEEN min(y) AND max(y)"
        assert groups_holding(con, "a.t", 8192, holds_point) == 1


def test_no_cut_is_spent_on_what_string_statistics_cannot_show(con):
    con.execute(
        "CREATE TABLE t AS SELECT 'https://example.com/' || hash(i) % 999 AS url, hash(-i) % 1000 AS x "
        "FROM range(4 * 122880) _(i)"
    )
    optimize(con, "t", ["url", "x"])
    con.execute("CHECKPOINT")
    assert groups_holding(con, "t", 122880, "100 BETWEEN min(x) AND max(x)") == 1


def test_it_is_part_of_the_caller_s_transaction(con):
    con.execute("CREATE TABLE t AS FROM (VALUES (3), (1)) _(x); BEGIN; INSERT INTO t VALUES (2)")
    optimize(con, "t", filters=["x = 1"])
    assert con.sql("FROM t").fetchall() == [(1,), (2,), (3,)]
    assert con.cursor().sql("FROM t").fetchall() == [(3,), (1,)]
    assert con.execute("ROLLBACK; FROM t").fetchall() == [(3,), (1,)]


def test_the_work_of_other_connections_is_not_lost(con):
    other = con.cursor()
    con.execute("CREATE TABLE t AS FROM (VALUES (3), (1)) _(x); BEGIN; FROM t")
    other.execute("INSERT INTO t VALUES (2)")
    optimize(con, "t", "x")
    assert con.execute("COMMIT; FROM t ORDER BY x").fetchall() == [(1,), (2,), (3,)]

    con.execute("BEGIN; FROM t")
    other.execute("UPDATE t SET x = 4 WHERE x = 3")
    with pytest.raises(duckdb.Error):
        optimize(con, "t", "x")
        con.commit()
    with suppress(duckdb.TransactionException):
        con.rollback()
    con.execute("CHECKPOINT")
    optimize(con, "t", "x")
    assert con.sql("FROM t").fetchall() == [(1,), (2,), (4,)]


@pytest.mark.parametrize("index", ["", "CREATE INDEX by_x ON t (x)", "ALTER TABLE t ADD PRIMARY KEY (x)"])
@pytest.mark.parametrize(
    "order",
    [
        "begin_b begin_a optimize commit_a update commit_b",
        "begin_b begin_a optimize update commit_a commit_b",
        "begin_b begin_a optimize update commit_b close_b commit_a",
        "begin_b update begin_a optimize commit_a commit_b",
        "begin_b update begin_a optimize commit_b commit_a",
        "begin_a update close_b optimize commit_a",
        "begin_a optimize update close_b commit_a",
        "begin_b optimize update commit_b",
    ],
)
def test_an_update_holds_or_one_side_fails(con, order, index):
    con.execute(f"CREATE TABLE t AS FROM (VALUES (3, 'old'), (1, 'old')) _(x, v); {index}; CHECKPOINT")
    a, b, failed = con.cursor(), con.cursor(), set()
    steps = {
        "begin_a": (a, "BEGIN; FROM t"),
        "optimize": (a, "PRAGMA lindel_optimize('t', columns = ['x'])"),
        "commit_a": (a, "COMMIT"),
        "begin_b": (b, "BEGIN; FROM t"),
        "update": (b, "UPDATE t SET v = 'new' WHERE x = 3"),
        "commit_b": (b, "COMMIT"),
        "close_b": (b, None),
    }
    for side, statement in map(steps.get, order.split()):
        try:
            side.execute(statement).fetchall() if statement and side not in failed else side.close()
        except (duckdb.TransactionException, duckdb.InvalidInputException):
            failed.add(side)
    assert con.sql("FROM t ORDER BY x").fetchall() == [(1, "old"), (3, "old" if b in failed else "new")]
    assert len(failed) < 2


def test_a_read_only_table_is_refused_and_the_search_path_stays(con, tmp_path):
    attach = f"ATTACH '{tmp_path}/a.db'"
    con.execute(f"{attach}; CREATE TABLE a.t AS SELECT 1 AS x; DETACH a; {attach} (READ_ONLY)")
    with pytest.raises(duckdb.Error, match="read-only"):
        optimize(con, "a.t", "x")
    assert con.sql("SELECT current_database()").fetchall() == [("memory",)]


def test_a_conflict_leaves_the_search_path_as_it_was(con):
    con.execute("CREATE TABLE t AS FROM range(3) _(x)")
    other = con.cursor().execute("BEGIN; ALTER TABLE t ADD COLUMN y INTEGER")
    with pytest.raises(duckdb.TransactionException):
        optimize(con, "t", "x")
    other.close()
    assert con.sql("SELECT current_setting('search_path')").fetchall() == [("",)]


def test_a_name_means_the_table_that_sql_would_find(con, tmp_path, monkeypatch):
    con.execute("CREATE TABLE t (x INTEGER, y AS (x)); CREATE TEMP TABLE t AS FROM (VALUES (2, 7), (1, 8)) _(x, y)")
    optimize(con, "t", "x")
    assert con.sql("FROM t").fetchall() == [(1, 8), (2, 7)]
    assert optimize(con, "memory.main.t", "x").rows_written == 0

    monkeypatch.chdir(tmp_path)
    con.execute("PRAGMA lindel_write('t', 't', columns = ['x'])")
    with pytest.raises(duckdb.Error, match="both a table and a folder"):
        optimize(con, "t", "x")
    assert optimize(con, "t/").files_read == 0
