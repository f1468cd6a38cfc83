"""lindel_optimize and its plan on folders: which files are rewritten, and what becomes of their rows and footers."""

import json
from pathlib import Path

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from duckdb_lindel import optimize, write
from folders import contents, files, plan, put, refuses, rows

BATCH_ROWS = 8192


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


def batch(con, number, rows=BATCH_ROWS):
    """`t` rises from batch to batch, and `x` and `y` are random."""
    first = number * BATCH_ROWS
    return con.sql(f"SELECT t, hash(t) % 1000 AS x, hash(-t) % 1000 AS y FROM range({first}, {first + rows}) _(t)")


def append(con, folder, numbers, columns=("x", "y"), **arguments):
    for number in numbers:
        write(con, batch(con, number), folder, columns, **{"row_group_size": 2048, "append": True} | arguments)


def recorded_columns(path):
    return [axis["path"][0] for axis in json.loads(pq.read_metadata(path).metadata[b"lindel"])["workload"]["axes"]]


def groups_meeting(folder, **ranges):
    """By PyArrow's reading of the footers."""
    count = 0
    for metadata in map(pq.read_metadata, files(folder)):
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            bounds = {
                column.path_in_schema: column.statistics for column in map(group.column, range(group.num_columns))
            }
            count += all(bounds[name].min <= high and bounds[name].max >= low for name, (low, high) in ranges.items())
    return count


def test_overlapping_batches_are_merged_as_the_plan_says_and_only_once(con, folder):
    append(con, folder, range(4))
    before, old = rows(con, folder), files(folder)
    old_bytes = sum(path.stat().st_size for path in old)
    assert groups_meeting(folder, x=(100, 100), y=(100, 100)) == 4
    [(number, where, names, planned_rows, planned_bytes, *shares, reason)] = plan(con, str(folder))
    assert (number, where, names, reason) == (1, str(folder), list(map(str, old)), None)
    assert (planned_rows, planned_bytes) == (4 * BATCH_ROWS, old_bytes)
    assert plan(con, names) == plan(con, f"{folder}/*.parquet") == plan(con, str(folder))

    done = optimize(con, folder)
    [new] = files(folder)
    assert done == (4, old_bytes, 1, new.stat().st_size, 4 * BATCH_ROWS, *shares, [], [])
    assert rows(con, folder) == before and groups_meeting(folder, x=(100, 100), y=(100, 100)) == 1
    [(scored,)] = con.sql(f"SELECT expected_share FROM lindel_score('{folder}') WHERE column_name = '(all)'").fetchall()
    assert done.share_after == pytest.approx(scored, rel=0.2) and done.share_after < done.share_before / 2

    after = contents(folder)
    assert optimize(con, folder)[:5] == optimize(con, folder, ["y", "X"])[:5] == (0, 0, 0, 0, 0)
    assert contents(folder) == after and plan(con, str(folder)) == []
    assert con.sql("FROM duckdb_variables()").fetchall() == con.sql("FROM duckdb_tables()").fetchall() == []


def test_a_large_batch_is_not_rewritten_for_the_sake_of_small_ones(con, folder):
    write(con, batch(con, 10, 16 * BATCH_ROWS), folder, ["x", "y"], row_group_size=2048)
    [large] = files(folder)
    append(con, folder, range(2))
    assert optimize(con, folder).rows_written == 2 * BATCH_ROWS and large.exists()
    assert optimize(con, folder, rewrite_all=True).rows_written == 18 * BATCH_ROWS and len(files(folder)) == 1


def test_batches_that_a_merge_would_not_improve_stay(con, folder):
    append(con, folder, range(3), ["t"], file_size=1)
    assert optimize(con, folder).files_read == 0


def test_small_and_empty_files_are_joined(con, folder):
    for number in range(30):
        put(folder / f"{number}.parquet", {"t": pa.array(range(10 * number, 10 * number + number % 10), pa.int64())})
    before = rows(con, folder)
    assert optimize(con, folder, "t").files_read == 30
    assert len(files(folder)) == 1 and rows(con, folder) == before


