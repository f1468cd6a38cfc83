"""Filters over a table's columns, and how many row groups they read by min/max statistics."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import duckdb
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
# The least and the greatest value that pass, as (column, filter).
Boxes = tuple[Floats, Floats]

SHARES = [0.0001, 0.001, 0.01]
CENTRES = 250
TOP_SHARE = 0.001


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


@dataclass
class Groups:
    """The statistics of each row group, as (column, group), and what reading each costs."""

    low: Floats
    high: Floats
    cost: Floats

    def read(self, kinds: Sequence[Boxes]) -> float:
        """The geometric mean, over kinds of filter, of what a filter of that kind reads on average."""

        def mean(low: Floats, high: Floats) -> float:
            misses = ~((low[:, :, None] <= self.high[:, None]) & (high[:, :, None] >= self.low[:, None]))
            unfiltered = np.isinf(low) & np.isinf(high)
            return float((~(misses & ~unfiltered[:, :, None]).any(axis=0) @ self.cost).mean())

        return geometric_mean(mean(*boxes) for boxes in kinds)


class Columns:
    """Columns as numbers: strings as their sorted codes, and NULL as NaN. The table has a row number, `row`."""

    def __init__(
        self, con: duckdb.DuckDBPyConnection, table: str, names: Sequence[str], centres: int = CENTRES
    ) -> None:
        self.con, self.names = con, names
        types = [str(of) for of in con.table(table).select(", ".join(names)).types]
        self.is_text = [of == "VARCHAR" for of in types]
        forms = {"VARCHAR": "if({0} IS NULL, NULL, dense_rank() OVER (ORDER BY {0}))", "TIMESTAMP": "epoch({0})"}
        numbers = [
            f"{forms.get(of, '{0}').format(name)}::DOUBLE AS {name}" for name, of in zip(names, types, strict=True)
        ]
        con.execute(f"CREATE OR REPLACE TABLE numbers AS SELECT row, {', '.join(numbers)} FROM {table} ORDER BY row")
        fetched = con.table("numbers").fetchnumpy()
        self.values: Floats = np.array([np.ma.filled(fetched[name], np.nan) for name in names])
        # Only rows without a NULL can pass a filter on every column.
        self.complete = self.values[:, ~np.isnan(self.values).any(axis=0)]
        self.centres = np.random.default_rng(0).integers(self.complete.shape[1], size=centres)

    def groups(self, order: Indices, starts: Indices, cost: Floats) -> Groups:
        ordered = self.values[:, order]
        return Groups(np.fmin.reduceat(ordered, starts, axis=1), np.fmax.reduceat(ordered, starts, axis=1), cost)

    def in_groups(self, order: Indices, group_rows: int) -> Groups:
        starts = np.arange(0, len(order), group_rows)
        return self.groups(order, starts, np.ones(len(starts)))

    def bounded_order(self, curve: str) -> Indices:
        """By a key between each column's extremes. A NULL counts as the minimum, which serves it better than no key."""
        low, high = (extreme(self.values, axis=1).tolist() for extreme in (np.nanmin, np.nanmax))
        point = ", ".join(f"coalesce({name}, {least})" for name, least in zip(self.names, low, strict=True))
        query = f"SELECT row FROM numbers ORDER BY {curve}_encode_bounded([{point}], {low}, {high}, 16), row"
        return np.asarray(self.con.sql(query).fetchnumpy()["row"])

    def rank_order(self) -> Indices:
        """By a Hilbert key of each value's rank. Ties stand in the middle of their ranks, and NULL comes last."""
        ranks = ", ".join(
            f"(percent_rank() OVER (ORDER BY {n}) + cume_dist() OVER (ORDER BY {n})) / 2" for n in self.names
        )
        key = f"hilbert_encode_bounded([{ranks}], {[0] * len(self.names)}, {[1] * len(self.names)}, 16)"
        return np.asarray(self.con.sql(f"SELECT row FROM numbers ORDER BY {key}, row").fetchnumpy()["row"])

    def sort_tile_recursive(self, group_rows: int) -> Indices:
        """Cuts each column in turn into slabs of whole groups. The later columns part its ties."""

        def tile(rows: Indices, column: int) -> Indices:
            rows = rows[np.lexsort(self.values[column:, rows][::-1])]
            columns_left, groups = len(self.names) - column, math.ceil(len(rows) / group_rows)
            if columns_left == 1:
                return rows
            step = group_rows * math.ceil(groups / math.ceil(groups ** (1 / columns_left)))
            return np.concatenate([tile(rows[at : at + step], column + 1) for at in range(0, len(rows), step)])

        return tile(np.arange(self.values.shape[1]), 0)

    def boxes(self) -> list[Boxes]:
        """Around random rows, for each share: squares in rank, and squares in value. Strings have to be equal."""
        ranks = [(np.sort(v).searchsorted(v) + np.sort(v).searchsorted(v, "right")) / 2 / len(v) for v in self.complete]
        scaled = [(v - np.median(v)) / np.ptp(np.percentile(v, [1, 99])) for v in self.complete]
        return [boxes for space in (ranks, scaled) for boxes in self._squares(np.array(space, dtype=np.float32))]

    def _squares(self, space: NDArray[np.float32]) -> list[Boxes]:
        counts = [int(share * self.values.shape[1]) for share in SHARES]
        radii = np.empty((len(SHARES), len(self.centres)), dtype=np.float32)
        is_text = np.array(self.is_text)
        texts, numbers = self.complete[is_text], space[~is_text]
        for index, centre in enumerate(self.centres):
            equal = numbers[:, (texts == texts[:, [centre]]).all(axis=0)] if is_text.any() else numbers
            distances = np.abs(equal - numbers[:, [centre]]).max(axis=0)
            wanted = np.minimum(counts, len(distances) - 1)
            radii[:, index] = np.sort(np.partition(distances, wanted[-1])[: wanted[-1] + 1])[wanted]
        low, high = (np.tile(self.complete[:, self.centres], (len(SHARES), 1, 1)) for _ in range(2))
        for column in np.flatnonzero(~is_text):
            values, places, middles = (
                np.sort(self.complete[column]),
                np.sort(space[column]),
                space[column, self.centres],
            )
            reach = radii * np.float32(1.00001)
            low[:, column] = values[places.searchsorted(middles - reach)]
            high[:, column] = values[places.searchsorted(middles + reach, "right") - 1]
        return list(zip(low, high, strict=True))

    def _on_one(self, column: int, low: Floats, high: Floats) -> Boxes:
        lows, highs = (np.full((len(self.values), len(low)), end) for end in (-np.inf, np.inf))
        lows[column], highs[column] = low, high
        return lows, highs

    def one_column(self) -> list[Boxes]:
        """For each column, equality to the value of a random row."""
        return [self._on_one(column, v[self.centres], v[self.centres]) for column, v in enumerate(self.complete)]

    def top(self) -> list[Boxes]:
        """For each column but strings, its greatest values."""
        return [
            self._on_one(column, np.quantile(values, [1 - TOP_SHARE]), np.array([np.inf]))
            for column, values in enumerate(self.complete)
            if not self.is_text[column]
        ]
