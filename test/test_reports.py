"""The counts of lindel_overlap against what DuckDB really scans, and against the rows of the files."""

import random
import struct
from pathlib import Path

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tools import shapes
from tools.scans import row_groups_read

# Each rises with n. Neighbours are closer than a DOUBLE or a microsecond could tell, where the type allows.
COLUMNS = {
    "small": "(n // 100 - 100)::TINYINT",
    "big": "9223372036854000000 + n",
    "unsigned": "18446744073709000000::UBIGINT + n::UBIGINT",
    "float": "(n / 7 - 100)::FLOAT",
    "double": "n / 7e300",
    "cents": "(n / 100)::DECIMAL(9, 2)",
    "wide": "-1234567890123456789012345678.0000000000::DECIMAL(38, 10) + n::DECIMAL(5) * 0.0000000001",
    "date": "DATE '0010-01-01' + (n - 9000)::INTEGER",
    "time": "TIME '01:00' + to_microseconds(n)",
    "timestamp": "TIMESTAMP '9999-01-01' + to_microseconds(n)",
    "nanoseconds": "make_timestamp_ns(1700000000000000000 + n)",
    "zoned": "TIMESTAMPTZ '2024-10-26 00:00+00' + to_seconds(n * 10)",
    "text": "'città/' || repeat('x', 40) || lpad(n::VARCHAR, 6, '0')",
    "long_text": "lpad((n // 3000)::VARCHAR, 2, '0') || repeat('é', 200) || lpad(n::VARCHAR, 6, '0')",
    "blob": "n::INTEGER::BIT::BLOB",
    "uuid": "(n::UHUGEINT << 113)::UUID",
    "holes": "if(n BETWEEN 3000 AND 9000 OR n % 9 = 0, NULL, n)",
    "nans": "if(n % 5000 = 7, 'NaN', n::DOUBLE)",
    "infinities": "CASE WHEN n < 40 THEN '-inf' WHEN n > 16000 THEN 'inf' ELSE n::DOUBLE END",
}


pytestmark = pytest.mark.usefixtures("in_scratch_directory")


def assert_scan_agrees(con, path, box, condition):
    [(groups, read)] = con.execute(
        f"SELECT row_groups, row_groups_read FROM lindel_overlap('{path}', {box})"
    ).fetchall()
    assert (read, groups) == row_groups_read(con, f"FROM '{path}' WHERE {condition}"), box
    return read


@pytest.mark.parametrize("writer", ["duckdb", "pyarrow"])
@pytest.mark.parametrize("name", COLUMNS)
def test_overlap_is_what_duckdb_scans(con, name, writer):
    con.execute("SET TimeZone = 'Europe/Berlin'")
    con.execute(f"COPY (SELECT n, {COLUMNS[name]} AS v FROM range(16384) t(n)) TO 'f.parquet' (ROW_GROUP_SIZE 2048)")
    if writer == "pyarrow":
        pq.write_table(pq.read_table("f.parquet"), "f.parquet", row_group_size=2048)
    # Values on both sides of the edges of groups.
    edges = "SELECT v::VARCHAR, typeof(v) FROM 'f.parquet' WHERE n % 2048 IN (0, 2047) AND v NOTNULL"
    values = con.execute(f"{edges} GROUP BY v ORDER BY v").fetchall()
    ends, chance, reads = (
        ["'{}'::{}".format(text.replace("'", "''"), of) for text, of in values],
        random.Random(1),
        set(),
    )
    for _ in range(4):
        low, high = (ends[index] for index in sorted(chance.sample(range(len(ends)), 2)))
        reads.add(assert_scan_agrees(con, "f.parquet", f"{{v: [{low}, {high}]}}", f"v BETWEEN {low} AND {high}"))
        reads.add(assert_scan_agrees(con, "f.parquet", f"{{v: [{low}, NULL]}}", f"v >= {low}"))
        reads.add(assert_scan_agrees(con, "f.parquet", f"{{v: [NULL, {high}]}}", f"v <= {high}"))
    assert len(reads) > 1 or name == "long_text"


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("float", "192.42857", "485.14285"),
        ("cents", "20.47", "41"),
        ("date", "'0002-01-01'", "'0012-01-01'"),
        ("timestamp", "DATE '9999-01-01'", "TIMESTAMP '9999-01-01 00:00:00.002048'"),
        ("nanoseconds", "'2023-11-14 22:13:20.000002047'", "'2023-11-14 22:13:20.000004095'"),
        ("zoned", "'2024-10-26 07:41:10'", "'2024-10-26 13:22:30'"),
        ("unsigned", "-1", "18446744073709002047"),
    ],
)
def test_ends_of_another_type_compare_as_in_a_filter(con, name, low, high):
    con.execute("SET TimeZone = 'Europe/Berlin'")
    con.execute(f"COPY (SELECT {COLUMNS[name]} AS v FROM range(16384) t(n)) TO 'f.parquet' (ROW_GROUP_SIZE 2048)")
    assert assert_scan_agrees(con, "f.parquet", f"{{v: [{low}, {high}]}}", f"v BETWEEN {low} AND {high}") < 8


