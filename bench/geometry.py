"""Boxes, extents and keys of real geometries, beside the spatial extension."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from bench.support.processes import spatial_seconds
from bench.support.tables import ratio, table
from bench.support.timing import query_seconds
from tools import datasets, shapes
from tools.extension import connect

GLOBE = "{min_x: -180, min_y: -90, max_x: 180, max_y: 90}"
SCAN = "scan"
# Ours and the spatial extension's.
JOBS = {
    SCAN: ("any_value(geom)", "any_value(geom)"),
    "lindel_bbox": ("count(lindel_bbox(geom))", "count(ST_Extent(geom))"),
    "lindel_extent": ("lindel_extent(geom)", "ST_Extent_Agg(geom)"),
    "hilbert_encode_bounded": (
        f"bit_xor(hilbert_encode_bounded(geom, {GLOBE}))",
        f"bit_xor(ST_Hilbert(geom, {GLOBE}::BOX_2D))",
    ),
}
VERTICES = 8_000_000


def main(directory: Path) -> None:
    cities = pq.read_table(datasets.parquet_file("cities"))
    sets = {
        "Points (cities)": shapely.points(cities["lon"], cities["lat"]),
        "Lines (rivers)": shapes.rivers(),
        "Polygons (counties)": shapes.counties(),
        "Small polygons (boxes of rivers)": shapely.envelope(shapes.rivers()),
    }
    rows = []
    for title, geometries in sets.items():
        vertices = int(shapely.get_num_coordinates(geometries).sum())
        copies, path = min(VERTICES // vertices, 4_000_000 // len(geometries)), directory / "shapes.parquet"
        pq.write_table(pa.table({"wkb": shapely.to_wkb(geometries)}), path)
        setup = f"CREATE TABLE shapes AS SELECT st_geomfromwkb(wkb) AS geom FROM read_parquet({[str(path)] * copies})"
        ours, theirs = ({name: f"SELECT {calls[side]} FROM shapes" for name, calls in JOBS.items()} for side in (0, 1))
        with connect(threads=1) as con:
            con.execute(setup)
            own = query_seconds(con, ours, rounds=7)
        peer = spatial_seconds([setup], theirs)
        scale = 1e9 / (copies * len(geometries))
        for name in [name for name in JOBS if name != SCAN]:
            alone = own[name] - own[SCAN]
            against: list[object] = [None] * 4
            if peer:
                peer_alone = peer[name] - peer[SCAN]
                against = [
                    peer_alone * scale,
                    peer[name] * scale,
                    ratio(peer_alone / alone),
                    ratio(peer[name] / own[name]),
                ]
            label = f"{title}, {vertices / len(geometries):.0f}"
            rows.append([label, f"`{name}`", alone * scale, own[name] * scale, *against])
    header = ["ns", "With scan", "Spatial ns", "With scan", "Faster by", "With scan"]
    table("geometry", ["Geometries, mean vertices", "Function", *header], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
