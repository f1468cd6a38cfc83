"""What filters read after lindel_cluster, on many shapes of data. NumPy counts it from each group's true extremes."""

import numpy as np
import pyarrow
import pytest

from bench.support.filters import Columns, geometric_mean
from tools import datasets

GROUP = 2048
# Each makes a column of n numbers, with NaN for NULL, and may follow the column before it.
SHAPES = {
    "uniform": lambda rng, n, before: rng.random(n),
    "skewed": lambda rng, n, before: np.exp(3 * rng.normal(size=n)),
    "lopsided": lambda rng, n, before: (rng.random(n) < 0.01) * 1.0,
    "mostly zero": lambda rng, n, before: (rng.random(n) < 0.02) * rng.normal(size=n),
    "tied": lambda rng, n, before: np.floor(7 ** rng.random(n)),
    "periodic": lambda rng, n, before: np.arange(n) % 64.0,
    "sorted": lambda rng, n, before: np.arange(n) // 10.0,
    "correlated": lambda rng, n, before: np.nan_to_num(before) + rng.normal(size=n) / 1000,
    "constant": lambda rng, n, before: np.full(n, 7.0),
    "mostly NULL": lambda rng, n, before: np.where(rng.random(n) < 0.97, np.nan, rng.random(n)),
    "category": lambda rng, n, before: np.floor(200 ** rng.random(n)),
    "identifier": lambda rng, n, before: rng.permutation(n) * 1.0,
}
AS_TEXT = {"category", "identifier"}


def clustered_order(con, columns, is_text=()):
    arrays = {f"c{i}": pyarrow.array(values, from_pandas=True) for i, values in enumerate(columns)}
    for i in is_text:
        # With a leading digit, all have the same length, and so sort as the numbers do.
        arrays[f"c{i}"] = pyarrow.array(columns[i].astype(int) + 10**6).cast("string")
    con.register("arrays", pyarrow.table(arrays | {"row": np.arange(len(columns[0]))}))
    query = f"SELECT row FROM lindel_cluster('arrays', {list(arrays)}, {GROUP})"
    return con.sql(query).fetchnumpy()["row"]


def groups_read(columns, order, filters):
    """The mean over filters, each a dict from a column's index to the least and the greatest value that pass."""
    starts = np.arange(0, len(order), GROUP)
    spans = [[extreme.reduceat(values[order], starts) for extreme in (np.fmin, np.fmax)] for values in columns]
    met = [[(spans[i][0] <= high) & (spans[i][1] >= low) for i, (low, high) in box.items()] for box in filters]
    return np.mean([np.all(sides, axis=0).sum() for sides in met])


def boxes(rng, columns, is_text, count=150):
    """Round random rows, as wide in rank on each column, and sized to hold 0.01% to 1% if those were independent."""
    ordered, filters = [np.sort(values[~np.isnan(values)]) for values in columns], []
    for row in rng.choice(np.flatnonzero(~np.isnan(columns).any(axis=0)), count):
        width, box = 10 ** (rng.uniform(-4, -2) / len(columns)), {}
        for i, values in enumerate(ordered):
            rank = (values.searchsorted(columns[i][row]) + values.searchsorted(columns[i][row], "right") - 1) / 2
            reach = 0 if i in is_text else width * len(values) / 2
            box[i] = values[np.clip([int(rank - reach), int(rank + reach)], 0, len(values) - 1)]
        filters.append(box)
    return filters


@pytest.mark.parametrize("seed", range(48))
def test_any_shape_serves_every_column_and_boxes(con, seed):
    rng = np.random.default_rng(seed)
    names = [list(SHAPES)[seed % len(SHAPES)], *rng.choice(list(SHAPES), rng.integers(1, 4)).tolist()]
    # From barely enough groups to halve each column.
    groups = int(rng.choice([2 ** (len(names) + 1), 40, 64]))
    rows, columns = groups * GROUP - rng.integers(GROUP), []
    for name in names:
        columns.append(SHAPES[name](rng, rows, columns[-1] if columns else rng.random(rows)))
    is_text = {i for i, name in enumerate(names) if name in AS_TEXT}
    order = clustered_order(con, columns, is_text)

    for i, values in enumerate(columns):
        # A value is selective if few rows have it.
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        rare = distinct[counts < 0.2 * rows]
        if len(rare):
            filters = [{i: (value, value)} for value in rng.choice(rare, 100)]
            assert groups_read(columns, order, filters) <= 0.8 * groups, (names, groups, i)
    filters = boxes(rng, columns, is_text)
    plain = np.lexsort(columns[::-1])
    # Rare rows that do not fill a group share it with common ones, and that group then spans all other columns.
    # No order can both set them apart and spare a box that group.
    shared = names.count("lopsided") + 2 * names.count("mostly zero")
    assert groups_read(columns, order, filters) <= 1.5 * groups_read(columns, plain, filters) + shared, (names, groups)