def test_bounds_are_shown_as_duckdb_shows_them(con):
    con.execute("SET TimeZone = 'Europe/Berlin'")
    # A group with one infinite bound shows neither.
    names = [name for name in COLUMNS if name != "infinities"]
    columns = ", ".join(f'{COLUMNS[name]} AS "{name}"' for name in names)
    con.execute(f"COPY (SELECT {columns} FROM range(4096) t(n)) TO 'f.parquet' (ROW_GROUP_SIZE 2048)")
    shown = con.execute("SELECT min, max FROM lindel_row_groups('f.parquet', ?)", [names]).fetchall()
    assert shown == con.sql("SELECT stats_min_value, stats_max_value FROM parquet_metadata('f.parquet')").fetchall()


def test_a_prepared_report_sees_new_files(con):
    con.execute("COPY (SELECT 1 AS x, 1 AS p) TO 'folder' (FORMAT parquet, PARTITION_BY p)")
    con.execute("PREPARE report AS SELECT rows FROM lindel_overlap('folder/', 'x = 1')")
    assert con.execute("EXECUTE report").fetchall() == [(1,)]
    con.execute("COPY (SELECT 1 AS x) TO 'folder/p=1/new.parquet'")
    assert con.execute("EXECUTE report").fetchall() == [(2,)]


def test_groups_without_statistics_are_read(con):
    table = pa.table({"v": range(1000), "old": pa.array(range(1000), pa.timestamp("s")), "nothing": pa.nulls(1000)})
    pq.write_table(table, "f.parquet", 100, write_statistics=["old"], use_deprecated_int96_timestamps=True)
    assert assert_scan_agrees(con, "f.parquet", "{v: [1, 2]}", "v BETWEEN 1 AND 2") == 10
    assert assert_scan_agrees(con, "f.parquet", "{old: ['2000-01-01', NULL]}", "old >= '2000-01-01'") == 10
    scores = con.execute("SELECT expected_share, verdict FROM lindel_score('f.parquet', ['v', 'nothing'])").fetchall()
    assert scores[0] == (
        pytest.approx(1),
        "no statistics: v has none in 10 of 10 row groups, and every filter reads those",
    )


@pytest.mark.parametrize("writer", ["duckdb", "geopandas"])
def test_geometries_and_their_boxes(con, writer):
    rivers = geopandas.GeoDataFrame(geometry=shapes.rivers(), crs=4326)
    rivers = rivers.iloc[rivers.hilbert_distance().argsort()]
    rivers.to_parquet("old.parquet", index=False, write_covering_bbox=True, row_group_size=2048)
    if writer == "duckdb":
        con.execute("COPY (FROM 'old.parquet') TO 'new.parquet' (ROW_GROUP_SIZE 2048, GEOPARQUET_VERSION 'V2')")
    else:
        rivers.to_parquet("new.parquet", index=False, schema_version="2.0.0", row_group_size=2048)
    for x, y in [(8, 47), (-60, -3), (100, 30), (-30, 30)]:
        line = f"'LINESTRING ({x} {y}, {x + 2} {y + 1})'::GEOMETRY"
        [(read,)] = con.sql(
            f"SELECT row_groups_read FROM lindel_overlap('new.parquet', {{geometry: {line}}})"
        ).fetchall()
        # DuckDB passes over box statistics that come without a count of NULLs, as those of GeoPandas do.
        assert row_groups_read(con, f"FROM 'new.parquet' WHERE geometry && {line}")[0] == (
            read if writer == "duckdb" else 12
        )
        ranges = f"{{bbox: {{xmax: [{x}, NULL], xmin: [NULL, {x + 2}], ymax: [{y}, NULL], ymin: [NULL, {y + 1}]}}}}"
        condition = f"bbox.xmax >= {x} AND bbox.xmin <= {x + 2} AND bbox.ymax >= {y} AND bbox.ymin <= {y + 1}"
        for box in (ranges, f"{{bbox: {line}}}"):
            assert assert_scan_agrees(con, "old.parquet", box, condition) == read < 6
        covered = con.sql(f"SELECT row_groups_read FROM lindel_overlap('old.parquet', {{geometry: {line}}})")
        assert covered.fetchall() == [(read,)]

    # Wherever DuckDB would read more than the count, the reports say why.
    ignored = "DuckDB ignores the box statistics of geometry, which come without a count of NULLs"
    for path, column, caveat in [
        ("new.parquet", "geometry", None if writer == "duckdb" else ignored),
        ("old.parquet", "geometry", "DuckDB skips by the covering of geometry only if a filter names its fields"),
        ("old.parquet", "bbox", None),
    ]:
        [verdict] = con.execute("SELECT verdict FROM lindel_score(?, ?)", [path, column]).fetchone()
        assert verdict == (f"good: but {caveat}" if caveat else "good")
        text = f"geometry && {line}" if column == "geometry" else condition
        asked = con.execute("SELECT row_groups_read, remark FROM lindel_overlap(?, ?)", [path, text])
        assert asked.fetchall() == [(read, caveat)]
    extents = "SELECT min, max, share FROM lindel_row_groups('old.parquet', ?)"
    assert con.execute(extents, ["geometry"]).fetchall() == con.execute(extents, ["bbox"]).fetchall()


