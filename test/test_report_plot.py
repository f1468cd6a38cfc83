"""The pictures of lindel_plot, read back as XML."""

import xml.etree.ElementTree as ET
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tools import picture

SVG = "{http://www.w3.org/2000/svg}"

pytestmark = pytest.mark.usefixtures("in_scratch_directory")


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


@pytest.mark.parametrize(("width", "height"), [(30, 10), (2, 50), (1000, 1)])
@pytest.mark.parametrize("column", ["geom", "bbox"])
def test_a_map_has_equal_aspect(con, column, width, height):
    line = f"'LINESTRING (5 7, {5 + width} {7 + height})'::GEOMETRY"
    con.execute(f"COPY (SELECT {line} AS geom, lindel_bbox(geom) AS bbox) TO 'f.parquet' (GEOPARQUET_VERSION 'V2')")
    [(_, _, drawn_width, drawn_height)], _ = saved_plot(con, f"'f.parquet', '{column}'")
    assert max(drawn_width, drawn_height) > 500
    assert drawn_height == pytest.approx(drawn_width * height / width, rel=0.01, abs=0.5)


START = datetime(2023, 11, 14, 22, 13, 20, 123456)


@pytest.mark.parametrize(
    ("length", "label", "time"),
    [
        (timedelta(days=3000), "2026", datetime(2026, 1, 1)),
        (timedelta(days=200), "2024-01", datetime(2024, 1, 1)),
        (timedelta(days=30), "2023-11-20", datetime(2023, 11, 20)),
        (timedelta(hours=5), "2023-11-15 00:00", datetime(2023, 11, 15)),
        (timedelta(seconds=50), "22:14:00", datetime(2023, 11, 14, 22, 14)),
    ],
)
def test_time_ticks_are_round_and_in_their_place(con, length, label, time):
    pq.write_table(pa.table({"at": [START, START + length], "y": [0, 1]}), "f.parquet")
    [(left, _, width, _)], texts = saved_plot(con, "'f.parquet', 'at', 'y'")
    assert float(texts[label]["x"]) == pytest.approx(left + width * ((time - START) / length), abs=0.1)


@pytest.mark.parametrize("filters", ["'x >= 25 AND x < 45'", "{x: [25, 44]}", "['x = 25', 'x IN (35, 44)']"])
def test_what_a_filter_reads_is_shaded(con, filters):
    pq.write_table(pa.table({"x": range(101), "y": range(500, 601)}), "f.parquet", 10)
    _, texts = saved_plot(con, f"'f.parquet', 'x', 'y', filters := {filters}")
    shaded = ET.parse("plot.svg").findall(f".//{SVG}rect[@class='read']")
    assert [float(box.get("x")) / float(texts["100"]["x"]) for box in shaded] == pytest.approx([0.2, 0.3, 0.4])
    assert "11 row groups; 29.7% of the rows are read (shaded), in 3 of the groups" in texts


def test_pages_are_drawn_inside_their_groups(con):
    rows = pa.table({"x": range(1000), "y": range(1000)})
    pq.write_table(rows, "f.parquet", 500, write_page_index=True, max_rows_per_page=100)
    groups, _ = saved_plot(con, "'f.parquet', 'x', 'y', 'x = 250'")
    pages = ET.parse("plot.svg").findall(f".//{SVG}g[@class='pages']/{SVG}rect")
    assert (len(groups), len(pages), sum(page.get("class") == "read" for page in pages)) == (2, 10, 1)


def test_the_pictures_in_the_docs_are_current(con):
    for file, condition in picture.PICTURES.items():
        assert file.read_text(encoding="utf-8") == picture.render(con, condition), "run: python -m tools.picture"