def test_each_partition_is_judged_and_merged_by_itself(con, folder):
    for number in range(2):
        keys = "['a b/c', NULL, 'once'][1 + t % 3]" if number else "['a b/c', NULL][1 + t % 2]"
        # The key is among the columns too, though no file stores it.
        write(con, batch(con, number).select(f"*, {keys} AS k"), folder, ["k", "x"], partition_by="k", append=True)
    before, [once] = rows(con, folder), files(folder / "k=once")
    assert optimize(con, folder)[:3:2] == (4, 2)
    assert rows(con, folder) == before and once.exists()
    assert [pq.read_schema(path).names for path in files(folder)] == [["t", "x", "y"]] * 3


def test_max_bytes_takes_the_best_first_and_later_runs_go_on(con, folder):
    append(con, folder / "k=few", range(2))
    append(con, folder / "k=many", range(2, 6))
    before, limit = rows(con, folder), sum(path.stat().st_size for path in files(folder / "k=many"))
    assert [Path(merge[1]).name for merge in plan(con, str(folder))] == ["k=many", "k=few"]
    assert optimize(con, folder, max_bytes=1000).files_read == 0
    assert [optimize(con, folder, max_bytes=limit).files_read for _ in range(3)] == [4, 2, 0]
    assert rows(con, folder) == before


def test_bounded_runs_come_to_an_end_though_no_two_batches_fit(con, folder):
    for number in (0, 4):
        write(
            con, batch(con, number, 4 * BATCH_ROWS), folder, ["x", "y"], row_group_size=2048, file_size=1, append=True
        )

    def groups_read():
        return sum(groups_meeting(folder, **{axis: (at, at)}) for axis in "xy" for at in range(50, 1000, 100))

    limit, before, runs = sum(path.stat().st_size for path in files(folder)) // 3, groups_read(), []
    while done := optimize(con, folder, max_bytes=limit).bytes_read:
        runs.append(done)
        assert len(runs) < 10
    assert max(runs) <= limit and groups_read() < before


def test_columns_and_filters_change_the_clustering_and_the_footers_remember(con, folder):
    append(con, folder, range(4))
    optimize(con, folder, ["t"])
    assert groups_meeting(folder, t=(5000, 5000)) == 1 and recorded_columns(files(folder)[0]) == ["t"]
    filters = [f"y BETWEEN {low} AND {low + 2}" for low in range(0, 1000, 90)]
    assert optimize(con, folder, filters=filters).rows_written == 4 * BATCH_ROWS
    assert groups_meeting(folder, y=(30, 30)) == 1
    assert optimize(con, folder, filters=filters).files_read == optimize(con, folder).files_read == 0
    append(con, folder, [4], None)
    assert [recorded_columns(path) for path in files(folder)] == [["y"]] * 2


def test_a_folder_that_needs_no_merge_is_adopted_all_the_same(con, folder):
    put(folder / "a.parquet", {"x": [1, 2, 3]})
    refuses(con, folder, "no file of .* says how to cluster; pass columns")
    assert optimize(con, folder, "x").files_read == 1
    assert optimize(con, folder).files_read == 0


def test_other_columns_merge_by_name_and_footer_keys_survive(con, folder):
    put(folder / "a.parquet", {"x": [1.0], "s": [{"u": 1}]}, {"owner": "ops", "raw": b"\xff\0"})
    put(folder / "b.parquet", {"new": ["n"], "s": [{"w": "z", "u": 2}], "x": [2.5]}, {"job": "7"})
    optimize(con, folder, "x")
    [new] = files(folder)
    expected = [{"x": 1.0, "s": {"u": 1, "w": None}, "new": None}, {"x": 2.5, "s": {"u": 2, "w": "z"}, "new": "n"}]
    assert pq.read_table(new).to_pylist() == expected
    assert pq.read_metadata(new).metadata.items() >= {b"owner": b"ops", b"raw": b"\xff\0", b"job": b"7"}.items()


