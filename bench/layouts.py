"""How many row groups filters read after each way of ordering a table, against Hilbert over min/max bounds."""

from collections.abc import Callable, Sequence

import duckdb
import numpy as np

from bench.support.filters import Boxes, Columns, Groups, Indices, geometric_mean
from bench.support.orders import orders
from bench.support.tables import ratio, table
from tools import datasets
from tools.extension import connect

GROUP_ROWS = 2048
MAIN = [
    ("cities", "lon, lat, population"),
    ("flights", "scheduled, dep_delay"),
    ("flights", "scheduled, dep_delay, distance"),
    ("flights", "scheduled, dep_delay, distance, origin"),
    ("flights", "carrier, dest, scheduled"),
]
PLACES = [("cities", "lon, lat")]
# These were in view too while lindel's constants were chosen.
OTHERS = [("flights", "dest, dep_delay"), ("cities", "country, lat, population"), ("orders", "placed, amount, shop")]
# No constant was chosen on these.
UNSEEN = [
    ("flights", "air_time, arr_delay, carrier"),
    ("flights", "flight, scheduled"),
    ("flights", "tailnum, arr_delay"),
    ("flights", "origin, air_time, dep_delay, scheduled"),
    ("cities", "id, lon, population"),
    ("orders", "weight, items, id"),
]
# Rows planned for a group, and rows written to one.
OTHER_SIZES = [(2048, 2055), (2048, 4096), (4096, 2048), (4096, 6144), (6144, 4096), (122_880, 2048)]
LAYOUTS = ["`lindel_key`", "`lindel_cluster`", "`lindel_tile`", "Hilbert on ranks", "STR", "Morton", "`ORDER BY`"]


class Case:
    """One set of columns, with its filters and its layouts."""

    def __init__(self, con: duckdb.DuckDBPyConnection, source: str, names: str) -> None:
        self.con, self.names, self.title = con, names, f"{source}: {names}"
        con.execute(f"CREATE OR REPLACE TABLE data AS SELECT rowid AS row, {names} FROM {source}")
        con.execute(f"SET VARIABLE model = (SELECT lindel_fit({names}) FROM data)")
        self.columns = Columns(con, "data", names.split(", "))
        self.boxes = self.columns.boxes()
        hilbert = self.columns.bounded_order("hilbert")
        self.baseline = self.in_groups(hilbert)
        ours = [
            self.rows(f"data ORDER BY lindel_key(getvariable('model'), {names}), row"),
            self.clustered(GROUP_ROWS),
        ]
        others = [
            self.columns.rank_order(),
            self.columns.sort_tile_recursive(GROUP_ROWS),
            self.columns.bounded_order("morton"),
            self.rows(f"data ORDER BY {names}, row"),
        ]
        self.layouts = [*map(self.in_groups, ours), self.tiled(), *map(self.in_groups, others)]
        self.other_sizes = [
            self.in_groups(hilbert, written).read(self.boxes)
            / self.in_groups(self.clustered(planned), written).read(self.boxes)
            for planned, written in OTHER_SIZES
        ]

    def rows(self, source: str) -> Indices:
        return np.asarray(self.con.sql(f"SELECT row FROM {source}").fetchnumpy()["row"])

    def clustered(self, group_rows: int) -> Indices:
        return self.rows(f"lindel_cluster('data', {self.names.split(', ')}, {group_rows})")

    def in_groups(self, order: Indices, group_rows: int = GROUP_ROWS) -> Groups:
        return self.columns.in_groups(order, group_rows)

    def tiled(self) -> Groups:
        """As many tiles as the others have groups, each charged by its rows."""
        query = f"SELECT lindel_tile(getvariable('model'), {len(self.baseline.cost)}, {self.names}) AS tile FROM data"
        tiles = np.asarray(self.con.sql(query).fetchnumpy()["tile"])
        order = np.argsort(tiles)
        _, starts, rows = np.unique(tiles[order], return_index=True, return_counts=True)
        return self.columns.groups(order, starts, rows / GROUP_ROWS)

    def gains(self, filters: Sequence[Boxes]) -> list[float]:
        return [self.baseline.read(filters) / layout.read(filters) for layout in self.layouts]


def mean(cases: Sequence[Case], gains: Callable[[Case], list[float]]) -> list[str]:
    return [ratio(geometric_mean(column)) for column in zip(*map(gains, cases), strict=True)]


def box_gains(case: Case) -> list[float]:
    return case.gains(case.boxes)


def main() -> None:
    con = connect(threads=1)
    for name in datasets.NAMES:
        datasets.load(con, name)
    con.execute(f"CREATE TABLE orders AS {orders(500_000)}")
    specs = {"Mixed columns": MAIN, "Longitude and latitude": PLACES, "Other sets": OTHERS, "Unseen sets": UNSEEN}
    suites = {name: [Case(con, *spec) for spec in suite] for name, suite in specs.items()}
    cases = [case for suite in suites.values() for case in suite]

    table("layouts", ["Columns", *LAYOUTS], ([name, *mean(suite, box_gains)] for name, suite in suites.items()))
    table(
        "layouts-by-columns",
        ["Columns", "Groups", "Baseline reads", *LAYOUTS],
        ([c.title, len(c.baseline.cost), c.baseline.read(c.boxes), *mean([c], box_gains)] for c in cases),
    )
    table(
        "layouts-other-filters",
        ["Filter", *LAYOUTS],
        [
            ["One column equals a value", *mean(cases, lambda case: case.gains(case.columns.one_column()))],
            ["The top 0.1% of one column", *mean(cases, lambda case: case.gains(case.columns.top()))],
        ],
    )
    worst = [ratio(min(column)) for column in zip(*(case.other_sizes for case in cases), strict=True)]
    by_suite = [mean(suite, lambda case: case.other_sizes) for suite in suites.values()]
    table(
        "layouts-other-sizes",
        ["Planned", "Written", *suites, "Worst set"],
        ([*sizes, *gains] for sizes, *gains in zip(OTHER_SIZES, *by_suite, worst, strict=True)),
    )


if __name__ == "__main__":
    main()
