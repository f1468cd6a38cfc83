"""`lindel_optimize` at size: the time to plan for 10,000 files, and the bytes read with default settings."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet

from bench.support import boxes, large_tables
from bench.support.tables import ratio, table
from bench.support.timing import query_seconds
from tools import datasets
from tools.extension import connect

FILES = 10_000
APPENDS = 30


def planning(scratch: Path) -> list[list[object]]:
    """The flights in files of 33 rows, whose footers are as quick to read as footers get."""
    flights, rows = pyarrow.parquet.read_table(datasets.parquet_file("flights")).sort_by("scheduled"), []
    size = len(flights) // FILES
    for partitions in (1, 100, FILES // 2):
        folder = scratch / f"{partitions} partitions"
        for number in range(FILES):
            path = folder / f"part={number * partitions // FILES}" / f"{number}.parquet"
            path.parent.mkdir(parents=True, exist_ok=True)
            pyarrow.parquet.write_table(flights.slice(number * size, size), path)
        queries = {
            "footers": f"SELECT max(COLUMNS('^stats_m.._value')) FROM parquet_metadata('{folder}/*/*.parquet')",
            "whole": f"SELECT max(len(COLUMNS('^parquet_'))) FROM parquet_full_metadata('{folder}/*/*.parquet')",
            "plan": f"SELECT count(*) FROM lindel_optimize_plan('{folder}', ['scheduled', 'dep_delay', 'distance'])",
        }
        with connect(enable_external_file_cache=False) as con:
            seconds = query_seconds(con, queries, rounds=2)
        rows.append(
            [partitions, seconds["plan"], *(ratio(seconds["plan"] / seconds[name]) for name in ("whole", "footers"))]
        )
        shutil.rmtree(folder)
    return rows


def bytes_read(scratch: Path, columns: list[str]) -> list[object]:
    source = large_tables.parquet_file("flights_3m")
    alone, kept, whole = (scratch / f"{columns[0]}-{name}" for name in ("alone", "kept", "whole"))
    with connect() as con:
        con.execute(f"CREATE TABLE data AS SELECT *, ntile({APPENDS}) OVER (ORDER BY date) AS arrival FROM '{source}'")
        written, kept_files = 0, set[str]()
        kept.mkdir()
        for number in range(1, APPENDS + 1):
            con.execute(f"CREATE OR REPLACE VIEW batch AS SELECT * EXCLUDE arrival FROM data WHERE arrival = {number}")
            con.execute(f"PRAGMA lindel_write('batch', '{alone}', columns = {columns}, append = true)")
            [new] = {path.name for path in alone.iterdir()} - kept_files
            kept_files.add(new)
            shutil.copy(alone / new, kept)
            written += con.execute(f"PRAGMA lindel_optimize('{kept}')").fetchall()[0][4]
        [(_, rows, _)] = con.execute(f"PRAGMA lindel_write('{source}', '{whole}', columns = {columns})").fetchall()
        conditions = boxes.conditions(con, source, columns)
        runs = [boxes.run(con, list(map(str, path.iterdir())), columns, conditions) for path in (alone, kept, whole)]
    assert all(answers == runs[0][1] for _, answers in runs)
    return [", ".join(columns), *(round(cost.bytes / 1000) for cost, _ in runs), ratio(1 + written / rows)]


def main() -> None:
    with TemporaryDirectory() as name:
        scratch = Path(name)
        header = ["Partitions", "Plan, s", "Against `parquet_full_metadata`", "Against `parquet_metadata`"]
        table("upkeep-plan", header, planning(scratch))
        header = ["Clustered by", "Each batch alone, KB", "`lindel_optimize`, KB", "One full rewrite, KB", "Writes"]
        sets = (["date", "delay", "distance"], ["destination", "delay", "distance"])
        table("upkeep-bytes", header, [bytes_read(scratch, columns) for columns in sets])


if __name__ == "__main__":
    main()
