"""For every function, a call and the nearest built-in expression."""

from typing import NamedTuple

# Each table has these columns, computed from a row's `seed`.
NUMBERS = {
    "x": "(hash(seed) >> 32)::UINTEGER",
    "y": "(hash(seed, 1) >> 32)::UINTEGER",
    "x8": "(x >> 24)::UTINYINT",
    "y8": "(y >> 24)::UTINYINT",
    "x16": "(x >> 16)::USMALLINT",
    "y16": "(y >> 16)::USMALLINT",
    "q": "x16::INTEGER - 32768",
    "r": "y16::INTEGER - 32768",
    "lon": "x / 2 ** 32 * 360 - 180",
    "lat": "y / 2 ** 32 * 180 - 90",
    "lon32": "lon::FLOAT",
    "lat32": "lat::FLOAT",
    "key": "hash(seed, 2)",
    "key16": "(key >> 48)::USMALLINT",
    "key128": "key::UHUGEINT * hash(seed, 3)",
    "cell": "hexcell_encode(q, r)",
}
# The smaller tables have these too.
OBJECTS = {
    "pair": "[x, y]::UINTEGER[2]",
    "listed": "[lon, lat]",
    "geom": "('POINT (' || lon || ' ' || lat || ')')::GEOMETRY",
    "word": "'tag' || x16",
    "bytes": "hexxla_key('tag', label := word, cell := cell)",
}


class Case(NamedTuple):
    call: str
    floor: str
    # "numbers" has all rows, "objects" a tenth, and "boxes" two vectors' worth.
    table: str = "numbers"
    # Takes the call and the floor alike. Unlike count(), hash() reads all of a nested result.
    consumer: str = "bit_xor({})"
    # Makes a query of what is consumed, and of the input.
    template: str = "SELECT {} FROM {}"

    def queries(self, source: str) -> list[str]:
        consumed = (self.consumer.format(what) for what in (self.call, self.floor))
        return [self.template.format(what, source.format(self.table)) for what in consumed]


HASHED = "bit_xor(hash({}))"
SUM = "x::UBIGINT + y"
SPLIT = "(key >> 32, key & 4294967295)"
SCALE = "(lon * 1e7 + lat * 1e5)::BIGINT"
SCALE_BY_SUBQUERIES = "(lon * (SELECT 1e7) + lat * (SELECT 1e5))::BIGINT"
UNSCALE = "((key >> 32) * 1e-7, (key & 4294967295) * 1e-5)"
LATTICE = "q::BIGINT + r"
LIST = "range(x8, x8 + 64::BIGINT)"
GLOBE = "[-180, -90], [180, 90]"
WORLD = "{xmin: -180, ymin: -90, xmax: 180, ymax: 90}"
SMALL_BOX = "{xmin: lon, ymin: lat, xmax: lon + 0.5, ymax: lat + 0.5}"

SETUP = [
    "SET VARIABLE numbers = (SELECT lindel_fit(x, lon) FROM objects)",
    "SET VARIABLE words = (SELECT lindel_fit(x, word) FROM objects)",
]

NARROW_KEYS = [
    Case("hilbert_encode(x, y)", SUM),
    Case("morton_encode(x, y)", SUM),
    Case("hilbert_encode(x)", "x::UBIGINT + 1"),
    Case("hilbert_encode(q, r)", LATTICE),
    Case("hilbert_encode(x8, y8)", "x8::USMALLINT + y8"),
    Case("hilbert_encode(x16, y16, x8, y8)", "x16::UBIGINT + y16 + x8 + y8"),
    Case("hilbert_encode(lon32, lat32)", "lon32 + lat32", consumer=HASHED),
    Case("hilbert_encode(pair)", "pair[1]::UBIGINT + pair[2]", "objects"),
    Case("hilbert_encode_latlon(lat, lon)", SCALE),
    Case("morton_encode_latlon(lat, lon, 12)", SCALE),
    Case(f"hilbert_encode_bounded((lon, lat), {GLOBE}, 32)", SCALE),
    Case("hilbert_encode_bounded((lon, lat), (SELECT [-180, -90]), (SELECT [180, 90]), 32)", SCALE_BY_SUBQUERIES),
    Case("hilbert_encode_bounded((lon, lat), (q, r), (x16, y16), 16)", "(lon + lat + q + r + x16 + y16)::BIGINT"),
    Case(
        "morton_encode_bounded((q, r, x8), [-1e4, -1e4, 0], [1e4, 1e4, 255], 21)",
        "(q * 1e1 + r * 1e2 + x8 * 1e3)::BIGINT",
    ),
    Case(f"hilbert_encode_bounded(listed, {GLOBE}, 32)", "(listed[1] + listed[2])::BIGINT", "objects"),
    Case("hilbert_decode(key, 'UINTEGER[2]')", SPLIT, consumer=HASHED),
    Case("morton_decode(key, 2, true, false)", SPLIT, consumer=HASHED),
    Case(
        "hilbert_decode(key, 'TINYINT[8]')",
        f"({', '.join(f'key >> {8 * byte}' for byte in range(8))})",
        consumer=HASHED,
    ),
    Case("hilbert_decode(key16, 'UTINYINT[2]')", "(key16 >> 8, key16 & 255)", consumer=HASHED),
    Case("hilbert_decode_latlon(key)", UNSCALE, consumer=HASHED),
    Case("morton_decode_latlon(key16, 8)", "((key16 >> 8) * 1e-7, (key16 & 255) * 1e-5)", consumer=HASHED),
    Case(f"hilbert_decode_bounded(key, {GLOBE}, 32)", UNSCALE, consumer=HASHED),
    Case(
        "morton_decode_bounded(key, [0, 0, 0, 0], [1, 1, 1, 1], 16)",
        f"({UNSCALE}, {UNSCALE.replace('1e-', '2e-')})",
        consumer=HASHED,
    ),
    Case("hexcell_encode(q, r)", LATTICE),
    Case("hexcell_decode(cell)", "(cell >> 32, cell & 4294967295)", consumer=HASHED),
]

