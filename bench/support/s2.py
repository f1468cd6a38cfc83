"""S2's C++ coverer, from the package s2geometry, and the areas of covers on the unit sphere."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import duckdb
import s2geometry as s2
import shapely

EARTH_RADIUS = 6_371_008.8


def cap(lat: float, lon: float, metres: float) -> Any:
    return s2.S2Cap(s2.S2LatLng.FromDegrees(lat, lon).ToPoint(), s2.S1Angle.Radians(metres / EARTH_RADIUS))


def rectangle(south: float, west: float, north: float, east: float) -> Any:
    return s2.S2LatLngRect(s2.S2LatLng.FromDegrees(south, west), s2.S2LatLng.FromDegrees(north, east))


def polygon(shape: Any) -> Any:
    """The polygon within a Shapely polygon's shell."""
    loop = s2.S2Loop()
    loop.Init([s2.S2LatLng.FromDegrees(y, x).ToPoint() for x, y in shapely.get_coordinates(shape.exterior)[:-1]])
    loop.Normalize()
    return s2.S2Polygon(loop)


def unprepared(prepared: Any) -> Any:
    """A copy made in C++, which builds its own index of edges when it is first covered."""
    copy = s2.S2Polygon()
    copy.Copy(prepared)
    return copy


def coverer(max_cells: int) -> Any:
    made = s2.S2RegionCoverer()
    made.set_max_cells(max_cells)
    return made


def ranges_and_area(cells: Sequence[Any]) -> tuple[int, float]:
    """The ranges of a covering once adjacent cells are merged, and its area."""
    joined = sum(a.range_max().next().id() == b.range_min().id() for a, b in pairwise(cells))
    return len(cells) - joined, sum(s2.S2Cell(cell).ExactArea() for cell in cells)


def _squares(lo: int, hi: int) -> Iterator[tuple[int, int]]:
    """The first key and the side, in cells, of each aligned square that a range consists of."""
    while lo <= hi:
        level = min((lo & -lo or 2**64).bit_length() - 1, (hi - lo + 1).bit_length() - 1) // 2
        yield lo, 2**level
        lo += 4**level


def area_of_ranges(con: duckdb.DuckDBPyConnection, ranges: Sequence[dict[str, int]]) -> float:
    """The area under ranges of `hilbert_encode_latlon` keys of 32 bits."""
    keys, sides = zip(*(square for ends in ranges for square in _squares(ends["lo"], ends["hi"])), strict=True)
    [(rows,)] = con.execute("SELECT [hilbert_decode(k, 'UINTEGER[2]')[1] FOR k IN ?::UBIGINT[]]", [keys]).fetchall()
    cell, area = math.pi / 2**32, 0.0
    for row, side in zip(rows, sides, strict=True):
        middle = (row // side + 0.5) * side * cell - math.pi / 2
        area += 2 * side * cell * 2 * math.cos(middle) * math.sin(side * cell / 2)
    return area
