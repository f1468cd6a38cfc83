"""Draws docs/images/before-after.svg: `lindel_plot` of the cities as they arrive, and in Hilbert order."""

import xml.etree.ElementTree as ET
from tempfile import TemporaryDirectory

import duckdb

from tools import datasets
from tools.extension import connect
from tools.versions import ROOT

PICTURE = ROOT / "docs" / "images" / "before-after.svg"
NAMESPACE = "http://www.w3.org/2000/svg"
ORDERS = {"Before: in the order of the source": "rowid", "After: in Hilbert order": "hilbert_encode_latlon(lat, lon)"}
HEADING = 30


def render(con: duckdb.DuckDBPyConnection) -> str:
    datasets.load(con, "cities")
    ET.register_namespace("", NAMESPACE)
    picture = ET.Element(f"{{{NAMESPACE}}}svg")
    ET.SubElement(picture, f"{{{NAMESPACE}}}rect", width="100%", height="100%", fill="#fff")
    left = height = 0
    for title, order in ORDERS.items():
        with TemporaryDirectory() as scratch:
            con.sql(f"FROM cities ORDER BY {order}").write_parquet(f"{scratch}/cities.parquet", row_group_size=2048)
            [(svg,)] = con.execute("FROM lindel_plot(?, 'lon', 'lat')", [f"{scratch}/cities.parquet"]).fetchall()
        plot = ET.fromstring(svg)
        width, height = int(plot.attrib["width"]), int(plot.attrib["height"]) + HEADING
        plot.attrib |= {"x": str(left), "y": str(HEADING)}
        picture.append(plot)
        style = "font: bold 20px sans-serif; text-anchor: middle; fill: #222"
        ET.SubElement(picture, f"{{{NAMESPACE}}}text", x=str(left + width // 2), y="26", style=style).text = title
        left += width
    picture.attrib = {"width": str(left), "height": str(height), "viewBox": f"0 0 {left} {height}"}
    return ET.tostring(picture, encoding="unicode") + "\n"


if __name__ == "__main__":
    PICTURE.write_text(render(connect("debug")), encoding="utf-8")