OTHERS = [
    Case("hilbert_encode(lon, lat)", SCALE),
    Case("hilbert_decode(key128, 'DOUBLE[2]')", "(key128 >> 64, key128 & 255)", consumer=HASHED),
    Case(f"hilbert_encode_bounded((lon, lat), {GLOBE}, 64)", SCALE),
    Case(f"hilbert_encode_bounded(geom, {GLOBE}, 32)", "hash(geom)", "objects"),
    Case("hilbert_encode_latlon(geom)", "hash(geom)", "objects"),
    Case(f"hilbert_encode_shape(geom, {WORLD})", "hash(geom)", "objects"),
    Case(f"morton_encode_shape({SMALL_BOX}, {WORLD})", SCALE),
    Case("lindel_bbox(geom)", "(hash(geom), x, y, key)", "objects", HASHED),
    Case("lindel_extent(geom)", "bit_xor(hash(geom))", "objects", "{}"),
    Case("lindel_fit(x, lon)", "bit_xor(hash(x, lon))", consumer="{}"),
    Case("lindel_key(getvariable('numbers'), x, lon)", "hash(x, lon)", "objects"),
    Case("lindel_key(getvariable('words'), x, word)", "hash(x, word)", "objects"),
    Case("lindel_tile(getvariable('numbers'), 64, x, lon)", "hash(x, lon)", "objects"),
    # OFFSET keeps the sort, and throws its rows away.
    Case(
        "lindel_cluster('input', ['x', 'lon'])",
        "(FROM input ORDER BY x)",
        "objects",
        "{}",
        "WITH input AS (SELECT x, lon FROM {1}) FROM {0} OFFSET 1e9",
    ),
    Case("hexcell_distance(q, r, x8, y8)", "abs(q - x8) + abs(r - y8)"),
    Case("hexcell_parent(q, r)", "((q * 3 + r) // 7, (r * 2 - q) // 7)", consumer=HASHED),
    Case("hexcell_from_xy(lon, lat, 0.01)", "((lon * 57 - lat * 33)::INTEGER, (lat * 66)::INTEGER)", consumer=HASHED),
    Case("hexcell_to_xy(q, r, 0.01)", "(q * 1.7e0 + r * 0.8e0, r * 1.5e0)", consumer=HASHED),
    Case("hexcell_encode(hexcell_from_xy(lon, lat, 0.01, origin := (13, 52)))", SCALE),
    Case("hexcell_boundary(q, r, 0.01)", "range(q, q + 14)", "objects", HASHED),
    Case("hexcell_children(q, r)", "range(q, q + 14)", "objects", HASHED),
    Case("hexcell_ring(q, r, 10)", LIST, "boxes", HASHED),
    Case("hexcell_disk(q, r, 4)", LIST, "boxes", HASHED),
    Case("hexxla_key('tag', label := word, cell := cell)", "'tag/' || word || cell", "objects", HASHED),
    Case("hexxla_key_range('tag', label := word)", "('tag/' || word, 'tag0' || word)", "objects", HASHED),
    Case("hexxla_parse_key(bytes)", "string_split(word, 'g')", "objects", HASHED),
    *(
        Case(call, LIST, "boxes", HASHED)
        for curve in ("hilbert", "morton")
        for call in (
            f"{curve}_ranges([x // 2, y // 2]::UINTEGER[2], [x, y]::UINTEGER[2])",
            f"{curve}_ranges_bounded((lon, lat), (lon + 5, lat + 5), {GLOBE}, 16)",
            f"{curve}_ranges_latlon(lat / 2, lon / 2, lat / 2 + 5, lon / 2 + 5)",
            f"{curve}_ranges_latlon(geom, margin := 0.1)",
            f"{curve}_ranges_radius(lat, lon, 5000)",
            f"{curve}_ranges_shape({SMALL_BOX}, {WORLD})",
        )
    ),
    Case("hexcell_ranges(q, r, 50)", LIST, "boxes", HASHED),
]
