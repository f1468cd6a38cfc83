"""Keys and tiles from a model's bytes, written from docs/model-format.md alone."""

import io
import math
import struct
from bisect import bisect_right
from dataclasses import dataclass

import xxhash
from hilbertcurve.hilbertcurve import HilbertCurve

INTEGER, FLOAT, WIDE, TEXT = range(4)
SIGN = 1 << 63


def float_to_word(value):
    (bits,) = struct.unpack("<Q", struct.pack("<d", value + 0.0))
    return 0xFFF8 << 48 if math.isnan(value) else bits ^ (2**64 - 1) if bits & SIGN else bits | SIGN


def word_to_float(word):
    return struct.unpack("<d", struct.pack("<Q", word ^ SIGN if word & SIGN else word ^ (2**64 - 1)))[0]


@dataclass
class Axis:
    name: str
    kind: int
    null_position: int
    positions: list
    knots: list

    def distance(self, low, value, high):
        if self.kind == FLOAT:
            return word_to_float(value) * 0.5 - word_to_float(low) * 0.5
        if self.kind == TEXT:
            shared = next(
                (at for at, (a, b) in enumerate(zip(low, high, strict=False)) if a != b), min(len(low), len(high))
            )
            low, value = (int.from_bytes(text[shared : shared + 8].ljust(8, b"\0"), "big") for text in (low, value))
        return float((value - low) >> 64) * 2.0**64 + float((value - low) % 2**64)

    def position(self, word):
        if word is None:
            return self.null_position
        index = bisect_right(self.knots, word) - 1
        if index in (-1, len(self.knots) - 1):
            return self.positions[max(index, 0)]
        (low, high), (start, end) = self.knots[index : index + 2], self.positions[index : index + 2]
        width = self.distance(low, high, high)
        slope = (end - start) / width if width else math.inf
        step = self.distance(low, word, high) * slope
        return start + (0 if math.isnan(step) else int(min(step, end - start)))


@dataclass
class Cut:
    axis: int
    from_tiles: int
    last: int
    main_side: int
    sides: list


def read(model):
    """The axes, and the first cut if the model is of format 2 and has any."""
    assert xxhash.xxh3_64_intdigest(model[:-8]) == int.from_bytes(model[-8:], "little")
    stream = io.BytesIO(model[:-8])

    def number(size):
        return int.from_bytes(stream.read(size), "little")

    def axis():
        name, kind, _, null_position, count = stream.read(number(2)), number(1), number(1), number(4), number(4)
        positions = [number(4) for _ in range(count)]
        knots = [stream.read(number(2)) if kind == TEXT else number(16 if kind == WIDE else 8) for _ in range(count)]
        return Axis(name.decode(), kind, null_position, positions, knots)

    def cut():
        flags, from_tiles, last = number(1), number(2), number(4)
        return Cut(flags & 15, from_tiles, last, flags >> 6, [cut() if flags & bit else None for bit in (16, 32)])

    magic, version, axis_count, count = stream.read(6), number(2), number(4), number(4)
    axes = [axis() for _ in range(axis_count)]
    assert magic == b"LINDEL" and version in (1, 2)
    assert len(model) - 8 - stream.tell() == count * (2 * axis_count if version == 1 else 7)
    return axes, cut() if version == 2 and count else None


def keys(model, rows):
    """Each row holds the words of its values."""
    axes, _ = read(model)
    bits = min(32, 64 // len(axes))
    cells = [[axis.position(word) >> (32 - bits) for axis, word in zip(axes, row, strict=True)] for row in rows]
    return HilbertCurve(bits, len(axes)).distances_from_points(cells)


def tiles(model, count, rows):
    axes, root = read(model)

    def made(cut):
        while cut and count < cut.from_tiles:
            cut = cut.sides[cut.main_side]
        return cut

    def paths(cut):
        return [(side, *path) for side in (0, 1) for path in paths(made(cut.sides[side]))] if cut else [()]

    def path_of(cut, point):
        side = int(point[cut.axis] > cut.last) if cut else None
        return (side, *path_of(made(cut.sides[side]), point)) if cut else ()

    numbers = {path: number for number, path in enumerate(paths(made(root)))}
    points = ([axis.position(word) for axis, word in zip(axes, row, strict=True)] for row in rows)
    return [numbers[path_of(made(root), point)] for point in points]


def enum_hash(labels):
    digest = 0
    for label in labels:
        digest = xxhash.xxh3_64_intdigest(label.encode(), digest)
    return digest
