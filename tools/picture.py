"""Draws the pictures of docs/reports.md: `lindel_plot` of the cities as they arrive, and in Hilbert order."""

import xml.etree.ElementTree as ET
from tempfile import TemporaryDirectory

import duckdb

from tools import datasets
from tools.extension import connect
from tools.versions import ROOT

# Each with the filter whose reads are shaded.
PICTURES = {
    ROOT / "docs" / "images" / "before-after.svg": None,
    ROOT / "docs" / "images" / "window.svg": "lon BETWEEN 20 AND 40 AND lat BETWEEN 0 AND 20",
}
NAMESPACE = "http://www.w3.org/2000/svg"
ORDERS = {
    "Before: in the order of the source": "file_row_number",
    "After: in Hilbert order": "hilbert_encode_latlon(lat, lon)",
}
HEADING = 30


def render(con: duckdb.DuckDBPyConnection, condition: str | None) -> str:
    cities = con.read_parquet(str(datasets.parquet_file("cities")), file_row_number=True)
    ET.register_namespace("", NAMESPACE)
    picture = ET.Element(f"{{{NAMESPACE}}}svg")
    ET.SubElement(picture, f"{{{NAMESPACE}}}rect", width="100%", height="100%", fill="#fff")
    left = height = 0
    for title, order in ORDERS.items():
        with TemporaryDirectory() as scratch:
            path = f"{scratch}/cities.parquet"
            cities.order(order).select("lon, lat").write_parquet(path, row_group_size=2048)
            [(svg,)] = con.execute("FROM lindel_plot(?, 'lon', 'lat', ?)", [path, condition]).fetchall()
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
    for file, shaded in PICTURES.items():
        file.write_text(render(connect(), shaded), encoding="utf-8")
