"""Keys from a model's bytes, written from docs/model-format.md alone."""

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


def read_axes(model):
    assert xxhash.xxh3_64_intdigest(model[:-8]) == int.from_bytes(model[-8:], "little")
    stream = io.BytesIO(model[:-8])

    def number(size):
        return int.from_bytes(stream.read(size), "little")

    def axis():
        name, kind, _, null_position, count = stream.read(number(2)), number(1), number(1), number(4), number(4)
        positions = [number(4) for _ in range(count)]
        knots = [stream.read(number(2)) if kind == TEXT else number(16 if kind == WIDE else 8) for _ in range(count)]
        return Axis(name.decode(), kind, null_position, positions, knots)

    assert stream.read(6) == b"LINDEL" and number(2) == 1
    count, rows = number(4), number(4)
    axes = [axis() for _ in range(count)]
    assert len(stream.read()) == 2 * count * rows
    return axes


def keys(model, rows):
    """Each row holds the words of its values."""
    axes = read_axes(model)
    bits = min(32, 64 // len(axes))
    cells = [[axis.position(word) >> (32 - bits) for axis, word in zip(axes, row, strict=True)] for row in rows]
    return HilbertCurve(bits, len(axes)).distances_from_points(cells)


def enum_hash(labels):
    digest = 0
    for label in labels:
        digest = xxhash.xxh3_64_intdigest(label.encode(), digest)
    return digest
