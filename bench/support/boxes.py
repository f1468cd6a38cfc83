"""Box queries as SQL, and what DuckDB reads to answer them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np

from bench.support.filters import SHARES, geometric_mean
from tools.scans import reads_so_far

BOXES = 30
ROUNDS = 2
SAMPLE_ROWS = 300_000


@dataclass
class Cost:
    """Geometric means over queries."""

    bytes: float
    reads: float
    seconds: float


def conditions(con: duckdb.DuckDBPyConnection, file: Path, columns: Sequence[str]) -> list[str]:
    """Boxes round random rows that hold each of `SHARES` of the rows, or all rows with that row's strings.

    They are squares in rank and squares in value by turns, and strings have to be equal.
    """
    rows = con.sql(f"SELECT {', '.join(columns)} FROM '{file}'")
    is_text = np.array([logical_type == "VARCHAR" for logical_type in rows.types])
    sample = con.sql(
        f"SELECT {', '.join(columns)} FROM read_parquet('{file}', file_row_number := true) "
        f"WHERE COLUMNS({list(columns)}) IS NOT NULL ORDER BY hash(file_row_number) LIMIT {SAMPLE_ROWS}"
    ).fetchnumpy()
    values = [np.asarray(sample[name]) for name in columns]
    ranks = np.array([_midranks(column) for column in values])
    scaled = np.array([_scaled(column) for column, text in zip(values, is_text, strict=True) if not text])
    boxes = []
    # The sample's order is random, so its first rows are the centres.
    for centre in range(BOXES):
        candidates = np.flatnonzero((ranks[is_text] == ranks[is_text][:, [centre]]).all(axis=0))
        space = scaled if centre % 2 else ranks[~is_text]
        distances = np.abs(space[:, candidates] - space[:, [centre]]).max(axis=0)
        inside = candidates[np.argsort(distances, kind="stable")[: int(SHARES[centre % len(SHARES)] * ranks.shape[1])]]
        terms = [
            f"{name} = '{column[centre]}'"
            if text
            else f"{name} BETWEEN '{column[inside].min()}' AND '{column[inside].max()}'"
            for name, column, text in zip(columns, values, is_text, strict=True)
        ]
        boxes.append(" AND ".join(terms))
    return boxes


def _midranks(column: np.ndarray) -> np.ndarray:
    _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[codes])


def _scaled(column: np.ndarray) -> np.ndarray:
    numbers = column.astype(np.int64 if column.dtype.kind == "M" else np.float64)
    return np.asarray(numbers / np.ptp(np.percentile(numbers, [1, 99])))


def run(
    con: duckdb.DuckDBPyConnection, files: Sequence[str], columns: Sequence[str], boxes: Sequence[str]
) -> tuple[Cost, list[object]]:
    """Aggregates all other columns in each box, with nothing cached. Returns the least cost and the answers."""
    con.execute("SET enable_external_file_cache = false")
    select_list = f"count(*), bit_xor(hash(COLUMNS(* EXCLUDE ({', '.join(columns)}))))"
    costs, answers = [], list[object]()
    for box in [*boxes] * ROUNDS:
        start, before = time.process_time(), reads_so_far()
        answers += con.execute(f"SELECT {select_list} FROM read_parquet({list(files)}) WHERE {box}").fetchall()
        costs.append([*np.subtract(reads_so_far(), before), time.process_time() - start])
    least = np.reshape(costs, (ROUNDS, len(boxes), -1)).min(axis=0)
    return Cost(*map(geometric_mean, least.T)), answers
