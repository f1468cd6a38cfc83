"""The estimates of lindel_advise, against the files that its own statements write."""

import random
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("in_scratch_directory")

EVENTS = """
    SELECT TIMESTAMP '2024-01-01' + to_seconds(i * 60) AS "logged at", (hash(i, 1) % 200)::INTEGER AS shop,
        'kind ' || hash(i, 2) % 7 AS kind, if(i % 50 = 0, NULL, 1e6 / (1 + hash(i, 3) % 100000)) AS latency
    FROM range(300000) t(i)"""


def event_filters():
    rng = random.Random(1)
    kinds = [
        lambda: f"""shop = {rng.randrange(200)} AND "logged at" >= '2024-07-{rng.randint(1, 25)}'""",
        lambda: f"FROM events WHERE kind = 'kind {rng.randrange(7)}' AND shop < {rng.randrange(100)}",
        lambda: f"latency > {rng.choice([500, 5000])} OR latency IS NULL",
        lambda: f"""date_trunc('day', "logged at") = '2024-0{rng.randint(1, 6)}-15'""",
    ]
    return [kind() for kind in kinds for _ in range(8)] + ["shop = ?", "FROM events", "SET threads = 1"]


def shares(con, path):
    means = "avg(rows_read / rows), avg(row_groups_read / row_groups)"
    return con.execute(f"SELECT {means} FROM lindel_overlap(?, getvariable('filters'))", [path]).fetchone()


def assert_estimates_hold(con, source, arguments=""):
    """Returns the true share of rows for each layout."""
    before = set(Path().iterdir())
    advice = con.execute(f"FROM lindel_advise(?, getvariable('filters'){arguments})", [source]).fetchall()
    assert set(Path().iterdir()) == before
    assert [layout for layout, *_ in advice] == ["current", "order by", "learnt"]
    truths = []
    for (_, *estimates, statement), path in zip(
        advice, [source, "events_sorted.parquet", "events_clustered.parquet"], strict=True
    ):
        if statement:
            con.execute(statement)
        truths.append(shares(con, path))
        assert estimates == pytest.approx(truths[-1], rel=0.2), statement
    return [rows for rows, _ in truths]


@pytest.mark.parametrize(("source", "arguments"), [("events", ""), ("events.parquet", ", row_group_size := 10000")])
def test_estimates_are_close(con, source, arguments):
    con.execute(f"CREATE TABLE events AS {EVENTS}; COPY events TO 'events.parquet' (ROW_GROUP_SIZE 4096)")
    con.execute("SET VARIABLE filters = ?", [event_filters()])
    current, ordered, learnt = assert_estimates_hold(con, source, arguments)
    assert learnt < ordered < current


def test_a_large_table_is_sampled(con):
    con.execute("CREATE TABLE events AS SELECT hash(i) % 1000 AS x, hash(-i) % 1000 AS y FROM range(4200000) t(i)")
    filters = [f"{name} BETWEEN {low} AND {low + 20}" for name in "xy" for low in range(0, 1000, 37)]
    con.execute("SET VARIABLE filters = ?", [filters])
    current, ordered, learnt = assert_estimates_hold(con, "events")
    assert 3 * learnt < ordered < current


def test_a_column_with_few_values_goes_first(con):
    con.execute(f"CREATE TABLE events AS {EVENTS}")
    filters = [f"kind = 'kind {at % 7}' AND latency BETWEEN {at + 10} AND {at + 20}" for at in range(20)]
    statements = con.execute("SELECT statement FROM lindel_advise('events', ?)", [filters]).fetchall()
    assert 'ORDER BY "kind", "latency")' in statements[1][0]