def scanned(con, source, condition):
    """The row groups and rows that DuckDB's scan keeps, going by its own log."""
    con.execute("CALL truncate_duckdb_logs(); CALL enable_logging('PhysicalOperator', storage = 'memory')")
    con.execute(f"SELECT sum(hash(t)) FROM {source} t WHERE {condition}").fetchall()
    con.execute("CALL disable_logging()")
    events = con.sql("SELECT event, info FROM duckdb_logs_parsed('PhysicalOperator')").fetchall()
    kept = {}
    for place in ((info["file"], info["row_group_id"]) for event, info in events if event == "ReadRowGroup"):
        kept[place] = pq.read_metadata(place[0]).row_group(int(place[1])).num_rows
    for info in (info for event, info in events if event == "SkipPages"):
        if (place := (info["file"], info["row_group_id"])) in kept:
            kept[place] -= int(info["rows_skipped"])
    return len(kept), sum(kept.values())


def counted(con, path, filters):
    return con.execute("SELECT row_groups_read, rows_read FROM lindel_overlap(?, ?)", [path, filters]).fetchall()


PAGED = """
    SELECT n, n % 20000 / 4 AS wave, 'k' || lpad((n // 500)::VARCHAR, 3, '0') AS word, {field: n} AS nested,
        DATE '2020-01-01' + (n // 40)::INTEGER AS day, if(n // 6000 % 3 = 1, NULL, n) AS holes,
        if(n = 33333, 'NaN', n::DOUBLE) AS nans
    FROM range(60000) t(n)
"""
CONDITIONS = [
    "n BETWEEN 5000 AND 5100",
    "n < 4096",
    "n > 4095 AND n <= 8192",
    "n IN (7, 30000, 59999)",
    "n < 100 OR n > 59000",
    "wave BETWEEN 1000 AND 1010",
    "wave > 4000 AND n < 45000 AND day >= '2020-06-01'",
    "wave < 10 AND n BETWEEN 10000 AND 15000",
    "word = 'k050'",
    "word > 'k049'",
    "word >= 'k0491' AND word < 'k052'",
    "word LIKE 'k01%'",
    "year(day) = 2021",
    "month(day) = 3",
    "holes IS NULL",
    "holes IS NOT NULL AND n < 20000",
    "holes > 13000 AND holes < 25000",
    "nested.field BETWEEN 5000 AND 5100",
    "nans > 59000",
    "nans BETWEEN 31000 AND 31001",
]


@pytest.mark.parametrize(
    "setting", ["parquet_can_have_nan = false", "parquet_can_have_nan = true", "parquet_use_page_index = false"]
)
@pytest.mark.parametrize("writer", ["duckdb", "pyarrow"])
def test_pages_count_as_in_the_scan(con, writer, setting):
    if writer == "duckdb":
        options = "ROW_GROUP_SIZE 20480, WRITE_PAGE_INDEX true, DATA_PAGE_SIZE_LIMIT 8192, WRITE_BLOOM_FILTER false"
        con.execute(f"COPY ({PAGED}) TO 'f.parquet' ({options})")
    else:
        rows = con.sql(PAGED).to_arrow_table()
        pq.write_table(rows, "f.parquet", 25000, write_page_index=True, data_page_size=4000, write_batch_size=700)
    con.execute(f"SET {setting}")
    expected = {condition: scanned(con, "'f.parquet'", condition) for condition in CONDITIONS}
    assert dict(zip(CONDITIONS, counted(con, "f.parquet", CONDITIONS), strict=True)) == expected
    assert counted(con, "f.parquet", {"n": [5000, 5100]}) == [expected[CONDITIONS[0]]]
    assert (expected[CONDITIONS[0]][1] < 10000) == ("page_index" not in setting)


