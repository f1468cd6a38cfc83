"""Makes and looks at folders of Parquet files."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from duckdb_lindel import optimize


def put(path, columns, metadata=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns, metadata=metadata), path, **options)


def files(folder):
    return sorted(folder.rglob("*.parquet"))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def rows(con, folder):
    return con.sql(f"FROM read_parquet('{folder}/**/*.parquet', union_by_name := true) ORDER BY ALL").fetchall()


def plan(con, path, **arguments):
    named = "".join(f", {name} := ${name}" for name in arguments)
    return con.execute(f"FROM lindel_optimize_plan($path{named})", {"path": path, **arguments}).fetchall()


def refuses(con, folder, message, *columns, **arguments):
    before = contents(folder)
    with pytest.raises(duckdb.Error, match=message):
        optimize(con, folder, *columns, **arguments)
    assert contents(folder) == before


def stored(folder, *columns):
    """The rows of each file as PyArrow reads them, without partition columns, in one sorted list."""
    tables = [pq.ParquetFile(path).read(columns or None) for path in files(folder)]
    return sorted(row for table in tables for row in zip(*table.to_pydict().values(), strict=True))


def only_file(folder):
    [path] = files(folder)
    return pq.ParquetFile(path)


def partitions(folder):
    return sorted({path.parent.relative_to(folder).as_posix() for path in files(folder)})
