"""The share of rows that fresh queries read after learning from examples, beside the best that can be had by hand.

`python -m bench.learning tpch map` runs only those workloads, and `--search` looks for their best `columns` again.
"""

import os
import sys
from collections.abc import Sequence
from datetime import datetime
from random import Random
from statistics import mean

import numpy as np

from bench.support.filters import geometric_mean
from bench.support.skipping import Measure, Query, Table, where
from bench.support.tables import ratio, table
from bench.support.workloads import WORKLOADS, dashboard
from tools.extension import connect

GROUP_ROWS = 2048
FRESH_OF_EACH_KIND = 60
# Each figure for a learnt layout is the mean over this many sets of examples.
SEEDS = (1, 2)


def percent(share: float) -> str:
    return f"{share:.1%}"


def clustered(measure: Measure, arguments: str) -> float:
    order = measure.table.order(f"lindel_cluster('data', {arguments}, row_group_size := {GROUP_ROWS})")
    return measure.share_read(order, GROUP_ROWS)


def learnt(measure: Measure, examples: Sequence[Query]) -> float:
    measure.table.con.execute("SET VARIABLE filters = ?", [[where(query) for query in examples]])
    return clustered(measure, "filters := getvariable('filters')")


def sorted_by(measure: Measure, names: Sequence[str]) -> float:
    return measure.share_read(np.lexsort([measure.table.numbers[name] for name in reversed(names)]), GROUP_ROWS)


def search_columns(measure: Measure) -> list[str]:
    """Adds the column that helps most until none does, and after each step drops one if that helps."""
    tried: dict[frozenset[str], float] = {}
    best = frozenset[str]()
    while True:
        neighbours = [best ^ {name} for name in measure.names if 0 < len(best ^ {name}) <= 8]
        tried |= {names: clustered(measure, str(sorted(names))) for names in neighbours if names not in tried}
        if (better := min(tried, key=tried.__getitem__)) == best:
            return sorted(best)
        best = better


def drift(data: Table) -> list[list[str]]:
    """The dashboard is learnt for the end of the year, and then used in other ways."""
    rng = Random(1)
    examples = [kind() for kind in dashboard(data, rng) for _ in range(10)]
    pages = {
        "The same days and pages": dashboard(data, rng),
        "Interest has moved back half a year": dashboard(data, rng, datetime(2013, 7, 1)),
        "Only the first three pages are used": dashboard(data, rng)[:3],
    }
    rows = []
    for title, kinds in pages.items():
        measure = Measure(data, [kind() for kind in kinds for _ in range(FRESH_OF_EACH_KIND)])
        by_hand = clustered(measure, str(WORKLOADS["dashboard"].best_columns.split(", ")))
        again = learnt(measure, [kind() for kind in kinds for _ in range(10)])
        rows.append([title, *map(percent, (by_hand, learnt(measure, examples), again))])
    return rows


def main(arguments: Sequence[str]) -> None:
    con = connect(os.environ.get("LINDEL_BUILD", "release"))
    names = [name for name in arguments if name != "--search"] or list(WORKLOADS)
    shares, choices, gains, drifts = [], [], [], []
    for name in names:
        workload = WORKLOADS[name]
        data = Table(con, workload.select())
        measure = Measure(data, workload.queries(data, FRESH_OF_EACH_KIND, seed=0))
        order_by = measure.best_order_by(GROUP_ROWS)
        columns = search_columns(measure) if "--search" in arguments else workload.best_columns.split(", ")
        by_hand = [sorted_by(measure, order_by), clustered(measure, str(columns))]
        ten, one = (mean(learnt(measure, workload.queries(data, count, seed)) for seed in SEEDS) for count in (10, 1))
        gains.append([share / ten for share in by_hand])
        shares.append([name, *map(percent, (*by_hand, ten, one, measure.share_matching())), *map(ratio, gains[-1])])
        choices.append([name, data.rows, ", ".join(order_by), ", ".join(columns)])
        if name == "dashboard" and not arguments:
            drifts = drift(data)
    shares.append(
        ["Geometric mean", *[""] * 5, *(ratio(geometric_mean(column)) for column in zip(*gains, strict=True))]
    )
    header = ["Workload", "Best ORDER BY", "Best `columns`", "Learnt from ten", "Learnt from one", "Matching rows"]
    table("learning", [*header, "Gain on ORDER BY", "Gain on `columns`"], shares)
    table("learning-baselines", ["Workload", "Rows", "Best ORDER BY", "Best `columns`"], choices)
    if drifts:
        table("learning-drift", ["Later queries", "`columns` as before", "Learnt before", "Learnt again"], drifts)


if __name__ == "__main__":
    main(sys.argv[1:])
