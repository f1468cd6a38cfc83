"""Hexagonal keys: the cost of each function, and range scans beside a look-up for each cell."""

import sqlite3
from functools import partial

from bench.support.sqlite import scan
from bench.support.tables import ratio, table
from bench.support.timing import best_seconds, query_seconds
from tools.extension import connect

ROWS = 10_000_000
STORE_ROWS = 1_000_000
CENTRE = "1000, -300"


def functions() -> None:
    con = connect(threads=1)
    con.execute(
        "CREATE TABLE cells AS SELECT *, x - 65536 AS q, y - 65536 AS r, hexcell_encode(q, r) AS key FROM "
        f"(SELECT (hash(i, 1) >> 47)::INTEGER AS x, (hash(hash(i)) >> 47)::INTEGER AS y FROM range({ROWS}) t(i))"
    )
    con.execute(
        "CREATE TABLE store AS SELECT key, x, hexxla_key('cell', key, commit_seq := x) AS bytes "
        f"FROM cells LIMIT {STORE_ROWS}"
    )
    sources = {
        "x::UBIGINT + y": "cells",
        "hexcell_encode(q, r)": "cells",
        "hexcell_decode(key).q": "cells",
        "hexcell_distance(q, r, 7, 9)": "cells",
        "hexcell_parent(q, r).q": "cells",
        "hexcell_from_xy(x, y, 2.5).q": "cells",
        "sign(hexcell_to_xy(q, r, 2.5).x)": "cells",
        "hexxla_parse_key(bytes).cell": "store",
        "octet_length(hexxla_key('cell', key, commit_seq := x))": "store",
        "octet_length('cell/'::BLOB || key::UHUGEINT::BIT::BLOB || x::UBIGINT::BIT::BLOB)": "store",
    }
    seconds = query_seconds(con, {call: f"SELECT bit_xor({call}) FROM {source}" for call, source in sources.items()})
    nanos = {
        call: seconds[call] * 1e9 / (ROWS if source == "cells" else STORE_ROWS) for call, source in sources.items()
    }
    floor = nanos["x::UBIGINT + y"]
    rows = [[f"`{call}`", each, ratio(each / floor)] for call, each in nanos.items()]
    table("hex-functions", ["Expression", "ns a row", "Time / that of the sum"], rows)


def covers() -> None:
    con = connect(threads=1)
    rows = []
    for centre in ("0, 0", CENTRE, "120000, -30000"):
        queries = {radius: f"FROM hexcell_ranges({centre}, {radius})" for radius in (10, 1000, 100_000)}
        rows.append([f"({centre})", *(seconds * 1e3 for seconds in query_seconds(con, queries).values())])
    table("hex-covers", ["Centre", "Radius 10, ms", "Radius 1,000", "Radius 100,000"], rows)


def btree() -> None:
    con = connect(threads=1)
    store = sqlite3.connect(":memory:")
    store.execute("CREATE TABLE store (key BLOB PRIMARY KEY) WITHOUT ROWID")
    keys = con.sql(
        "SELECT hexxla_key('cell', key, commit_seq := version) FROM (FROM hexcell_disk(0, 0, 150) UNION ALL "
        f"FROM hexcell_disk({CENTRE}, 150) UNION ALL FROM hexcell_disk(-1000, 300, 150)), range(2) t(version)"
    )
    store.executemany("INSERT INTO store VALUES (?)", keys.fetchall())
    rows = []
    for centre in ("0, 0", CENTRE):
        sources = {"A look-up for each cell": f"(SELECT key AS lo, key AS hi FROM hexcell_disk({centre}, 20))"}
        sources |= {f"max_ranges {budget}": f"hexcell_ranges({centre}, 20, {budget})" for budget in (1, 8, 64, 1000)}
        bounds = "SELECT hexxla_key_range('cell', lo).lo, hexxla_key_range('cell', hi).hi FROM {}"
        seeks = {name: con.sql(bounds.format(source)).fetchall() for name, source in sources.items()}
        query = "SELECT count(*) FROM store WHERE key BETWEEN ? AND ?"
        scans = {name: partial(scan, store, query, each) for name, each in seeks.items()}
        for name, seconds in best_seconds(scans, 20).items():
            rows.append([f"({centre})", name, len(seeks[name]), scans[name](), seconds * 1e6])
    table("hex-sqlite", ["Centre", "Scan", "Seeks", "Rows fetched", "µs"], rows)


if __name__ == "__main__":
    functions()
    covers()
    btree()
