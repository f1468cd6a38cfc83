"""Draws Arrow schemas and arrays at random, and turns arrays into values that compare exactly."""

import itertools
from decimal import Decimal

import pyarrow as pa

UNITS = ["ms", "us", "ns"]
# Polars and pandas take these as they are.
COMMON_LEAVES = [
    *(pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(pa.timestamp(unit, zone) for unit in UNITS for zone in (None, "UTC", "Asia/Kolkata")),
    *map(pa.duration, UNITS),
    *(pa.bool_(), pa.float16(), pa.float32(), pa.float64(), pa.date32(), pa.time64("ns")),
    *(pa.string(), pa.large_string(), pa.binary(), pa.decimal128(7, 2), pa.decimal128(18, 0), pa.decimal128(38, 10)),
]
ALL_LEAVES = [
    *COMMON_LEAVES,
    *(pa.timestamp("s"), pa.timestamp("s", "+02:00"), pa.duration("s"), pa.date64()),
    *(pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.null()),
    *(pa.binary(5), pa.large_binary(), pa.uuid(), pa.json_()),
    *(pa.decimal32(5, 1), pa.decimal64(12, 3), pa.decimal256(60, 5)),
]
# PyArrow cannot write these within other types, or cannot read them back from there.
COLUMN_TYPES = [pa.string_view(), pa.binary_view(), pa.list_(pa.field("element", pa.float32()), 2)]
CATEGORIES = ["low", "middle", "high", "", "größte"]
NAMES = ["a", "A", "b", "it's", "x.y", "列", "two words", "element", "list", "key", "filename"]


class Draws:
    """With `is_rich`, it also draws what only PyArrow writes."""

    def __init__(self, rng, is_rich):
        self.rng, self.is_rich = rng, is_rich
        self.field_ids = itertools.count(1) if is_rich and rng.random() < 0.4 else None

    def fields(self, count, depth):
        return [self.field(name, depth) for name in self.rng.sample(NAMES, count)]

    def field(self, name, depth):
        metadata = {"PARQUET:field_id": str(next(self.field_ids))} if self.field_ids else {}
        if self.is_rich and self.rng.random() < 0.2:
            metadata["unit"] = self.rng.choice(["m/s", "°C"])
        type_ = self.type(depth)
        is_required = self.is_rich and type_ != pa.null() and self.rng.random() < 0.3
        return pa.field(name, type_, not is_required, metadata or None)

    def type(self, depth):
        kinds = ["leaf"] * 4 + ["list", "struct"] + ["large_list", "map"] * self.is_rich
        match self.rng.choice(kinds) if depth else "leaf":
            case "list":
                return pa.list_(self.field("element", depth - 1))
            case "large_list":
                return pa.large_list(self.field("element", depth - 1))
            case "struct":
                return pa.struct(self.fields(self.rng.randint(1, 3), depth - 1))
            case "map":
                return pa.map_(self.rng.choice([pa.string(), pa.int32()]), self.field("value", depth - 1))
        return self.rng.choice(ALL_LEAVES if self.is_rich else COMMON_LEAVES)

    def array(self, field, rows):
        type_, rng = field.type, self.rng
        share = rng.choice([0, 0.2, 0.2, 0.9, 1]) if field.nullable else 0
        nulls = [rng.random() < share for _ in range(rows)]
        mask = pa.array(nulls, pa.bool_())
        if pa.types.is_struct(type_):
            return pa.StructArray.from_arrays([self.array(child, rows) for child in type_], fields=type_, mask=mask)
        if pa.types.is_fixed_size_list(type_):
            return pa.FixedSizeListArray.from_arrays(self.array(type_.value_field, 2 * rows), type=type_)
        if pa.types.is_nested(type_):
            offsets = [0, *itertools.accumulate(0 if is_null else rng.randint(0, 3) for is_null in nulls)]
            if pa.types.is_map(type_):
                keys, items = (self.array(child, offsets[-1]) for child in (type_.key_field, type_.item_field))
                return pa.MapArray.from_arrays(offsets, keys, items, type_, mask=mask)
            kind = pa.LargeListArray if pa.types.is_large_list(type_) else pa.ListArray
            return kind.from_arrays(offsets, self.array(type_.value_field, offsets[-1]), type_, mask=mask)
        # Few distinct values get a dictionary, and many another encoding.
        pool = [self.value(type_) for _ in range(rng.choice([1, 5, rows + 1]))]
        drawn = [None if is_null else rng.choice(pool) for is_null in nulls]
        if pa.types.is_dictionary(type_):
            return pa.DictionaryArray.from_arrays(pa.array(drawn, type_.index_type), CATEGORIES, ordered=type_.ordered)
        if pa.types.is_floating(type_):
            return pa.array(drawn, bits_of(type_)).view(type_)
        if isinstance(type_, pa.BaseExtensionType):
            return type_.wrap_array(pa.array(drawn, type_.storage_type))
        return pa.array(drawn, type_)

    def value(self, type_):
        rng, types = self.rng, pa.types
        if types.is_dictionary(type_):
            return rng.randrange(len(CATEGORIES))
        if types.is_integer(type_) or types.is_floating(type_):
            low = 0 if types.is_unsigned_integer(type_) else -(2 ** (type_.bit_width - 1))
            high = low + 2**type_.bit_width - 1
            # As the bits of a float, these are -0.0, a NaN and 0.0.
            return rng.choice([low, high, 0, rng.randint(low, high), rng.randint(low, high)])
        if types.is_decimal(type_):
            return Decimal(f"{rng.randrange(1 - 10**type_.precision, 10**type_.precision)}e-{type_.scale}")
        if types.is_date(type_):
            return rng.randint(-700_000, 2_900_000) * (86_400_000 if type_ == pa.date64() else 1)
        if types.is_temporal(type_):
            per_second = 1000 ** ["s", *UNITS].index(type_.unit)
            low, high = (0, 86_400) if types.is_time(type_) else (-(2**32), 2**32)
            return rng.randrange(low * per_second, high * per_second)
        if type_ in (pa.uuid(), pa.binary(5)):
            return rng.randbytes(type_.byte_width)
        if "binary" in str(type_):
            return rng.randbytes(rng.choice([0, 3, 80]))
        if type_ == pa.json_():
            return f'{{"n":  {rng.random()}}}'
        if "string" in str(type_):
            return "".join(rng.choices("ab\0é列🦆", k=rng.choice([0, 3, 80])))
        return rng.random() < 0.5 if type_ == pa.bool_() else None


def bits_of(type_):
    return pa.type_for_alias(f"int{type_.bit_width}")


def exact_values(array):
    """Floats and times are given by their bits, since Python's own would round some, and NaN equals nothing."""
    type_ = array.type
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in exact_values(chunk)]
    if isinstance(type_, pa.BaseExtensionType):
        return exact_values(array.storage)
    if pa.types.is_floating(type_) or pa.types.is_temporal(type_):
        return array.view(bits_of(type_)).to_pylist()
    if pa.types.is_struct(type_):
        values = zip(*(exact_values(array.field(index)) for index in range(type_.num_fields)), strict=True)
    elif pa.types.is_nested(type_):
        elements = exact_values(array.values)
        is_fixed = pa.types.is_fixed_size_list(type_)
        offsets = (
            range(2 * array.offset, 2 * (array.offset + len(array)) + 1, 2) if is_fixed else array.offsets.tolist()
        )
        values = (elements[start:end] for start, end in itertools.pairwise(offsets))
    else:
        return array.to_pylist()
    return [value if is_valid else None for value, is_valid in zip(values, array.is_valid().tolist(), strict=True)]
