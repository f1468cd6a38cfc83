"""Makes a frame a source for the pragma.

DuckDB's types are fewer than Arrow's: it rounds nanoseconds and forgets zones, units and categories. So a frame goes
through a temporary Parquet file, whose columns lindel passes on as they are stored. Only what cannot go that way is
read by DuckDB.
"""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import duckdb

# The batches of a stream are gathered into row groups, until those have this many rows or bytes.
_GROUP_ROWS = 122_880
_GROUP_BYTES = 64 << 20


@contextmanager
def as_source(con: duckdb.DuckDBPyConnection, frame: Any) -> Iterator[str]:
    """A name under which the pragma finds the frame's rows for a while."""
    if hasattr(frame, "reset_index"):
        frame = _with_index_as_columns(frame)
    if not isinstance(frame, duckdb.DuckDBPyRelation) and (scratch := _scratch_folder(con)):
        with TemporaryDirectory(prefix="lindel-", dir=scratch) as folder:
            if _save(frame, Path(folder, "frame.parquet")):
                # The path of a file might hold what looks like partitions. Those above a folder do not count.
                yield folder + os.sep
                return
    with _as_view(con, frame) as name:
        yield name


def _with_index_as_columns(frame: Any) -> Any:
    """Of a pandas index, only mere row numbers and copies of a column may stay behind."""

    def holds_data(level: Any) -> bool:
        if level.name is None:
            return bool(len(level) > 0 and (level.dtype.kind not in "iu" or frame.index.nlevels > 1))
        return level.name not in frame.columns or not level.to_series(index=frame.index).equals(frame[level.name])

    kept = [place for place in range(frame.index.nlevels) if holds_data(frame.index.get_level_values(place))]
    return frame.reset_index(level=kept) if kept else frame


def _scratch_folder(con: duckdb.DuckDBPyConnection) -> str | None:
    """A folder that the connection may read. Without external access that is the one it spills to, if it has one."""
    # A query on the connection itself would end a stream that comes from it.
    with con.cursor() as own:
        query = "SELECT current_setting('enable_external_access'), current_setting('temp_directory')"
        [(has_access, spill_folder)] = own.execute(query).fetchall()
    if has_access:
        return gettempdir()
    if not spill_folder:
        return None
    os.makedirs(spill_folder, exist_ok=True)
    return os.path.abspath(str(spill_folder))


def _save(frame: Any, path: Path) -> bool:
    """Writes the frame as quickly as can be. If that cannot be done, it returns false and has consumed no row."""
    if hasattr(frame, "lazy"):
        frame.lazy().sink_parquet(path, compression="lz4", statistics=False)
        return True
    if not find_spec("pyarrow") or (reader := _arrow_reader(frame)) is None:
        return False
    import pyarrow
    import pyarrow.parquet

    schema = _with_geo_key(reader.schema, getattr(frame, "active_geometry_name", None))
    # The order of categories is that of their dictionary.
    has_categories = any("dictionary<" in str(field.type) for field in schema)
    try:
        writer = pyarrow.parquet.ParquetWriter(
            path, schema, compression="lz4", use_dictionary=has_categories, write_statistics=False
        )
    except pyarrow.ArrowNotImplementedError:
        # Parquet has no unions, and none of Arrow's intervals.
        return False
    with writer:
        for batches in _row_groups(reader):
            writer.write_table(pyarrow.Table.from_batches(batches), row_group_size=_GROUP_ROWS)
    return True


