"""Other engines' readers of Parquet, behind one signature. The tests use them too.

Each is given the conditions in the way that lets it skip row groups and pages. `make readers` installs them all.
Only PyArrow is imported here, since this module also runs in the environment of PyArrow 14.
"""

import operator
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal
from functools import cache, reduce
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.dataset

ROOT = Path(__file__).parents[2]
OPERATORS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt}
IS_NULL = "IS NULL"

# A column, one of `OPERATORS` or `IS_NULL`, and a value.
Condition = tuple[str, str, Any]
# Gives some columns of the rows of a file that meet all conditions.
Read = Callable[[Path, Sequence[str], Sequence[Condition]], pyarrow.Table]


def _literal(value: object, casts_decimals: bool) -> str:
    match value:
        case None:
            return ""
        case str() | date():
            return f"'{value}'"
        case float():
            return f"{value:.17e}"
        case Decimal() if casts_decimals:
            return f"CAST('{value:f}' AS DECIMAL(38, {len(f'{value:f}'.partition('.')[2])}))"
        case _:
            return str(value)


def where(conditions: Sequence[Condition], casts_decimals: bool = True) -> str:
    terms = (f"{name} {relation} {_literal(value, casts_decimals)}" for name, relation, value in conditions)
    return " AND ".join(terms) or "1 = 1"


def _select(source: str, columns: Sequence[str], conditions: Sequence[Condition]) -> str:
    return f"SELECT {', '.join(columns)} FROM {source} WHERE {where(conditions)}"


def read_duckdb(path: Path, columns: Sequence[str], conditions: Sequence[Condition]) -> pyarrow.Table:
    query = _select(f"read_parquet('{path.resolve()}', hive_partitioning := false)", columns, conditions)
    return _duckdb().sql(query).to_arrow_table()


@cache
def _duckdb() -> Any:
    """Without the extension."""
    import duckdb

    return duckdb.connect()


def read_pyarrow(path: Path, columns: Sequence[str], conditions: Sequence[Condition]) -> pyarrow.Table:
    dataset = pyarrow.dataset.dataset(path)

    def term(name: str, relation: str, value: object) -> Any:
        field = pyarrow.dataset.field(name)
        if relation == IS_NULL:
            return field.is_null()
        return OPERATORS[relation](field, pyarrow.scalar(value, dataset.schema.field(name).type))

    terms = [term(*condition) for condition in conditions]
    return dataset.to_table(list(columns), filter=reduce(operator.and_, terms) if terms else None)


def read_pyarrow14(path: Path, columns: Sequence[str], conditions: Sequence[Condition]) -> pyarrow.Table:
    peer = _pyarrow14()
    pickle.dump((path.resolve(), columns, conditions), peer.stdin)
    peer.stdin.flush()
    answer = pickle.load(peer.stdout)
    if isinstance(answer, str):
        raise RuntimeError(answer)
    return pyarrow.ipc.open_stream(answer).read_all()


@cache
def _pyarrow14() -> Any:
    """A process that runs `_serve` until this one ends."""
    python = ROOT / ".venv-pyarrow14" / Path(sys.executable).parent.name / "python"
    return subprocess.Popen([python, "-m", __name__], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _serve() -> None:
    """Answers each request with an Arrow stream, or with the text of an error."""
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    while requests.peek():
        try:
            rows, sink = read_pyarrow(*pickle.load(requests)), pyarrow.BufferOutputStream()
            with pyarrow.ipc.new_stream(sink, rows.schema) as stream:
                stream.write_table(rows)
            answer = sink.getvalue().to_pybytes()
        except (pyarrow.ArrowException, OSError) as error:
            answer = str(error)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()


def read_polars(path: Path, columns: Sequence[str], conditions: Sequence[Condition]) -> pyarrow.Table:
    import polars

    frame = polars.scan_parquet(path)
    for name, relation, value in conditions:
        column = polars.col(name)
        frame = frame.filter(column.is_null() if relation == IS_NULL else OPERATORS[relation](column, value))
    return frame.select(columns).collect().to_arrow()


def read_datafusion(path: Path, columns: Sequence[str], conditions: Sequence[Condition]) -> pyarrow.Table:
    import datafusion

    context = datafusion.SessionContext()
    context.register_parquet("source", path)
    return context.sql(_select("source", columns, conditions)).to_arrow_table()


def read_clickhouse(path: Path, columns: Sequence[str], conditions: Sequence[Condition]) -> pyarrow.Table:
    import chdb

    # Linux does not count what is read through a memory map.
    settings = "use_hive_partitioning = 0, storage_file_read_method = 'pread', session_timezone = 'UTC'"
    query = _select(f"file('{path.resolve()}', Parquet)", columns, conditions)
    return chdb.query(f"{query} SETTINGS {settings}", "ArrowTable")


def read_fastparquet(path: Path, columns: Sequence[str], conditions: Sequence[Condition]) -> pyarrow.Table:
    """It skips row groups, and leaves the rest to pandas."""
    import fastparquet

    filters = [condition for condition in conditions if condition[1] != IS_NULL]
    with path.open("rb") as file:
        frame = fastparquet.ParquetFile(file).to_pandas(list(columns), filters=filters)
    for name, relation, value in conditions:
        column = frame[name]
        frame = frame[column.isna() if relation == IS_NULL else OPERATORS[relation](column, value)]
    return pyarrow.Table.from_pandas(frame, preserve_index=False)


def read_spark(path: Path, columns: Sequence[str], conditions: Sequence[Condition]) -> pyarrow.Table:
    return spark().read.parquet(str(path.resolve())).where(where(conditions)).select(*columns).toArrow()


@cache
def spark() -> Any:
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.master": "local[1]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.session.timeZone": "UTC",
    }
    builder = SparkSession.builder
    for name, value in settings.items():
        builder = builder.config(name, value)
    return builder.getOrCreate()


def read_gdal(path: Path, columns: Sequence[str], conditions: Sequence[Condition]) -> pyarrow.Table:
    options = ["-where", where(conditions, casts_decimals=False)] if conditions else []
    return ogr2ogr(path, *options).select(list(columns))


def ogr2ogr(path: Path, *options: str) -> pyarrow.Table:
    """The GDAL in pyogrio's wheels has no driver for Parquet, so this is conda-forge's."""
    output = ["-f", "Arrow", "-lco", "FORMAT=STREAM", "-lco", "COMPRESSION=NONE", "-lco", "GEOMETRY_ENCODING=WKB"]
    command = [str(ROOT / ".venv-conda" / "bin" / "ogr2ogr"), *output, *options, "/vsistdout/", str(path)]
    done = subprocess.run(command, capture_output=True, check=False)
    # After some errors it goes on, with fewer rows.
    if done.returncode or b"ERROR" in done.stderr:
        raise RuntimeError(done.stderr.decode())
    return pyarrow.ipc.open_stream(done.stdout).read_all()


READERS: dict[str, Read] = {
    "DuckDB": read_duckdb,
    "PyArrow": read_pyarrow,
    "PyArrow 14": read_pyarrow14,
    "Polars": read_polars,
    "DataFusion": read_datafusion,
    "ClickHouse": read_clickhouse,
    "fastparquet": read_fastparquet,
    "Spark": read_spark,
    "GDAL": read_gdal,
}

if __name__ == "__main__":
    _serve()
