"""How the rows written by `lindel_optimize` grow over 300 appends."""

from concurrent.futures import ProcessPoolExecutor

from bench.support.arrivals import SETS, Arrivals, append_and_optimize
from bench.support.tables import ratio, table

APPENDS = 300


def measure(name: str) -> list[object]:
    data, time, columns, _ = SETS[name]
    outcome = Arrivals(data, time, columns, APPENDS).follow(append_and_optimize)
    return [name, *map(ratio, (outcome.final_reads, outcome.mean_reads, outcome.writes)), outcome.files]


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        header = ["Clustered by", "Reads at the end", "Reads, mean of 10", "Writes", "Files"]
        table("upkeep-long", header, list(pool.map(measure, SETS)))
