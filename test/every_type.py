"""A table with three columns of each type, made without DuckDB. Their shapes call for different encodings.

`NAME_sorted` rises, from the type's least value in the first row group to its greatest in the last, and has NULLs.
`NAME_random` has values from the whole range, the extremes among them. `NAME_few` has only the extremes and NULL.
"""

import math
import random
import uuid
from decimal import Decimal
from functools import cache

import numpy as np
import pyarrow as pa

GROUP_ROWS = 8192
ROWS = 2 * GROUP_ROWS + 2500
SHAPES = ("sorted", "random", "few")

DAY = 86_400
YEAR_1, YEAR_1900, YEAR_2262, YEAR_10000 = -719_162, -25_567, 106_651, 2_932_897


def shaped(rising, scattered, extremes):
    """Some pages of `rising` lose one value in seven, and one loses all."""
    generator = random.Random(0)
    gaps = {*range(4, 4096, 7), *range(6144, 8192), *range(GROUP_ROWS + 3, ROWS - 1, 7)}
    for place, value in enumerate(extremes):
        scattered[1000 + 2500 * place] = value
    return (
        [None if row in gaps else value for row, value in enumerate(rising)],
        scattered,
        generator.choices([*extremes, None], k=ROWS),
    )


def integers(least, greatest):
    """The middle row group crosses the middle of the range, where a sign bit flips."""
    generator, middle = random.Random(greatest), (least + greatest + 1) // 2
    stride = min(1000, (greatest - least) // (4 * ROWS))
    if stride:
        starts = [least, middle - stride * (GROUP_ROWS + GROUP_ROWS // 2), greatest - stride * (ROWS - 1)]
        rising = [starts[row // GROUP_ROWS] + stride * row + row % 3 * stride // 4 for row in range(ROWS - 1)]
        rising.append(greatest)
    else:
        rising = [least + (greatest - least) * row // (ROWS - 1) for row in range(ROWS)]
    return shaped(rising, [generator.randint(least, greatest) for _ in range(ROWS)], [least, greatest, middle])


def whole(arrow_type, least, greatest):
    storage = arrow_type if pa.types.is_integer(arrow_type) else {32: pa.int32(), 64: pa.int64()}[arrow_type.bit_width]
    return [pa.array(values, storage).view(arrow_type) for values in integers(least, greatest)]


def mapped(arrow_type, least, greatest, convert):
    columns = integers(least, greatest)
    return [pa.array([None if n is None else convert(n) for n in values], arrow_type) for values in columns]


def decimals(digits, scale):
    return mapped(pa.decimal128(digits, scale), 1 - 10**digits, 10**digits - 1, lambda n: Decimal(f"{n}e-{scale}"))


def floats(numpy_type):
    """In `sorted`, one page ends with -0.0 and the next starts with 0.0. A NaN lies in a page of small values."""
    limits, generator = np.finfo(numpy_type), np.random.default_rng(0)
    rising = ((np.arange(ROWS) - 2048) / 4).tolist()
    rising[2047] = -0.0
    rising[GROUP_ROWS + 1] = math.nan
    extremes = [-math.inf, math.inf, math.nan, -0.0, 0.0, float(limits.max), float(limits.smallest_subnormal)]
    columns = shaped(rising, generator.normal(size=ROWS).tolist(), extremes)
    return [pa.array(values, pa.float64()).cast(pa.from_numpy_dtype(numpy_type)) for values in columns]


def texts(prefix):
    generator = random.Random(0)
    scattered = [f"{chr(generator.randrange(0xA1, 0x800))}{generator.getrandbits(40):x}" for _ in range(ROWS)]
    columns = shaped([f"{row:05}" for row in range(ROWS)], scattered, ["", "\U0010ffff" * 80, "a", "é"])
    return [pa.array([None if text is None else prefix + text for text in values]) for values in columns]


def nested(arrow_type, convert):
    return mapped(arrow_type, -(2**31), 2**31 - 1, convert)


@cache
def columns_by_type():
    sixteen_bytes = mapped(pa.binary(16), 0, 2**128 - 1, lambda n: uuid.UUID(int=n).bytes)
    struct = pa.struct({"n": pa.int32(), "s": pa.string()})
    return {
        "bool": mapped(pa.bool_(), 0, 3, lambda n: n > 1),
        **{f"int{n}": whole(pa.type_for_alias(f"int{n}"), -(2 ** (n - 1)), 2 ** (n - 1) - 1) for n in (8, 16, 32, 64)},
        **{f"uint{n}": whole(pa.type_for_alias(f"uint{n}"), 0, 2**n - 1) for n in (8, 16, 32, 64)},
        **{f"float{n}": floats(np.dtype(f"float{n}")) for n in (16, 32, 64)},
        **{f"decimal{digits}": decimals(digits, 2) for digits in (4, 9, 18, 38)},
        "date": whole(pa.date32(), YEAR_1900, YEAR_2262),
        "far_date": whole(pa.date32(), YEAR_1, YEAR_10000 - 1),
        "time_ms": whole(pa.time32("ms"), 0, DAY * 10**3 - 1),
        "time_us": whole(pa.time64("us"), 0, DAY * 10**6 - 1),
        "time_ns": whole(pa.time64("ns"), 0, DAY * 10**9 - 1),
        **{
            f"timestamp_{unit}": whole(pa.timestamp(unit), YEAR_1900 * DAY * ticks, YEAR_2262 * DAY * ticks)
            for unit, ticks in (("ms", 10**3), ("us", 10**6), ("ns", 10**9))
        },
        "instant": whole(pa.timestamp("us", "UTC"), YEAR_1900 * DAY * 10**6, YEAR_2262 * DAY * 10**6),
        "far_timestamp": whole(pa.timestamp("us"), YEAR_1 * DAY * 10**6, YEAR_10000 * DAY * 10**6 - 1),
        "string": texts(""),
        # Statistics cut these short, within a character.
        "long_string": texts("x" + "é" * 130),
        # A bound that is cut short cannot be rounded up.
        "binary": mapped(pa.binary(), 0, 2**32 - 1, lambda n: b"\xff" * 70 + n.to_bytes(4)),
        "fixed_binary": sixteen_bytes,
        "uuid": [pa.ExtensionArray.from_storage(pa.uuid(), column) for column in sixteen_bytes],
        "category": [column.dictionary_encode() for column in mapped(pa.string(), 0, 99, lambda n: f"kind {n}")],
        "list": nested(pa.list_(pa.int32()), lambda n: [n, None, n][: n % 4]),
        "struct": nested(struct, lambda n: {"n": n if n % 5 else None, "s": str(n % 9)}),
        "map": nested(pa.map_(pa.string(), pa.int32()), lambda n: [("a", n), ("b", None)][: n % 3]),
    }


def table(left_out=()):
    """With the rows' numbers as `id`, and `noise` to cluster by. `left_out` names types or single columns."""
    columns = {"id": np.arange(ROWS), "noise": np.random.default_rng(0).integers(0, 1000, ROWS)}
    for name, of_type in columns_by_type().items():
        if name not in left_out:
            columns |= {f"{name}_{shape}": column for shape, column in zip(SHAPES, of_type, strict=True)}
    return pa.table({name: column for name, column in columns.items() if name not in left_out})
