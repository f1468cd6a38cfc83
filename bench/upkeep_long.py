"""How the rows written by `lindel_optimize` grow over 300 appends."""

from bench.support.arrivals import SETS, Arrivals, append_and_optimize
from bench.support.tables import ratio, table

APPENDS = (100, 300)


def main() -> None:
    rows = []
    for name, (data, time, columns, _) in SETS.items():
        for appends in APPENDS:
            outcome = Arrivals(data, time, columns, appends).follow(append_and_optimize)
            ratios = map(ratio, (outcome.final_reads, outcome.mean_reads, outcome.writes, (appends + 1) / 2))
            rows.append([name, appends, *ratios, outcome.files])
    header = ["Clustered by", "Appends", "Reads at the end", "Reads, mean of 10", "Writes", "Rewriting all", "Files"]
    table("upkeep-long", header, rows)


if __name__ == "__main__":
    main()
