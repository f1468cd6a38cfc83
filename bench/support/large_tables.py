"""Tables of millions of rows as Parquet files, made once and kept in build/data.

flights_3m: US flights of the first half of 2001 (US Department of Transportation), from the npm package vega-datasets.
lineitem, tpch_orders: TPC-H's at scale factors 0.5 and 1, from the package tpchgen-cli.
orders_3m, orders_30m: the made-up orders of `bench.support.orders`.
readings: 2M of the made-up readings of `bench.support.readings`.
"""

import os
import subprocess
import sys
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from bench.support.orders import orders
from bench.support.readings import readings
from tools import datasets
from tools.versions import ROOT


def _flights(scratch: Path) -> Path:
    subprocess.run(["npm", "pack", "--silent", "vega-datasets@3.3.1"], cwd=scratch, check=True, capture_output=True)
    member = "package/data/flights-3m.parquet"
    with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
        archive.extract(member, scratch, filter="data")
    return scratch / member


def _tpch(table: str, scale: float, scratch: Path) -> Path:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    options = ["--scale-factor", str(scale), "--tables", table, "--quiet"]
    subprocess.run([generator, "parquet", *options, "--output-dir", scratch], check=True)
    return scratch / f"{table}.parquet"


def _query(query: str, scratch: Path) -> Path:
    with duckdb.connect() as con:
        con.sql(query).write_parquet(str(scratch / "rows.parquet"))
    return scratch / "rows.parquet"


_MAKERS: dict[str, Callable[[Path], Path]] = {
    "flights_3m": _flights,
    "lineitem": partial(_tpch, "lineitem", 0.5),
    "tpch_orders": partial(_tpch, "orders", 1),
    "orders_3m": partial(_query, orders(3_000_000)),
    "orders_30m": partial(_query, orders(30_000_000)),
    "readings": partial(_query, readings(2_000_000)),
}


def parquet_file(name: str) -> Path:
    """The file of one of these tables, or of a small one from `tools.datasets`."""
    if name in datasets.NAMES:
        return datasets.parquet_file(name)
    path = ROOT / "build" / "data" / f"{name}.parquet"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as scratch:
            os.replace(_MAKERS[name](Path(scratch)), path)
    return path
