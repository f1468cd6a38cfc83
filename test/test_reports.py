"""The reports against what DuckDB really scans, and against the rows of the files."""

import random
import xml.etree.ElementTree as ET

import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tools import datasets, picture, shapes
from tools.scans import row_groups_read

SVG = "{http://www.w3.org/2000/svg}"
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


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
    verdict = "SELECT DISTINCT split_part(verdict, ':', 1) FROM lindel_score(?, ?)"
    asked = [("new.parquet", "geometry"), ("old.parquet", "bbox"), ("old.parquet", "geometry")]
    assert [con.execute(verdict, pair).fetchall() for pair in asked] == [[("good",)]] * 3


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


def saved_plot(con, arguments):
    con.execute(f"COPY (FROM lindel_plot({arguments})) TO 'plot.svg' (FORMAT csv, HEADER false, QUOTE '')")
    root = ET.parse("plot.svg").getroot()
    rectangles = root.findall(f".//{SVG}g[@class='row-groups']/{SVG}rect")
    boxes = [[float(rectangle.get(name)) for name in ("x", "y", "width", "height")] for rectangle in rectangles]
    return boxes, {text.text: text.attrib for text in root.iter(f"{SVG}text")}


def test_the_plot_puts_boxes_where_its_axes_say(con):
    pq.write_table(pa.table({"x": [0, 20, 20, 100, None], "y": [-1, -0.5, 0.5, 1, 0]}), "f.parquet", 2)
    boxes, texts = saved_plot(con, "'f.parquet', 'x', 'y'")
    (x0, x20, x100), (low, lower, upper, high) = (
        [float(texts[label][name]) for label in labels]
        for name, labels in (("x", ["0", "20", "100"]), ("y", ["-1.0", "-0.5", "0.5", "1.0"]))
    )
    assert x0 < x20 and high < low
    assert boxes == [[x0, lower, x20 - x0, low - lower], [x20, high, x100 - x20, upper - high]]
    assert {"x", "y", "3 row groups"} <= texts.keys()


def test_names_and_values_stay_text_in_the_plot(con):
    name, values = '<b a="1">&amp;', ["</text><script>", "\x01\n]]>"]
    pq.write_table(pa.table({name: values, "at": pa.array([0, 1], pa.date32())}), "f.parquet")
    _, texts = saved_plot(con, f"'f.parquet', '{name}', 'at'")
    assert {name, values[0], "\ufffd\ufffd]]>", "1970-01-01", "1970-01-02"} <= texts.keys()


def test_the_picture_in_the_docs_is_current(con):
    assert picture.PICTURE.read_text(encoding="utf-8") == picture.render(con), "run: python -m tools.picture"
