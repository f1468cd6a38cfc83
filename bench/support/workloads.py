"""Tables with the kinds of query that people run on them. Each kind draws its constants anew for every query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from random import Random

from bench.support.skipping import Query, Table, equals
from bench.support.tpch import lineitem
from tools import datasets

Kinds = Sequence[Callable[[], Query]]


@dataclass
class Workload:
    select: Callable[[], str]
    kinds: Callable[[Table, Random], Kinds]
    # What `python -m bench.learning --search` found, with the queries that are measured in view.
    best_columns: str

    def queries(self, table: Table, of_each_kind: int, seed: int) -> list[Query]:
        return [kind() for kind in self.kinds(table, Random(seed)) for _ in range(of_each_kind)]


def _file(name: str) -> str:
    return f"'{datasets.parquet_file(name)}'"


def _months(first: int, count: int) -> list[tuple[date, date]]:
    """Months are counted from January 1993."""
    start, end = (date(1993 + month // 12, month % 12 + 1, 1) for month in (first, first + count))
    return [(start, end - timedelta(1))]


def _tpch(table: Table, rng: Random) -> Kinds:
    """The terms on single columns of TPC-H's queries, with their substitution parameters."""

    def some(name: str, count: int = 1) -> list[tuple[str, str]]:
        return equals(*rng.sample(table.labels[name], count))

    def year() -> list[tuple[date, date]]:
        return _months(12 * rng.randrange(5), 12)

    def q3() -> Query:
        day = date(1995, 3, rng.randint(1, 31))
        before, after = day - timedelta(1), day + timedelta(1)
        return {"c_mktsegment": some("c_mktsegment"), "o_orderdate": [(None, before)], "l_shipdate": [(after, None)]}

    def q6() -> Query:
        percent, quantity = rng.randint(2, 9), rng.randint(23, 24)
        discount = ((percent - 1) / 100, (percent + 1) / 100)
        return {"l_shipdate": year(), "l_discount": [discount], "l_quantity": [(None, quantity)]}

    def q7() -> Query:
        nations = some("s_nation", 2)
        return {"s_nation": nations, "c_nation": nations, "l_shipdate": _months(24, 24)}

    def q19() -> Query:
        sizes = {"SM": "CASE BOX PACK PKG", "MED": "BAG BOX PKG PACK", "LG": "CASE BOX PACK PKG"}
        return {
            "p_brand": some("p_brand", 3),
            "p_container": equals(*(f"{size} {kind}" for size, kinds in sizes.items() for kind in kinds.split())),
            "p_size": [(1, 15)],
            "l_quantity": [(rng.randint(1, 10), rng.randint(20, 30) + 10)],
            "l_shipmode": equals("AIR", "AIR REG"),
            "l_shipinstruct": equals("DELIVER IN PERSON"),
        }

    def q20() -> Query:
        colour = table.row(rng)["p_name"].split()[0]
        return {"p_name": [(colour, colour + "~")], "l_shipdate": year(), "s_nation": some("s_nation")}

    return [
        q3,
        lambda: {"o_orderdate": _months(rng.randrange(58), 3)},
        lambda: {"s_region": some("s_region"), "o_orderdate": year()},
        q6,
        q7,
        lambda: {"c_region": some("c_region"), "o_orderdate": _months(24, 24), "p_type": some("p_type")},
        lambda: {"o_orderdate": _months(rng.randint(1, 24), 3), "l_returnflag": equals("R")},
        lambda: {"l_shipmode": some("l_shipmode", 2), "l_receiptdate": year()},
        lambda: {"l_shipdate": _months(rng.randrange(60), 1)},
        lambda: {"l_shipdate": _months(rng.randrange(58), 3)},
        lambda: {"p_brand": some("p_brand"), "p_container": some("p_container")},
        q19,
        q20,
        lambda: {"o_orderstatus": equals("F"), "s_nation": some("s_nation")},
    ]


def _days(rng: Random, last: datetime, span: int, days: int, recent: float) -> list[tuple[datetime, datetime]]:
    """So many days. With the chance `recent` they end about ten days before `last`, and else anywhere in the span."""
    end = last - timedelta(int(rng.expovariate(0.1)) if rng.random() < recent else rng.randrange(span - days))
    return [(end - timedelta(days), end)]


