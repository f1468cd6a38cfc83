"""Keys, ranges and the boxes of geometries."""

POINT = "'POINT (1 2)'::GEOMETRY"
LINE = "'LINESTRING (1 2, 3 1)'::GEOMETRY"
GRID = ["[0, 0]", "[4, 4]", "8"]
EXTENT = "{xmin: 0, ymin: 0, xmax: 4, ymax: 4}"
BOX = "{xmin: 1, ymin: 1, xmax: 2, ymax: 3}"

CURVE_CALLS = [
    ("encode", ["[1, 2]::UTINYINT[2]"]),
    ("encode", ["1", "2"]),
    ("decode", ["22", "'UTINYINT[2]'"]),
    ("decode", ["22::UINTEGER", "2", "false", "true"]),
    ("encode_bounded", ["[1, 2]", *GRID]),
    ("encode_bounded", [POINT, EXTENT, "8"]),
    ("decode_bounded", ["22", *GRID]),
    ("decode_bounded", ["22", EXTENT, "8"]),
    ("encode_shape", [LINE, EXTENT]),
    ("encode_latlon", [POINT, "8"]),
    ("encode_latlon", ["1", "2", "8"]),
    ("decode_latlon", ["22", "8"]),
    ("ranges", ["[1, 1]::UTINYINT[2]", "[2, 3]::UTINYINT[2]", "4"]),
    ("ranges_bounded", ["[1, 1]", "[2, 3]", *GRID, "4"]),
    ("ranges_bounded", [LINE, EXTENT, "8", "4", "0.5"]),
    ("ranges_latlon", ["1", "1", "2", "3", "8", "4"]),
    ("ranges_latlon", [BOX, "8", "4", "0.5"]),
    ("ranges_radius", ["1", "2", "5000", "8", "4"]),
    ("ranges_shape", [POINT, EXTENT, "4", "0"]),
]

CALLS = [
    *((f"{curve}_{name}", arguments) for curve in ("hilbert", "morton") for name, arguments in CURVE_CALLS),
    ("lindel_bbox", [POINT]),
    ("lindel_extent", [POINT]),
]
