"""Row groups read and rows written over 30 appends, with `lindel_optimize` after each, and with delta-rs."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import duckdb

from bench.support.arrivals import GROUP_ROWS, SETS, Arrivals, Keeper, append, append_and_optimize
from bench.support.tables import ratio, table

APPENDS = 30
# The rules were not tuned on these.
OTHERS = {
    "time, delay, distance; 5% late": ("flights", "scheduled", ["scheduled", "dep_delay", "distance"], True),
    "time, air time": ("flights", "scheduled", ["scheduled", "air_time"], False),
    "cities: longitude, latitude": ("cities", "id", ["lon", "lat"], False),
}


def delta(every: int, con: duckdb.DuckDBPyConnection, folder: Path, columns: list[str]) -> tuple[int, list[str]]:
    """Its z_order rewrites the whole table, so it is also run only after every few appends."""
    import deltalake

    properties, batch = deltalake.WriterProperties(max_row_group_size=GROUP_ROWS), con.table("batch").to_arrow_table()
    deltalake.write_deltalake(folder, batch, mode="append", writer_properties=properties)
    delta_table, rows = deltalake.DeltaTable(folder), len(batch)
    if sum(commit["operation"] == "WRITE" for commit in delta_table.history()) % every == 0:
        delta_table.optimize.z_order(columns, writer_properties=properties)
        rows += delta_table.count()
    return rows, sorted(delta_table.file_uris())


def measure(name: str) -> list[list[object]]:
    keepers: dict[str, Keeper] = {"Each batch alone": append, "`lindel_optimize`": append_and_optimize}
    if name in SETS and find_spec("deltalake"):
        keepers |= {"`z_order` each time": partial(delta, 1), "`z_order` every 5th time": partial(delta, 5)}
    data, time, columns, has_late_rows = (SETS | OTHERS)[name]
    arrivals, rows = Arrivals(data, time, columns, APPENDS, has_late_rows), list[list[object]]()
    for label, keeper in keepers.items():
        outcome = arrivals.follow(keeper)
        ratios = map(ratio, (outcome.final_reads, outcome.mean_reads, outcome.writes))
        rows.append([name if keeper is append else "", label, *ratios, outcome.files])
        print(f"{name}, {label}: {outcome}", file=sys.stderr)
    return rows


if __name__ == "__main__":
    # Nothing is timed, so the sets can run side by side.
    with ProcessPoolExecutor(len(SETS | OTHERS)) as pool:
        header = ["Clustered by", "Upkeep", "Reads at the end", "Reads, mean of the last 10", "Writes", "Files"]
        table("upkeep-appends", header, [row for rows in pool.map(measure, SETS | OTHERS) for row in rows])
