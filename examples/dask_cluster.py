"""Clusters many Parquet files on a Dask cluster whose workers share a file system and have duckdb_lindel installed.

A task never writes where another attempt does, and only finished work is handed on, so Dask may run any task twice.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from distributed import Client

import duckdb_lindel

TILE = "__lindel_tile"


def quoted(columns: list[str]) -> str:
    return ", ".join('"' + column.replace('"', '""') + '"' for column in columns)


def fit(files: list[Path], columns: list[str]) -> bytes:
    """One model for all files, so that every worker draws the same tiles."""
    with duckdb_lindel.connect() as con:
        first, *others = (con.read_parquet(str(file)) for file in files)
        for file, other in zip(files[1:], others, strict=True):
            if (other.columns, other.types) != (first.columns, first.types):
                raise ValueError(f"{file} and {files[0]} have different columns; give all files the same ones")
        query = f"SELECT lindel_fit({quoted(columns)}) FROM read_parquet(?)"
        [(model,)] = con.execute(query, [[str(file) for file in files]]).fetchall()
        return bytes(model)


def split(file: Path, model: bytes, columns: list[str], tiles: int, scratch: Path) -> Path:
    """Writes one file's rows into a new directory, with a folder for each tile."""
    pieces = Path(mkdtemp(dir=scratch))
    with duckdb_lindel.connect() as con:
        rows = f"SELECT *, lindel_tile($model, $tiles, {quoted(columns)}) AS {TILE} FROM read_parquet($file)"
        parameters = {"model": model, "tiles": tiles, "file": str(file), "pieces": str(pieces)}
        con.execute(f"COPY ({rows}) TO $pieces (FORMAT parquet, PARTITION_BY ({TILE}))", parameters)
    return pieces


def sort(tile: int, splits: list[Path], columns: list[str], row_group_size: int, scratch: Path) -> Path | None:
    """Writes one tile's rows, in order, into a new file. A tile may be empty."""
    pieces = [str(piece) for pieces in splits for piece in (pieces / f"{TILE}={tile}").glob("*.parquet")]
    if not pieces:
        return None
    attempt = Path(mkdtemp(dir=scratch))
    result = attempt / f"tile-{tile:04}.parquet"
    with duckdb_lindel.connect(config={"temp_directory": str(attempt / "spill")}) as con:
        con.read_parquet(pieces, hive_partitioning=False).create_view("tile")
        duckdb_lindel.write(con, "tile", result, columns, row_group_size=row_group_size)
    return result


def cluster(client: Client, files: list[Path], output: Path, columns: list[str], tiles: int, group_size: int) -> None:
    """`output` appears only when it is complete."""
    if output.exists():
        raise FileExistsError(f"{output} exists; remove it or name another directory")
    with TemporaryDirectory(dir=output.parent) as directory:
        scratch = Path(directory)
        model = client.submit(fit, files, columns)
        splits = [client.submit(split, file, model, columns, tiles, scratch) for file in files]
        results = [client.submit(sort, tile, splits, columns, group_size, scratch) for tile in range(tiles)]
        (scratch / "done").mkdir()
        for result in filter(None, client.gather(results)):
            result.rename(scratch / "done" / result.name)
        (scratch / "done").rename(output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a directory of Parquet files")
    parser.add_argument("output", type=Path, help="a new directory, which gets one file for each tile")
    parser.add_argument("columns", nargs="+")
    parser.add_argument("--tiles", type=int, default=16)
    parser.add_argument("--row-group-size", type=int, default=122880)
    parser.add_argument("--scheduler", help="its address; without one, two local workers start")
    options = parser.parse_args()
    inputs = sorted(options.input.resolve().rglob("*.parquet"))
    if not inputs:
        parser.error(f"{options.input} holds no Parquet files")
    local = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(options.scheduler) if options.scheduler else Client(**local) as dask:
        cluster(dask, inputs, options.output.resolve(), options.columns, options.tiles, options.row_group_size)
