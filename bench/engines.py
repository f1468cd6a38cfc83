"""Keys through SQL, beside ClickHouse and DuckDB's spatial extension, and the cost of a sorted COPY."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.support.processes import INSTRUCTION_SETS, own_seconds, spatial_seconds
from bench.support.tables import ratio, table
from bench.support.timing import best_seconds, query_seconds
from tools.extension import connect

ROWS, GEOMETRY_ROWS = 20_000_000, 4_000_000
POINTS = (
    "CREATE TABLE points AS SELECT (hash(i) >> 32)::UINTEGER AS x, (hash(-i) >> 32)::UINTEGER AS y, "
    f"x / 2 ** 32 * 360 - 180 AS lon, y / 2 ** 32 * 180 - 90 AS lat FROM range({ROWS}) t(i)"
)
GEOMETRIES = (
    "CREATE TABLE geometries AS SELECT ('POINT (' || lon || ' ' || lat || ')')::GEOMETRY AS geom "
    f"FROM (FROM points LIMIT {GEOMETRY_ROWS})"
)
KEYS = "CREATE TABLE keys AS SELECT hilbert_encode(x, y) AS key, [x, y]::UINTEGER[2] AS point FROM points"
GLOBE = "[-180, -90], [180, 90], 32"
BOX = "{min_x: -180, min_y: -90, max_x: 180, max_y: 90}::BOX_2D"

OURS = {
    "encode": "SELECT bit_xor(hilbert_encode(x, y)) FROM points",
    "decode": "SELECT bit_xor(xor(p[1], p[2])) FROM (SELECT hilbert_decode(key, 'UINTEGER[2]') AS p FROM keys)",
    "stored": "SELECT bit_xor(xor(point[1], point[2])) FROM keys",
    "latlon": "SELECT bit_xor(hilbert_encode_latlon(lat, lon)) FROM points",
    "tuple": f"SELECT bit_xor(hilbert_encode_bounded((lon, lat), {GLOBE})) FROM points",
    "geometry": f"SELECT bit_xor(hilbert_encode_bounded(geom, {GLOBE})) FROM geometries",
}
CLICKHOUSE = {
    "encode": "SELECT groupBitXor(hilbertEncode(x, y)) FROM points",
    "decode": "SELECT groupBitXor(bitXor(p.1, p.2)) FROM (SELECT hilbertDecode(2, key) AS p FROM points)",
    "stored": "SELECT groupBitXor(bitXor(point.1, point.2)) FROM points",
}
SPATIAL = {
    "tuple": f"SELECT bit_xor(ST_Hilbert(lon, lat, {BOX})) FROM points",
    "geometry": f"SELECT bit_xor(ST_Hilbert(geom, {BOX})) FROM geometries",
}
WORK = {
    "encode": ("`hilbert_encode(x, y)`", "ClickHouse `hilbertEncode`"),
    "decode": ("`hilbert_decode`, less reading a stored result", "ClickHouse `hilbertDecode`, likewise"),
    "latlon": ("`hilbert_encode_latlon`", "`ST_Hilbert(x, y, box)`"),
    "tuple": ("`hilbert_encode_bounded` of a tuple", "`ST_Hilbert(x, y, box)`"),
    "geometry": ("`hilbert_encode_bounded` of a point GEOMETRY", "`ST_Hilbert(geom, box)`"),
}


def clickhouse_seconds(points_file: Path) -> dict[str, float]:
    if not find_spec("chdb"):
        return {}
    from chdb.session import Session

    session = Session()
    session.query(
        "CREATE TABLE points ENGINE = Memory AS SELECT assumeNotNull(x) AS x, assumeNotNull(y) AS y, "
        f"hilbertEncode(x, y) AS key, hilbertDecode(2, key) AS point FROM file('{points_file}')"
    )
    session.query("SET max_threads = 1")
    seconds = best_seconds({name: partial(session.query, query) for name, query in CLICKHOUSE.items()}, rounds=3)
    session.close()
    return seconds


def nanoseconds(seconds: dict[str, float]) -> dict[str, float]:
    net = seconds | ({"decode": seconds["decode"] - seconds["stored"]} if "decode" in seconds else {})
    return {name: value * 1e9 / (GEOMETRY_ROWS if name == "geometry" else ROWS) for name, value in net.items()}


def functions(directory: Path) -> None:
    with connect() as con:
        con.execute(f"{POINTS}; COPY points (x, y) TO '{directory}/points.parquet'")
    ours = [nanoseconds(own_seconds(OURS, name, 7, [POINTS, GEOMETRIES, KEYS])) for name in INSTRUCTION_SETS]
    theirs = nanoseconds(clickhouse_seconds(directory / "points.parquet"))
    theirs |= nanoseconds(spatial_seconds([POINTS, GEOMETRIES], SPATIAL) or {})
    rows = []
    for name, labels in WORK.items():
        peer = theirs.get("tuple" if name == "latlon" else name)
        rows.append([*labels, peer, ours[0][name], *(ratio(peer and peer / own[name]) for own in ours)])
    table("engines", ["Work", "Peer", "Peer ns", "lindel ns", *INSTRUCTION_SETS], rows)


def sorted_copy(directory: Path) -> None:
    with connect(threads=1) as con:
        con.execute(f"{POINTS}; CREATE TABLE keyed AS SELECT x, y, hilbert_encode(x, y) AS key FROM points")
        orders = ["key", "hilbert_encode(x, y)"]
        copies = {by: f"COPY (SELECT x, y FROM keyed ORDER BY {by}) TO '{directory}/sorted.parquet'" for by in orders}
        seconds = query_seconds(con, copies, rounds=5)
    rows = [[f"`{by}`", seconds[by] * 1e9 / ROWS, ratio(seconds[by] / seconds["key"])] for by in orders]
    table("sorted-copy", ["COPY ordered by", "ns a row", "Time against the stored key"], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        functions(Path(scratch))
        sorted_copy(Path(scratch))