def dashboard(table: Table, rng: Random, last: datetime = datetime(2014, 1, 1)) -> Kinds:
    """Seven pages over eight columns, mostly about the days before `last`."""

    def days(count: int) -> list[tuple[datetime, datetime]]:
        return _days(rng, last, 365, count, 0.8)

    def like_a_flight(*names: str) -> Query:
        row = table.row(rng)
        return {name: equals(row[name]) for name in names}

    return [
        lambda: {"scheduled": days(1), **like_a_flight("origin")},
        lambda: {"scheduled": days(30), **like_a_flight("carrier")},
        lambda: {"scheduled": days(90), **like_a_flight("origin", "dest")},
        lambda: {"scheduled": days(7), "dep_delay": [(rng.choice([60, 120, 180]), None)]},
        lambda: like_a_flight("tailnum"),
        lambda: like_a_flight("carrier", "flight"),
        lambda: {"scheduled": days(30), "distance": [(rng.choice([1500, 2000, 2500]), None)]},
    ]


def _map(table: Table, rng: Random) -> Kinds:
    """Views round a random place. The wider they are, the larger a place has to be to show."""

    def view(degrees: float, population: int) -> Callable[[], Query]:
        def draw() -> Query:
            row = table.row(rng)
            lon, lat = (row[name] + degrees * rng.uniform(-0.2, 0.2) for name in ("lon", "lat"))
            box = {"lon": [(lon - degrees / 2, lon + degrees / 2)], "lat": [(lat - degrees / 4, lat + degrees / 4)]}
            return {**box, "population": [(population, None)]} if population else box

        return draw

    return [view(0.5, 0), view(2, 0), view(8, 10_000), view(30, 100_000), view(120, 1_000_000)]


def _service_log() -> str:
    def uniform(seed: int) -> str:
        return f"((hash(i, {seed}) % 1000000 + 0.5) / 1000000)"

    return f"""
        SELECT TIMESTAMP '2024-06-01' + to_seconds(i * 5) AS logged, floor(2000 ** {uniform(1)})::INTEGER AS tenant,
            'service-' || floor(30 * {uniform(2)} ** 2)::INTEGER AS service,
            CASE WHEN {uniform(3)} < 0.004 THEN 'error' WHEN {uniform(3)} < 0.3 THEN 'debug' ELSE 'info' END AS level,
            if({uniform(3)} < 0.002, 500, if({uniform(4)} < 0.03, 404, 200)) AS status,
            round(20 / {uniform(5)} ** 0.7)::INTEGER AS latency, md5((i // 5)::VARCHAR) AS trace
        FROM range(500000) AS numbers(i)"""


def _on_call(table: Table, rng: Random) -> Kinds:
    def hours(count: int) -> list[tuple[datetime, datetime]]:
        end = datetime(2024, 6, 30) - timedelta(hours=min(600, int(rng.expovariate(1 / 100))))
        return [(end - timedelta(hours=count), end)]

    return [
        lambda: {"level": equals("error"), "logged": hours(168)},
        lambda: {"tenant": equals(table.row(rng)["tenant"]), "logged": hours(72)},
        lambda: {"service": equals(rng.choice(table.labels["service"])), "logged": hours(6)},
        lambda: {"latency": [(rng.choice([500, 1000, 5000]), None)], "service": equals(table.row(rng)["service"])},
        lambda: {"status": [(400, None)], "tenant": equals(*{table.row(rng)["tenant"] for _ in range(3)})},
        lambda: {"trace": equals(table.row(rng)["trace"])},
    ]


def _gazetteer(table: Table, rng: Random) -> Kinds:
    def prefix(letters: int) -> list[tuple[str, str]]:
        start = table.row(rng)["name"][:letters]
        return [(start, start + "\uffff")]

    def nearby() -> Query:
        row = table.row(rng)
        return {name: [(row[name] - 0.3, row[name] + 0.3)] for name in ("lon", "lat")}

    return [
        lambda: {"name": prefix(3)},
        lambda: {"name": prefix(1), "country": equals(table.row(rng)["country"])},
        lambda: {"country": equals(rng.choice(table.labels["country"])), "population": [(50_000, None)]},
        lambda: {"id": equals(table.row(rng)["id"])},
        nearby,
    ]


WORKLOADS = {
    "tpch": Workload(lineitem, _tpch, "l_shipdate, o_orderdate, o_orderstatus, p_brand"),
    "dashboard": Workload(lambda: f"FROM {_file('flights')}", dashboard, "carrier, origin, scheduled"),
    "map": Workload(lambda: f"FROM {_file('cities')}", _map, "lon, lat, population"),
    # No constant in lindel was chosen with these two in view.
    "service-log": Workload(_service_log, _on_call, "latency, level, logged, service, status, tenant, trace"),
    "gazetteer": Workload(lambda: f"FROM {_file('cities')}", _gazetteer, "country, id"),
}
