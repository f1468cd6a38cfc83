"""TPC-H's lineitem at scale factor 1, joined to its dimensions. The package tpchgen-cli generates the tables."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from tools.versions import ROOT

ROWS = 5_000_000
TABLES = ("lineitem", "orders", "part", "customer", "supplier", "nation", "region")
JOINED = f"""
    WITH place AS (FROM nation JOIN region ON n_regionkey = r_regionkey)
    SELECT l_shipdate, l_receiptdate, l_discount::DOUBLE AS l_discount, l_quantity::INTEGER AS l_quantity,
        l_returnflag, l_shipmode, l_shipinstruct, l_extendedprice, o_orderdate, o_orderstatus, c_mktsegment,
        p_type, p_brand, p_container, p_size, p_name,
        c.n_name AS c_nation, c.r_name AS c_region, s.n_name AS s_nation, s.r_name AS s_region
    FROM (FROM lineitem LIMIT {ROWS}) JOIN orders ON l_orderkey = o_orderkey JOIN part ON l_partkey = p_partkey
        JOIN customer ON o_custkey = c_custkey JOIN supplier ON l_suppkey = s_suppkey
        JOIN place c ON c_nationkey = c.n_nationkey JOIN place s ON s_nationkey = s.n_nationkey
    ORDER BY l_orderkey, l_linenumber"""


def parquet_file() -> Path:
    """The rows are generated once, and kept in build/data."""
    path = ROOT / "build" / "data" / "tpch.parquet"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as scratch, duckdb.connect() as con:
            generator = Path(sys.executable).with_name("tpchgen-cli")
            tables = ",".join(TABLES)
            subprocess.run([generator, "parquet", "--tables", tables, "--output-dir", scratch, "--quiet"], check=True)
            for name in TABLES:
                con.read_parquet(os.path.join(scratch, f"{name}.parquet")).create_view(name)
            con.sql(JOINED).write_parquet(os.path.join(scratch, path.name))
            os.replace(os.path.join(scratch, path.name), path)
    return path


def lineitem(rows: int = 1_000_000) -> str:
    """A query for the first rows."""
    return f"FROM '{parquet_file()}' LIMIT {rows}"
