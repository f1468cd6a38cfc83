"""Covers through SQL, held to brute force, and scanned in a real B-tree."""

import itertools
import random
import sqlite3
from datetime import date, timedelta

import duckdb
import numpy as np
import pytest

from tools import datasets

CURVES = ["hilbert", "morton"]


def runs(keys):
    grouped = itertools.groupby(enumerate(sorted(keys)), key=lambda pair: pair[1] - pair[0])
    return [(run[0][1], run[-1][1]) for run in (list(group) for _, group in grouped)]


def check_every_budget(con, ranges_call, keys_query):
    """`ranges_call` reads `budget`; `keys_query` lists the key of every point of its box."""
    exact = runs({key for (key,) in con.execute(keys_query).fetchall()})
    gaps = {(before[1], after[0]) for before, after in itertools.pairwise(exact)}
    widest = sorted((after - before for before, after in gaps), reverse=True)
    query = f"SELECT budget, {ranges_call} FROM range(1, {len(exact) + 2}) t(budget)"
    for budget, cover in con.execute(query).fetchall():
        left_out = [(before["hi"], after["lo"]) for before, after in itertools.pairwise(cover)]
        assert (cover[0]["lo"], cover[-1]["hi"]) == (exact[0][0], exact[-1][1])
        assert left_out == sorted(gaps.intersection(left_out))
        assert sorted((after - before for before, after in left_out), reverse=True) == widest[: budget - 1]


def floats_around(value, dtype):
    values = [dtype(value)]
    for _ in range(7):
        values = [np.nextafter(values[0], dtype("-inf")), *values, np.nextafter(values[-1], dtype("inf"))]
    return [float(value) for value in values]


# Consecutive values of each type, and the most dimensions to try.
AXES = {
    "UTINYINT": (range(120, 135), 4),
    "SMALLINT": (range(-7, 8), 4),
    "INTEGER": (range(-(2**31), -(2**31) + 15), 4),
    "UBIGINT": (range(2**64 - 15, 2**64), 2),
    "DECIMAL(4, 2)": ([cents / 100 for cents in range(-7, 8)], 3),
    "FLOAT": (floats_around(0, np.float32), 4),
    "DOUBLE": (floats_around(-2, np.float64), 2),
    "DATE": ([date(1969, 12, 25) + timedelta(days) for days in range(15)], 4),
    "TIMESTAMP_S": ([f"2024-03-01 12:00:{second:02}" for second in range(15)], 2),
    "ENUM('a', 'b', 'c')": ("abc", 4),
    "BOOLEAN": ([False, True], 4),
}


