"""lindel_score against the rows of the files, on lindel's own output, and on what its advice leads to."""

import random
import re

import numpy as np
import pyarrow.parquet as pq
import pytest

from tools import datasets

pytestmark = pytest.mark.usefixtures("in_scratch_directory")


def test_scores_predict_what_lookups_of_real_rows_read(con):
    datasets.load(con, "cities")
    orders = {"hash(id)": "unsorted", "id": "partly sorted", "lon": "uneven", "hilbert_encode_latlon(lat, lon)": "good"}
    together = []
    for order, wanted in orders.items():
        con.execute(f"COPY (SELECT lon, lat FROM cities ORDER BY {order}) TO 'f.parquet' (ROW_GROUP_SIZE 2048)")
        scores = con.execute("SELECT expected_share, verdict FROM lindel_score('f.parquet', ['lon', 'lat'])").fetchall()
        for column, (expected, _) in zip(pq.read_table("f.parquet").columns, scores, strict=False):
            values = column.to_numpy()
            groups = np.split(values, range(2048, len(values), 2048))
            read = sum(len(group) * np.mean((values >= group.min()) & (values <= group.max())) for group in groups)
            assert expected == pytest.approx(read / len(values), rel=0.25), order
        assert scores[2][1].split(":")[0] == wanted
        together.append(scores[2][0])
    assert together == sorted(together, reverse=True)


ROWS = 65536
VALUES = {
    "word": "md5(i::VARCHAR)",
    "thousand": "hash(i, 1) % 1000",
    "real": "hash(i, 2) / 2 ** 64",
    "tail": "exp(hash(i, 3) / 2 ** 60)",
    "time": "TIMESTAMP '2024-01-01' + to_minutes(i)",
    "status": "['new', 'paid', 'sent', 'lost'][(hash(i, 4) % 4)::INTEGER + 1]",
    "sparse": "if(hash(i, 5) % 50 = 0, i, NULL)",
    "nans": "if(i % 9000 = 0, 'NaN', hash(i, 6) / 2 ** 64)",
    "geom": "format('POINT ({} {})', hash(i, 7) % 360, hash(i, 8) % 90)::GEOMETRY",
    "part": "i % 4",
}


def create_rows(con, columns, rows=ROWS):
    values = ", ".join(f'{VALUES[name]} AS "{name}"' for name in columns)
    con.execute(f"CREATE OR REPLACE TABLE t AS SELECT {values} FROM range({rows}) numbers(i)")


def judged(con, path, columns=None):
    """Each verdict without its details, and the advice."""
    scores = con.execute("SELECT column_name, verdict, advice FROM lindel_score(?, ?)", [path, columns]).fetchall()
    return {name: verdict.split(":")[0] for name, verdict, _ in scores}, scores[-1][2]


def all_good(*columns):
    return dict.fromkeys([*columns, "(all)"], "good"), None


@pytest.mark.parametrize(
    "columns",
    [
        ["word", "thousand"],
        ["status", "tail", "time"],
        ["sparse", "thousand"],
        ["nans", "time"],
        ["geom", "tail"],
        {"time": 4, "real": 1},
    ],
    ids="-".join,
)
def test_our_own_output_is_good(con, columns):
    create_rows(con, columns)
    options = "ROW_GROUP_SIZE 2048, GEOPARQUET_VERSION 'V2'"
    con.execute(f"COPY (FROM lindel_cluster('t', {columns}, 2048)) TO 'copied.parquet' ({options})")
    assert judged(con, "copied.parquet", columns) == all_good(*columns)
    con.execute(f"PRAGMA lindel_write('t', 'written.parquet', columns = {columns}, row_group_size = 8192)")
    assert judged(con, "written.parquet") == all_good(*columns)
    named = con.execute("FROM lindel_score('written.parquet', ?)", [columns]).fetchall()
    assert con.execute("FROM lindel_score('written.parquet')").fetchall() == named


def test_a_column_that_gave_way_to_a_string_is_good(con):
    create_rows(con, ["word", "thousand"], 32 * 8192)
    con.execute("COPY (FROM lindel_cluster('t', ['word', 'thousand'], 8192)) TO 'f.parquet' (ROW_GROUP_SIZE 8192)")
    assert judged(con, "f.parquet", ["word", "thousand"])[0] == all_good("word", "thousand")[0]
    con.execute("COPY (FROM t ORDER BY word) TO 'f.parquet' (ROW_GROUP_SIZE 8192)")
    verdicts, _ = judged(con, "f.parquet", ["word", "thousand"])
    assert verdicts == {"word": "good", "thousand": "unsorted", "(all)": "uneven"}


@pytest.mark.parametrize("size", ["", ", row_group_size = 2048"])
def test_partitions_are_judged_on_their_own(con, size):
    create_rows(con, ["real", "thousand", "part"], 2 * ROWS)
    con.execute(f"PRAGMA lindel_write('t', 'hive', columns = ['real', 'thousand'], partition_by = ['part']{size})")
    assert judged(con, "hive") == all_good("real", "thousand")
    assert judged(con, "hive/*/*.parquet", ["part", "real", "thousand"]) == all_good("part", "real", "thousand")