def test_nan_that_a_writer_did_not_count(con):
    """DuckDB's scan misses such a row unless told to expect it, and the count follows the same setting."""
    pq.write_table(pa.table({"v": [1.0, float("nan"), 3.0, 4.0, 8.0, 9.0]}), "f.parquet", 2)
    for can_have_nan, groups in ((False, 1), (True, 3)):
        con.execute(f"SET parquet_can_have_nan = {can_have_nan}")
        assert counted(con, "f.parquet", "v > 7") == [scanned(con, "'f.parquet'", "v > 7")] == [(groups, 2 * groups)]
        assert counted(con, "f.parquet", "v < 2") == [(1, 2)]


def test_partitions_count_as_in_the_scan(con):
    con.execute(
        "COPY (SELECT n, n % 3 AS k, ['a b', 'é/=', NULL][n % 7 // 3 + 1] AS s, DATE '2024-01-01' + (n % 2)::INT AS d "
        "FROM range(60000) t(n)) TO 'hive' (FORMAT parquet, PARTITION_BY (k, s, d), ROW_GROUP_SIZE 2048)"
    )
    conditions = ["k = 1", "k >= 1 AND n < 100", "s = 'é/='", "s IS NULL", "s < 'b' AND d > '2024-01-01'", "k = 10"]
    expected = [scanned(con, "'hive/**/*.parquet'", condition) for condition in conditions]
    for path in ("hive", "hive/", "hive/*/*/*/*.parquet", ["hive/k=0", "hive/k=[12]/**/*.parquet"]):
        assert counted(con, path, conditions) == expected, path


def test_a_table_counts_as_in_the_scan(con):
    names = ["small", "double", "wide", "date", "zoned", "text", "uuid", "holes", "nans"]
    values = ", ".join(f'{COLUMNS[name]} AS "{name}"' for name in names)
    con.execute("ATTACH 'f.db' AS db (ROW_GROUP_SIZE 2048)")
    con.execute(
        f"CREATE TABLE db.t AS SELECT {values}, n, lpad(n::VARCHAR, 6, '0') AS short, [n] AS list, "
        "{a: 1, b: {c: -n}} AS nested, format('POINT ({} 1)', n)::GEOMETRY AS geom FROM range(16384) t(n)"
    )
    con.execute("CHECKPOINT db")
    conditions = ["holes IS NULL", "nested.b.c > -100", "short LIKE '0050%'", "geom && 'POINT (5000 1)'::GEOMETRY"]
    for name in [*names, "short"]:
        low, high = (
            text for (text,) in con.sql(f'SELECT "{name}"::VARCHAR FROM db.t WHERE n IN (2047, 10241)').fetchall()
        )
        conditions += [f"\"{name}\" BETWEEN '{low}' AND '{high}'", f"\"{name}\" >= '{high}'"]
    found = {text: groups for text, (groups, _) in zip(conditions, counted(con, "db.t", conditions), strict=True)}
    assert found == {text: row_groups_read(con, f"FROM db.t WHERE {text}")[0] for text in conditions}
    assert found["short LIKE '0050%'"] == 1

    # Until the next checkpoint the segments' statistics do not show an update, so they may not be trusted.
    con.execute("UPDATE db.t SET n = -1 WHERE n = 9000")
    assert counted(con, "db.t", ["n < 0", "n < -1"]) == [(1, 2048)] * 2
    con.execute("CHECKPOINT db")
    assert counted(con, "db.t", ["n < 0", "n < -1"]) == [(1, 2048), (0, 0)]


def test_a_footer_box_that_wraps(con):
    """Some writers give Fiji the box from 179.8 east to 178.2 west."""
    points = "SELECT format('POINT ({} -17)', if(n < 2048, [-178.2, 179.8][n % 2 + 1], n / 100))::GEOMETRY AS geom"
    con.execute(f"COPY ({points} FROM range(4096) t(n)) TO 'f.parquet' (ROW_GROUP_SIZE 2048, GEOPARQUET_VERSION 'V2')")
    data, west, east = Path("f.parquet").read_bytes(), struct.pack("<d", -178.2), struct.pack("<d", 179.8)
    at = data.rindex(west)
    assert data[at + 9 : at + 17] == east
    Path("f.parquet").write_bytes(data[:at] + east + data[at + 8 : at + 9] + west + data[at + 17 :])

    windows = [f"geom && 'POINT ({x} -17)'::GEOMETRY" for x in (179.9, -179, 30, 100)]
    assert [groups for groups, _ in counted(con, "f.parquet", windows)] == [1, 1, 1, 0]
    first = con.execute("SELECT min, max, share * 360 FROM lindel_row_groups('f.parquet', 'geom')").fetchone()
    assert first == ("179.8", "-178.2", pytest.approx(2))
    assert "statistics" not in con.execute("SELECT verdict FROM lindel_score('f.parquet', 'geom')").fetchone()[0]
    [svg] = con.execute("FROM lindel_plot('f.parquet', 'geom')").fetchone()
    assert svg.count('fill="hsl(280,') == 2