@pytest.mark.parametrize("curve", CURVES)
def test_plain_covers_are_minimal_at_every_budget(con, curve):
    rng = random.Random(3)
    for of, (values, most_dims) in AXES.items():
        # The zero that BETWEEN cannot tell from the other is a point of the box too.
        texts = [str(value) for value in values] + ["-0.0"] * (of == "FLOAT")
        for dims in range(1, most_dims + 1):
            side = min(len(values) - 1, [0, 14, 11, 5, 3][dims])
            starts = [rng.randrange(len(values) - side) for _ in range(dims)]
            sides = [(texts[start], texts[start + rng.randint(side // 2, side)]) for start in starts]
            low, high = (f"{list(corner)}::{of}[{dims}]" for corner in zip(*sides, strict=True))
            axes = [
                f"(FROM unnest({texts}::{of}[]) t(x{axis}) WHERE x{axis} BETWEEN '{first}'::{of} AND '{last}'::{of})"
                for axis, (first, last) in enumerate(sides)
            ]
            point = ", ".join(f"x{axis}" for axis in range(dims))
            keys = f"SELECT {curve}_encode({point}) FROM {', '.join(axes)}"
            check_every_budget(con, f"{curve}_ranges({low}, {high}, budget)", keys)


@pytest.mark.parametrize("curve", CURVES)
def test_grid_covers_are_minimal_at_every_budget(con, curve):
    grid = "[-5, 0, 0], [5, 100, 1], 4"
    check_every_budget(
        con,
        f"{curve}_ranges_bounded([-9, 30, 0.5], [-2, 61, 0.7], {grid}, budget)",
        f"SELECT {curve}_encode_bounded([x / 2, y, z / 100], {grid}) "
        "FROM generate_series(-18, -4) a(x), generate_series(30, 61) b(y), generate_series(50, 70) c(z)",
    )
    for west, east in [(-20, 75), (150, -120), (-10, -40)]:
        inside = f"lon >= {west} {'AND' if west < east else 'OR'} lon <= {east}"
        check_every_budget(
            con,
            f"{curve}_ranges_latlon(-13, {west}, 41, {east}, 6, budget)",
            f"SELECT {curve}_encode_latlon(lat, lon, 6) "
            f"FROM generate_series(-13, 41) a(lat), generate_series(-180, 180) b(lon) WHERE {inside}",
        )


@pytest.mark.parametrize("curve", CURVES)
def test_sixteen_dimensions_miss_no_sampled_point(con, curve):
    con.execute("SELECT setseed(0.3)")
    point = ", ".join(["(40 + random() * 160)::UTINYINT"] * 16)
    [(covered,)] = con.execute(
        f"SELECT count(*) FROM (SELECT {curve}_encode({point}) AS key FROM range(20000)) "
        f"JOIN {curve}_ranges({[40] * 16}::UTINYINT[16], {[200] * 16}::UTINYINT[16], 500) ON key BETWEEN lo AND hi"
    ).fetchall()
    assert covered == 20000


@pytest.mark.parametrize(
    ("bits", "stored"), [(32, "({}::HUGEINT - 9223372036854775808)::BIGINT"), (64, "{}::BIT::BLOB")]
)
def test_sqlite_scans_find_the_cities_that_duckdb_finds(con, bits, stored):
    datasets.load(con, "cities")
    store = sqlite3.connect(":memory:")
    store.execute("CREATE TABLE cities (key, id, lat, lon)")
    key = stored.format(f"hilbert_encode_latlon(lat, lon, {bits})")
    store.executemany(
        "INSERT INTO cities VALUES (?, ?, ?, ?)", con.sql(f"SELECT {key}, id, lat, lon FROM cities").fetchall()
    )
    store.execute("CREATE INDEX by_key ON cities (key)")
    # Berlin, a box across the sign bit of the keys, and one across 180 degrees.
    boxes = [(52.3, 13.1, 52.7, 13.8), (-6, -1, 7, 12), (-22, 175, -12, -170)]
    for (south, west, north, east), budget in itertools.product(boxes, [1, 8, 64]):
        inside = f"lat BETWEEN {south} AND {north} AND (lon >= {west} {'AND' if west < east else 'OR'} lon <= {east})"
        ranges = con.execute(
            f"SELECT {stored.format('lo')}, {stored.format('hi')} FROM hilbert_ranges_latlon(?, ?, ?, ?, ?, ?)",
            [south, west, north, east, bits, budget],
        ).fetchall()
        scan = f"SELECT id FROM cities INDEXED BY by_key WHERE key BETWEEN ? AND ? AND {inside}"
        found = sorted(row for bounds in ranges for row in store.execute(scan, bounds))
        assert found == con.execute(f"SELECT id FROM cities WHERE {inside} ORDER BY id").fetchall() != []


def test_sqlite_scans_find_every_version_of_a_disk_of_cells(con):
    # The mirror image of the disk is stored too, because its keys lie in between.
    cells = [(sign * q, sign * r) for sign in (1, -1) for q in range(980, 1020) for r in range(-320, -280)]
    con.execute(
        "CREATE TABLE cells AS SELECT unnest(?) AS q, unnest(?) AS r", list(map(list, zip(*cells, strict=True)))
    )
    rows = con.execute(
        "SELECT hexxla_key('cell', hexcell_encode(q, r), commit_seq := version), q, r "
        "FROM cells, unnest([NULL, 7, 18446744073709551615]) t(version)"
    ).fetchall()
    store = sqlite3.connect(":memory:")
    store.execute("CREATE TABLE store (key BLOB PRIMARY KEY, q, r) WITHOUT ROWID")
    store.executemany("INSERT INTO store VALUES (?, ?, ?)", rows)

    def in_disk(row):
        q, r = row[1] - 1000, row[2] + 300
        return max(abs(q), abs(r), abs(q + r)) <= 12

    expected = sorted(filter(in_disk, rows))
    for budget in [1, 16, 1000]:
        ranges = con.execute(
            "SELECT hexxla_key_range('cell', lo).lo, hexxla_key_range('cell', hi).hi "
            "FROM hexcell_ranges(1000, -300, 12, ?)",
            [budget],
        ).fetchall()
        scanned = [
            row for ends in ranges for row in store.execute("SELECT * FROM store WHERE key BETWEEN ? AND ?", ends)
        ]
        assert list(filter(in_disk, scanned)) == expected
    assert (len(scanned), len(expected)) == (3 * 469, 3 * 469)


def test_an_interrupt_stops_a_chunk_of_costly_boxes(con):
    """The interrupt comes while the arguments are computed. The last row is an error, which it has to forestall."""
    low, high = (f"[{', '.join([cell] * 16)}]::UTINYINT[16]" for cell in ("1 + i % 2", "254"))
    con.execute("SET threads = 1")
    con.create_function("budget", lambda row: 64 if row < 499 else con.interrupt() or 0, ["BIGINT"], "BIGINT")
    with pytest.raises(duckdb.InterruptException, match="hilbert_ranges"):
        con.execute(f"SELECT max(len(hilbert_ranges({low}, {high}, budget(i)))) FROM range(500) t(i)").fetchall()