def test_a_learnt_layout_is_judged_by_what_it_was_learnt_from(con):
    create_rows(con, ["time", "thousand", "real", "status"])
    filters = [f"time >= TIMESTAMP '2024-02-{day}' AND thousand = {day * 50}" for day in range(10, 15)] * 20
    con.execute("SET VARIABLE log = ?", [[*filters, "real < 0.9"]])
    con.execute("PRAGMA lindel_write('t', 'f.parquet', filters = getvariable('log'), row_group_size = 2048)")
    verdicts, advice = judged(con, "f.parquet")
    assert ({"time", "thousand"} <= verdicts.keys(), set(verdicts.values()), advice) == (True, {"good"}, None)
    assert "status" not in verdicts
    for report in ("lindel_row_groups", "lindel_plot"):
        assert con.execute(f"FROM {report}('f.parquet')").fetchall()


def random_windows(con, columns):
    """Filters that lindel had no part in: each is a range of 3% of the rows on every column."""
    shares = [percent / 100 for percent in range(101)]
    [edges] = con.execute(f"SELECT quantile_disc(COLUMNS(*), {shares}::DOUBLE[])::VARCHAR[] FROM t").fetchall()
    chance = random.Random(1)

    def term(name, percentiles):
        start = chance.randrange(98)
        return f"\"{name}\" BETWEEN '{percentiles[start]}' AND '{percentiles[start + 3]}'"

    return [" AND ".join(map(term, columns, edges)) for _ in range(100)]


def share_read(con, path, filters):
    return con.execute("SELECT avg(rows_read / rows) FROM lindel_overlap(?, ?)", [path, filters]).fetchall()[0][0]


@pytest.mark.parametrize("columns", [["real"], ["time", "tail"], ["thousand", "real", "time"]], ids="-".join)
def test_following_the_advice_never_makes_a_file_worse(con, columns):
    create_rows(con, columns)
    sources = ["FROM t ORDER BY hash(rowid)", "FROM t ORDER BY ALL", f"FROM lindel_cluster('t', {columns}, 2048)"]
    writers = [
        {"row_group_size": 500},
        {"row_group_size": 7000},
        {},
        {"write_page_index": True, "max_rows_per_page": 512},
    ]
    windows, followed = random_windows(con, columns), 0
    ranges = [term for window in windows for term in re.split(' AND (?=")', window)]
    for source in sources:
        rows = con.sql(source).to_arrow_table()
        for options in writers:
            pq.write_table(rows, "it's.parquet", **options)
            if advice := judged(con, "it's.parquet", columns)[1]:
                before = [share_read(con, "it's.parquet", filters) for filters in (windows, ranges)]
                con.execute(advice).fetchall()
                after = [share_read(con, "it's.parquet", filters) for filters in (windows, ranges)]
                # Small pages in the order of one column already leave a window about one of lindel's pages to read.
                assert after[0] < max(before[0], 1.5 * 2048 / ROWS), (source, options)
                assert after[1] < before[1], (source, options)
                assert judged(con, "it's.parquet") == all_good(*columns), (source, options)
                followed += 1
    assert 4 <= followed < len(sources) * len(writers)


def test_advice_on_some_files_of_a_folder_leaves_them_alone(con):
    create_rows(con, ["real", "part"])
    con.execute("COPY t TO 'hive' (FORMAT parquet, PARTITION_BY part)")
    con.execute(judged(con, "hive/part=[01]/*.parquet", ["part", "real"])[1]).fetchall()
    assert judged(con, "clustered", ["part", "real"]) == all_good("part", "real")
    counts = con.execute("SELECT (SELECT count(*) FROM 'clustered'), (SELECT count(*) FROM 'hive')").fetchall()
    assert counts == [(ROWS // 2, ROWS)]


def test_advice_on_a_folder_and_on_a_table_rewrites_them_in_place(con):
    columns = ["real", "thousand"]
    create_rows(con, [*columns, "part"], 8 * ROWS)
    con.execute(f"COPY (FROM t LIMIT {ROWS}) TO 'hive' (FORMAT parquet, PARTITION_BY part, ROW_GROUP_SIZE 2048)")
    windows = random_windows(con, columns)
    for path in ("hive", "t"):
        before = share_read(con, path, windows)
        con.execute(judged(con, path, columns)[1]).fetchall()
        if path == "t":
            # The old row groups stay until a checkpoint. They must not draw the same advice again.
            assert judged(con, path, columns) == (dict.fromkeys([*columns, "(all)"], "not measurable"), None)
            con.execute("CHECKPOINT")
        assert share_read(con, path, windows) < before / 2, path
        assert judged(con, path, columns) == all_good(*columns), path


def test_batches_that_were_clustered_one_by_one_are_marked_down(con):
    create_rows(con, ["real", "thousand"], 8192)
    for _ in range(12):
        con.execute("PRAGMA lindel_write('t', 'batches', columns = ['real', 'thousand'], append = true)")
    verdicts, advice = judged(con, "batches")
    assert verdicts["(all)"] != "good"
    con.execute(advice).fetchall()
    assert judged(con, "batches") == all_good("real", "thousand")