def _arrow_reader(frame: Any) -> Any:
    """The frame as a `pyarrow.RecordBatchReader`; `None` if Arrow has no type for it."""
    import pyarrow

    if hasattr(frame, "active_geometry_name"):
        return pyarrow.table(frame.to_arrow(index=False)).to_reader()
    if hasattr(frame, "reset_index"):
        try:
            return pyarrow.Table.from_pandas(frame, preserve_index=False).to_reader()
        except (pyarrow.ArrowException, ValueError, OverflowError):
            # DuckDB takes a column of mixed objects as text, and renames a second column of one name.
            return None
    if hasattr(frame, "scanner"):
        return frame.scanner().to_reader()
    if hasattr(frame, "to_reader"):
        return frame.to_reader()
    if isinstance(frame, pyarrow.RecordBatchReader):
        return frame
    return pyarrow.RecordBatchReader.from_stream(frame) if hasattr(frame, "__arrow_c_stream__") else None


def _row_groups(reader: Any) -> Iterator[list[Any]]:
    batches, rows, size = [], 0, 0
    for batch in reader:
        batches.append(batch)
        rows += batch.num_rows
        size += batch.nbytes
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            yield batches
            batches, rows, size = [], 0, 0
    if batches:
        yield batches


def _with_geo_key(schema: Any, primary: str | None) -> Any:
    """Declares GeoArrow's columns of WKB in GeoParquet's key, which is where Parquet's readers look for them."""
    columns = {field.name: column for field in schema if (column := _geo_column(field))}
    if not columns:
        return schema
    metadata = schema.metadata or {}
    geo = json.loads(metadata.get(b"geo", "{}"))
    columns = {name: column | geo.get("columns", {}).get(name, {}) for name, column in columns.items()}
    geo = {"version": "1.1.0", "primary_column": primary or next(iter(columns))} | geo
    geo["columns"] = geo.get("columns", {}) | columns
    return schema.with_metadata(metadata | {b"geo": json.dumps(geo)})


def _geo_column(field: Any) -> dict[str, Any] | None:
    if getattr(field.type, "extension_name", None) == "geoarrow.wkb":
        serialized = field.type.__arrow_ext_serialize__()
    elif (field.metadata or {}).get(b"ARROW:extension:name") == b"geoarrow.wkb":
        serialized = field.metadata.get(b"ARROW:extension:metadata")
    else:
        return None
    declared = json.loads(serialized or "{}")
    crs = declared.get("crs")
    if isinstance(crs, str) and crs.startswith("{"):
        crs = json.loads(crs)
    column = {"encoding": "WKB", "geometry_types": [], "crs": crs}
    return column | ({"edges": "spherical"} if declared.get("edges", "planar") != "planar" else {})


@contextmanager
def _as_view(con: duckdb.DuckDBPyConnection, frame: Any) -> Iterator[str]:
    # The pragma knows by this prefix that example queries call the rows something else.
    view, copy = (f"__lindel_frame_{uuid.uuid4().hex}" for _ in range(2))
    if hasattr(frame, "reset_index"):
        _refuse_nanoseconds(frame)
    if hasattr(frame, "active_geometry_name"):
        # DuckDB reads GeoPandas' geometries, and their CRS, only through Arrow.
        frame = _arrow_reader(frame).read_all()
    con.register(view, frame)
    try:
        # Clustering reads its source several times, and a stream can be read once.
        is_stream = isinstance(frame, Iterator)
        if is_stream:
            con.execute(f"CREATE TEMP TABLE {copy} AS FROM {view}")
        yield copy if is_stream else view
    finally:
        # A transaction that has failed takes no statement, and its rollback removes both.
        with suppress(duckdb.TransactionException):
            con.execute(f"DROP TABLE IF EXISTS temp.{copy}")
            con.unregister(view)


def _refuse_nanoseconds(frame: Any) -> None:
    """DuckDB reads pandas' durations, and its timestamps that have a zone, in microseconds."""
    for name, column in frame.items():
        is_rounded = column.dtype.kind == "m" or getattr(column.dtype, "tz", None) is not None
        if is_rounded and (column.dt.as_unit("us") != column)[column.notna()].any():
            raise ValueError(
                f'DuckDB would round the nanoseconds of "{name}"; '
                "install PyArrow, and give each column of objects values of one type"
            )