def test_columns_that_move_together_are_sorted_as_one(con):
    rng = np.random.default_rng(0)
    first = rng.random(500 * GROUP)
    columns = [first + rng.normal(size=len(first)) / 1e5 for _ in range(8)]
    filters = [dict.fromkeys(range(8), (value, value + 1e-4)) for value in rng.random(200)]
    plain = groups_read(columns, np.argsort(first), filters)
    assert groups_read(columns, clustered_order(con, columns), filters) <= 1.5 * plain


LOPSIDED = {
    "flag": ("u < 0.01", "x"),
    "mostly NULL": ("if(u < 0.01, u, NULL)", "x IS NOT NULL"),
    "few NULLs": ("if(u < 0.01, NULL, u)", "x IS NULL"),
    "mostly zero": ("if(u < 0.01, u + 1, 0)", "x > 0"),
    "zero between": ("if(u < 0.01, u - 0.005, 0)", "x <> 0"),
    "error": ("CASE WHEN u < 0.01 THEN 'error' WHEN u < 0.3 THEN 'debug' ELSE 'info' END", "x = 'error'"),
    "sentinel": ("if(u < 0.01, DATE '9999-12-31', DATE '2020-01-01' + (u * 999)::INTEGER)", "x > '3000-01-01'"),
    "mostly sentinel": ("if(u < 0.01, DATE '2020-01-01' + (u * 1e5)::INTEGER, '9999-12-31')", "x < '3000-01-01'"),
    "NaN": ("if(u < 0.0001, 'nan'::DOUBLE, u)", "isnan(x)"),
    "NaN before NULL": ("CASE WHEN u < 0.0001 THEN 'nan'::DOUBLE WHEN u > 0.3 THEN u END", "isnan(x)"),
}
UNITS = {
    "groups": f"SELECT *, (row_number() OVER () - 1) // {GROUP} AS unit FROM lindel_cluster('t', ['x', 'y'], {GROUP})",
    "tiles": "SELECT *, lindel_tile((SELECT lindel_fit(x, y) FROM t), 100, x, y) AS unit FROM t",
}


@pytest.mark.parametrize("units", UNITS.values(), ids=UNITS)
@pytest.mark.parametrize(("value", "is_rare"), LOPSIDED.values(), ids=LOPSIDED)
def test_rare_rows_lie_within_three_groups_of_a_plain_sort(con, value, is_rare, units):
    uniform = f"SELECT hash(i) / 2 ** 64 AS u, hash(hash(i)) / 2 ** 64 AS y FROM range({100 * GROUP}) r(i)"
    con.execute(f"CREATE TABLE t AS SELECT {value} AS x, y FROM ({uniform})")
    plain = f"SELECT *, (row_number() OVER (ORDER BY x) - 1) // {GROUP} AS unit FROM t"
    counts = (
        con.execute(f"SELECT count(DISTINCT unit) FROM ({rows}) WHERE {is_rare}").fetchall() for rows in (units, plain)
    )
    [[(ours,)], [(best,)]] = counts
    assert ours <= best + (1 if value == LOPSIDED["NaN"][0] and "cluster" in units else 3)


def test_the_gain_on_real_data_holds(con):
    """Against a Hilbert key between each column's extremes. The full benchmark has more sets, and a higher mean."""
    gains = []
    for source, names in [("cities", "lon, lat, population"), ("flights", "scheduled, dep_delay, distance")]:
        path = datasets.parquet_file(source)
        con.execute(f"CREATE OR REPLACE TABLE data AS SELECT file_row_number AS row, {names} FROM '{path}'")
        columns = Columns(con, "data", names.split(", "), centres=60)
        ours = con.sql(f"SELECT row FROM lindel_cluster('data', {names.split(', ')}, {GROUP})").fetchnumpy()["row"]
        filters = columns.boxes()
        baseline, clustered = (columns.in_groups(order, GROUP) for order in (columns.bounded_order("hilbert"), ours))
        gains.append(baseline.read(filters) / clustered.read(filters))
    assert geometric_mean(gains) > 2
