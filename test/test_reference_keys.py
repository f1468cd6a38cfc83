"""Keys through SQL against the hilbertcurve package and the key format's formulas, for every type and shape."""

import math
import random
import struct

import pytest
from hilbertcurve.hilbertcurve import HilbertCurve

CURVES = ["hilbert", "morton"]
DAY = 86_400


def reference_key(curve, cells, bits):
    if curve == "hilbert":
        return HilbertCurve(bits, len(cells)).distance_from_point(cells)
    return int("".join(str(cell >> bit & 1) for bit in reversed(range(bits)) for cell in cells), 2)


def unsigned(bits, last=None, sql="{}"):
    last = 2**bits - 1 if last is None else last
    return bits, lambda rng: [(sql.format(v), v) for v in (0, last, rng.randint(0, last), rng.randint(0, last))]


def signed(bits, first=None, last=None, sql="{}"):
    first, last = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if first is None else (first, last)

    def samples(rng):
        return [(sql.format(v), v + 2 ** (bits - 1)) for v in (first, last, 0, rng.randint(first, last))]

    return bits, samples


def floating(bits, code):
    def cell(value):
        stored = int.from_bytes(struct.pack(">" + code, value), "big")
        return stored ^ (2**bits - 1) if stored >> (bits - 1) else stored | 2 ** (bits - 1)

    def samples(rng):
        return [(f"'{v}'", cell(v)) for v in (-math.inf, math.nan, -0.0, 0.0, rng.randint(-(10**6), 10**6) / 64)]

    return bits, samples


def decimal(bits, digits):
    return signed(bits, 1 - 10**digits, 10**digits - 1, sql="({})::DECIMAL(18, 0) * 0.01")


def timestamp(micros):
    return signed(64, -(2**62) // micros, 2**62 // micros, sql=f"make_timestamp({{}}::BIGINT * {micros})")


# For each type: its bits, and a function that gives pairs of a SQL value and its cell.
TYPES = {
    "BOOLEAN": unsigned(8, 1),
    "UTINYINT": unsigned(8),
    "USMALLINT": unsigned(16),
    "UINTEGER": unsigned(32),
    "UBIGINT": unsigned(64),
    "enum255": unsigned(8, 254, sql="'{}'"),
    "enum256": unsigned(16, 255, sql="'{}'"),
    "enum65536": unsigned(32, 65535, sql="'{}'"),
    "TINYINT": signed(8),
    "SMALLINT": signed(16),
    "INTEGER": signed(32),
    "BIGINT": signed(64),
    "FLOAT": floating(32, "f"),
    "DOUBLE": floating(64, "d"),
    "DECIMAL(4, 2)": decimal(16, 4),
    "DECIMAL(9, 2)": decimal(32, 9),
    "DECIMAL(18, 2)": decimal(64, 18),
    "DATE": signed(32, 2 - 2**31, 2**31 - 2, sql="make_date({})"),
    "TIME": signed(64, 0, DAY * 10**6 - 1, sql="make_timestamp({})"),
    "TIME_NS": signed(64, 0, DAY * 10**9 - 1, sql="make_timestamp_ns({})"),
    "TIMESTAMP_S": timestamp(10**6),
    "TIMESTAMP_MS": timestamp(10**3),
    "TIMESTAMP": timestamp(1),
    "TIMESTAMP_NS": signed(64, -(2**62), 2**62, sql="make_timestamp_ns({})"),
    "TIMESTAMPTZ": signed(64, -(2**62), 2**62, sql="make_timestamptz({})"),
    "TIMESTAMPTZ_NS": signed(64, -(2**62), 2**62, sql="make_timestamp_ns({})::VARCHAR || '+00'"),
}


@pytest.mark.parametrize("name", TYPES)
def test_every_type_at_every_dimension_count(con, name):
    rng = random.Random(name)
    bits, samples = TYPES[name]
    if name.startswith("enum"):
        con.execute(f"CREATE TYPE {name} AS ENUM (SELECT i::VARCHAR FROM range({name[4:]}) t(i) ORDER BY i)")
    for dims in range(1, 128 // bits + 1):
        points = [[sample] * dims for sample in samples(rng)]
        points += [[rng.choice(samples(rng)) for _ in range(dims)] for _ in range(4)]
        rows = ", ".join("(" + ", ".join(f"({sql})::{name}" for sql, _ in point) + ")" for point in points)
        columns = ", ".join(f"col{axis}" for axis in range(dims))
        for curve in CURVES:
            found = con.execute(
                f"SELECT {curve}_encode({columns}) AS key, {curve}_encode(array_value({columns})), "
                f"{curve}_decode(key, '{name}[{dims}]')::VARCHAR = array_value({columns})::VARCHAR FROM (VALUES {rows})"
            ).fetchall()
            keys = [reference_key(curve, [cell for _, cell in point], bits) for point in points]
            assert found == [(key, key, True) for key in keys], (curve, dims)
    with pytest.raises(Exception, match=r"limit of 128|pass 1 to 16"):
        con.execute(f"SELECT hilbert_encode(NULL::{name}[{128 // bits + 1}])")


@pytest.mark.parametrize("dims", range(1, 17))
def test_grids_at_every_depth(con, dims):
    rng = random.Random(dims)
    low = [rng.uniform(-1000, 1000) for _ in range(dims)]
    high = [value + rng.uniform(0.001, 1000) for value in low]
    axes = list(zip(low, high, strict=True))
    points = [low, high] + [[rng.uniform(a - (b - a) / 8, b + (b - a) / 8) for a, b in axes] for _ in range(6)]
    for bits in range(1, min(64, 128 // dims) + 1):
        count = 2.0**bits
        cells = [
            [min(max(math.floor((v - a) / (b - a) * count), 0), 2**bits - 1) for v, (a, b) in zip(p, axes, strict=True)]
            for p in points
        ]
        centres = [tuple(a + (c + 0.5) * ((b - a) / count) for c, (a, b) in zip(p, axes, strict=True)) for p in cells]
        for curve in CURVES:
            found = con.execute(
                f"SELECT {curve}_encode_bounded(point, $2, $3, $4) AS key, {curve}_decode_bounded(key, $2, $3, $4) "
                "FROM unnest($1) t(point)",
                [points, low, high, bits],
            ).fetchall()
            keys = [reference_key(curve, point, bits) for point in cells]
            assert found == list(zip(keys, centres, strict=True)), (curve, bits)
