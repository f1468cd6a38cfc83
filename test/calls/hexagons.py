"""Hexagonal cells and the keys of their store."""

ULID = "'01ARZ3NDEKTSV4RRFFQ69G5FAV'"

CALLS = [
    ("hexcell_encode", ["1", "2"]),
    ("hexcell_decode", ["380"]),
    ("hexcell_distance", ["1", "2", "3", "4"]),
    ("hexcell_parent", ["1", "2"]),
    ("hexcell_children", ["1", "2"]),
    ("hexcell_ring", ["1", "2", "1"]),
    ("hexcell_disk", ["1", "2", "1"]),
    ("hexcell_ranges", ["1", "2", "3", "4", "1"]),
    *((f"hexcell_{name}", ["1", "2", "3", "[4, 5]"]) for name in ("from_xy", "to_xy", "boundary")),
    # A cell or a point as one value.
    ("hexcell_distance", ["{'q': 1, 'r': 2}", "[3, 4]"]),
    ("hexcell_ranges", ["[1, 2]", "3"]),
    ("hexcell_from_xy", ["[1, 2]", "3"]),
    *(
        (name, ["'edge'", "380", "12", "NULL", "'road'", "NULL", "NULL", "NULL"])
        for name in ("hexxla_key", "hexxla_key_range")
    ),
    ("hexxla_key", ["'seam-time'", "NULL", "NULL", "NULL", "NULL", ULID, "TIMESTAMP '2024-03-01'", "7"]),
    ("hexxla_key", ["'facet'", "380", "NULL", "1"]),
    ("hexxla_parse_key", ["'hnsw/meta'::BLOB"]),
]