def test_files_may_lack_some_of_the_columns_but_not_all(con, folder):
    put(folder / "k=1/a.parquet", {"x": [1]})
    put(folder / "k=1/b.parquet", {"x": [2]})
    put(folder / "k=1/other table.parquet", {"name": ["n"]})
    put(folder / "k=2/c.parquet", {"x": [3], "y": [4]})
    done = optimize(con, folder, ["x", "y"])
    assert done.files_read == 2
    assert done.skipped == [("k=1/other table.parquet", "it has none of the columns to cluster by")]
    assert [pq.ParquetFile(path).read().to_pydict() for path in files(folder / "k=1")] == [
        {"name": ["n"]},
        {"x": [1, 2]},
    ]


def test_every_type_that_parquet_holds_comes_back(con, folder):
    folder.mkdir()
    for name in "ab":
        con.sql("SELECT * EXCLUDE (interval, empty_struct), 1::VARIANT AS v FROM test_all_types()").to_parquet(
            f"{folder}/{name}.parquet"
        )
    as_text = f"SELECT COLUMNS(*)::VARCHAR FROM '{folder}/*.parquet' ORDER BY ALL"
    before = con.sql(as_text).fetchall(), con.sql(f"DESCRIBE '{folder}/*.parquet'").fetchall()
    assert optimize(con, folder, "int").files_read == 2
    assert (con.sql(as_text).fetchall(), con.sql(f"DESCRIBE '{folder}/*.parquet'").fetchall()) == before


def test_two_tables_in_one_folder_are_not_given_each_other_s_columns(con, folder):
    for table, column in (("orders", "amount"), ("visits", "page")):
        for name in "ab":
            put(folder / table / f"{name}.parquet", {"day": [1], column: [2]})
    assert optimize(con, folder, "day").files_read == 4
    assert [pq.read_schema(path).names for path in files(folder)] == [["day", "amount"], ["day", "page"]]


def test_geoparquet_keeps_its_meaning(con, folder):
    folder.mkdir()
    for number in range(2):
        points = [shapely.Point(1000 * number + i, i) for i in range(50)]
        frame = geopandas.GeoDataFrame({"id": range(50)}, geometry=points, crs="EPSG:3857")
        frame.to_parquet(folder / f"{number}.parquet", write_covering_bbox=True)
    optimize(con, folder, "geometry")
    [new] = files(folder)
    found = geopandas.read_parquet(new, bbox=(1000, 0, 1002, 2))
    assert found.crs == "EPSG:3857" and sorted(found.geometry.x) == [1000, 1001, 1002]
    assert json.loads(pq.read_metadata(new).metadata[b"geo"])["columns"]["geometry"]["bbox"] == [0, 0, 1049, 49]

    frame.to_crs("EPSG:4326").to_parquet(folder / "degrees.parquet")
    [skipped] = optimize(con, folder).skipped
    assert skipped.file == "degrees.parquet" and "differ in the CRS" in skipped.reason and new.exists()


@pytest.mark.parametrize("name", ["it's [1] *?", 'a"b,c', "列 Ω", "{source}", "k=v"])
def test_names_stay_text(con, tmp_path, name):
    folder = tmp_path / name
    for value in (1, 2):
        put(folder / f"{name}{value}.parquet", {name: [value], "filename": ["mine"], "merge": [0]})
    put(tmp_path / "it's 1 ab" / "it's 1 ab1.parquet", {name: [3]})
    assert len(plan(con, str(folder), columns=[name])[0][2]) == 2
    optimize(con, folder, [name])
    [new] = files(folder)
    assert pq.ParquetFile(new).read().to_pydict() == {name: [1, 2], "filename": ["mine"] * 2, "merge": [0, 0]}
