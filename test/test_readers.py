"""Every common reader gets the source's values from what lindel writes or recommends, with and without filters.

`make test` runs the readers that are quick to install, and `make readers` all of them.
"""

import math
import re
import uuid
from functools import cache
from pathlib import Path

import duckdb
import geopandas
import numpy as np
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import shapely

import every_type
from bench.support.readers import IS_NULL, READERS, ogr2ogr, spark
from conftest import BUILD
from every_type import GROUP_ROWS, SHAPES
from tools.extension import connect
from tools.versions import ROOT

LARGE_READERS = {"PyArrow 14", "ClickHouse", "Spark", "GDAL"}
# These order NaN after all numbers. For the others no comparison with it is true.
NAN_IS_GREATEST = {"DuckDB", "Polars", "DataFusion", "Spark"}

COMPARISONS = {"<": pc.less, "<=": pc.less_equal, "=": pc.equal, ">=": pc.greater_equal, ">": pc.greater}

# The types and columns that a reader gets wrong even from PyArrow's plainest file, by the reason.
UNREADABLE = {
    "PyArrow 14": {"It refuses the file.": "float16"},
    "ClickHouse": {
        "A nested value cannot be NULL.": "list_sorted list_few struct_sorted struct_few map_sorted map_few"
    },
    "fastparquet": {
        "They come as bytes.": "float16",
        "They come as doubles.": "decimal18 decimal38",
        "Dates come as nanoseconds.": "far_date",
        "Zeros at the end are lost.": "fixed_binary uuid",
        "They come in other shapes.": "struct map",
    },
    "Spark": {"It refuses the file.": "float16 time_ms time_us time_ns timestamp_ns uuid"},
}
# The same for conditions on a type.
UNFILTERABLE = {
    "fastparquet": {"They come as doubles and timestamps.": "decimal4 decimal9 date"},
    "GDAL": {
        "Its SQL has no such literal.": "bool",
        "It compares them as doubles.": "decimal4 decimal9 decimal18 decimal38",
        "It compares seconds as floats.": "timestamp_ms timestamp_us",
    },
}

pytestmark = pytest.mark.usefixtures("in_scratch_directory")


def case(reader, *others):
    return pytest.param(reader, *others, marks=[pytest.mark.large_reader] * (reader in LARGE_READERS))


@pytest.fixture(params=[case(name) for name in READERS])
def reader(request):
    return request.param


def comparable(column, arrow_type):
    """A column in the source's type, with floats as their bits, so that NaN equals itself and -0.0 is not 0.0."""
    column = column.combine_chunks()
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if arrow_type == pa.uuid() and pa.types.is_string(column.type):
        column = pa.array([text and uuid.UUID(text).bytes for text in column.to_pylist()])
    if pa.types.is_duration(column.type):
        column = column.cast(pa.duration("ns")).view(pa.time64("ns"))
    if pa.types.is_dictionary(arrow_type):
        arrow_type = arrow_type.value_type
    column = column.cast(getattr(arrow_type, "storage_type", arrow_type))
    return column.view(pa.type_for_alias(f"int{arrow_type.bit_width}")) if pa.types.is_floating(arrow_type) else column


def wrong_columns(reader, found, expected):
    """Rows are matched by `id`."""
    if found.num_rows != expected.num_rows:
        return [f"{found.num_rows} rows, not {expected.num_rows}"]
    order, wrong = pc.sort_indices(found["id"]), []
    for name, column in zip(expected.column_names, expected.columns, strict=True):
        if reader == "fastparquet" and pa.types.is_floating(column.type):
            # pandas has one mark for both.
            column = pc.if_else(pc.is_nan(column), None, column)
        if not comparable(found[name], column.type).take(order).equals(comparable(column, column.type)):
            wrong.append(name)
    return wrong


def matching(reader, source, conditions):
    for name, relation, value in conditions:
        column = source[name]
        if relation == IS_NULL:
            source = source.filter(pc.is_null(column, nan_is_null=reader == "fastparquet"))
            continue
        if pa.types.is_floating(column.type) and reader in NAN_IS_GREATEST:
            column = pc.if_else(pc.is_nan(column), math.inf, column)
        source = source.filter(COMPARISONS[relation](column, pa.scalar(value, column.type)))
    return source


def assert_reads(reader, path, source, *filters):
    for conditions in ([], *filters):
        found = READERS[reader](path, source.column_names, conditions)
        assert wrong_columns(reader, found, matching(reader, source, conditions)) == [], conditions


def write_plainly(con, source, path):
    """Shows that the reader and these tests are right where lindel has no part."""
    pq.write_table(source, path, write_statistics=False, use_dictionary=False, data_page_version="1.0")


def write_from_a_file(con, source, path):
    pq.write_table(source, path.with_name("source.parquet"))
    arguments = f"columns = ['id'], row_group_size = {GROUP_ROWS}"
    con.execute(f"PRAGMA lindel_write('{path.with_name('source.parquet')}', '{path}', {arguments})")


def write_from_a_table(con, source, path):
    con.from_arrow(source).create("source")
    con.execute(f"PRAGMA lindel_write('source', '{path}', columns = ['id', 'noise'], row_group_size = {GROUP_ROWS})")


def copy_as_documented(con, source, path):
    con.from_arrow(source).create("source")
    [options] = re.findall(r"TO 'by_hand.parquet'\s+\((.*?)\);", (ROOT / "docs" / "writing.md").read_text(), re.DOTALL)
    con.execute(f"COPY (FROM lindel_cluster('source', ['id', 'noise'])) TO '{path}' ({options})")


def copy_as_advised(con, source, path):
    con.from_arrow(source).create("source")
    advice = "SELECT statement FROM lindel_advise('source', ['id BETWEEN 5 AND 50']) WHERE layout = 'order by'"
    [(statement,)] = con.execute(advice).fetchall()
    con.execute(statement.replace("'source_sorted.parquet'", f"'{path}'"))


# Each with the types that it is not given, since DuckDB has no such type.
WRITERS = {
    write_plainly: (),
    write_from_a_file: (),
    write_from_a_table: ("float16",),
    copy_as_documented: ("float16",),
    copy_as_advised: ("float16",),
}


def listed(reasons, reader):
    return [name for names in reasons.get(reader, {}).values() for name in names.split()]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A file of all types that a reader knows, and its source. Some readers refuse a whole file for one column."""

    @cache
    def write(writer, left_out):
        source, path = every_type.table(left_out), tmp_path_factory.mktemp("written") / "rows.parquet"
        with connect(BUILD) as con:
            writer(con, source, path)
        return path, source

    return lambda reader, writer: write(writer, frozenset([*WRITERS[writer], *listed(UNREADABLE, reader)]))


def chunks(path, columns):
    query = f"SELECT DISTINCT {columns} FROM parquet_metadata(?) ORDER BY ALL"
    return duckdb.connect().execute(query, [str(path)]).fetchall()


def test_the_columns_call_for_every_encoding(written):
    path, _ = written("PyArrow", write_from_a_file)
    with_dictionaries = ["INT32", "INT64", "FLOAT", "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"]
    assert set(chunks(path, r"type, regexp_extract(encodings, '(DELTA|RLE|BYTE)_\w+')")) == {
        ("BOOLEAN", ""),
        *((physical, encoding) for physical in with_dictionaries for encoding in ("", "RLE_DICTIONARY")),
        *((physical, "DELTA_BINARY_PACKED") for physical in ("INT32", "INT64")),
    }
    assert chunks(path, "compression") == [("UNCOMPRESSED",), ("ZSTD",)]


@pytest.mark.parametrize("writer", WRITERS)
def test_every_type(reader, writer, written):
    """The filters make a reader skip within the pages of every column."""
    path, source = written(reader, writer)
    assert_reads(reader, path, source, [("id", ">=", 9000), ("id", "<=", 9100)], [("noise", "<", 30)])


def filters_on(source, name):
    rising, scattered, few = (f"{name}_{shape}" for shape in SHAPES)
    if name.startswith("float"):
        return [
            # In its row group, only the NaN can be greater.
            [(rising, ">", 4000.0)],
            [(rising, ">=", 0.0), (rising, "<=", 0.0)],
            [(rising, "=", -0.0)],
            [(few, "=", 0.0)],
            [(few, "<", 0.0)],
            [(few, IS_NULL, None)],
        ]
    middle = GROUP_ROWS + GROUP_ROWS // 2
    low, *_, high = source[rising][middle - 50 : middle + 50].drop_null().to_pylist()
    least, greatest = (end.as_py() for end in pc.min_max(source[scattered]).values())
    return [
        [(rising, ">=", low), (rising, "<=", high)],
        [(scattered, ">=", greatest)],
        [(scattered, "<=", least)],
        [(few, "=", greatest)],
    ]


FILTERED = [
    *("bool", "int8", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"),
    *(
        "decimal4",
        "decimal9",
        "decimal18",
        "decimal38",
        "date",
        "timestamp_ms",
        "timestamp_us",
        "string",
        "long_string",
    ),
]


@pytest.mark.parametrize("writer", [writer for writer in WRITERS if writer != copy_as_advised])
def test_filters_on_every_kind_of_statistics(reader, writer, written):
    path, source = written(reader, writer)
    left_out = listed(UNREADABLE, reader) + listed(UNFILTERABLE, reader)
    filters = [conditions for name in FILTERED if name not in left_out for conditions in filters_on(source, name)]
    failures = []
    for conditions in [*filters, [("int64_sorted", IS_NULL, None)]]:
        columns = ["id", conditions[0][0]]
        expected = matching(reader, source.select(columns), conditions)
        assert expected.num_rows, conditions
        if wrong := wrong_columns(reader, READERS[reader](path, columns, conditions), expected):
            failures.append((conditions, wrong))
    assert failures == []


def test_deltas_of_every_width(con, reader):
    """fastparquet is right up to 28 bits. Few deltas are wide, so that they pay at any width."""
    generator, rows = np.random.default_rng(0), 5000
    columns = {"id": np.arange(rows)}
    for size in (32, 64):
        for bits in range(1, size + 1):
            deltas = generator.integers(0, 4, rows, np.uint64) + np.uint64(1)
            deltas[::512] = 2**bits - 1
            columns[f"deltas_{size}_{bits}"] = np.cumsum(deltas).astype(f"int{size}")
    source = pa.table(columns)
    write_from_a_file(con, source, Path("rows.parquet"))
    assert_reads(reader, Path("rows.parquet"), source, [("id", ">=", 3000), ("id", "<=", 3100)])
    encodings = dict(chunks("rows.parquet", "path_in_schema, encodings"))
    with_deltas = [name for name in source.column_names if "DELTA_BINARY_PACKED" in encodings[name]]
    assert {"deltas_32_27", "deltas_64_28"} <= set(with_deltas)
    assert not {"deltas_32_29", "deltas_64_29"} & set(with_deltas)


@pytest.mark.parametrize("options", ["", ", options = {compression: 'snappy', data_page_size_limit: 500}"])
def test_pages_of_deltas_with_any_number_of_values(con, reader, options):
    """Deltas come in blocks of 128, and the first value stands apart."""
    counts = [0, 1, 2, 32, 33, 34, 128, 129, 130, 257, 2047, 2048, 0, 0]
    numbers = np.arange(2048 * len(counts))
    missing = numbers % 2048 >= np.repeat(counts, 2048)
    values = {
        f"int{size}": pa.array((numbers * 7 + numbers % 3).astype(f"int{size}"), mask=missing) for size in (32, 64)
    }
    source = pa.table({"id": numbers, **values})
    con.from_arrow(source).create("source")
    con.execute(f"PRAGMA lindel_write('source', 'rows.parquet', columns = ['id']{options})")
    encodings = dict(chunks("rows.parquet", "path_in_schema, encodings"))
    # The page without values has to be plain: as one of deltas it makes fastparquet crash, though not every time.
    assert encodings["int32"] == encodings["int64"] == "PLAIN, RLE, DELTA_BINARY_PACKED"
    assert_reads(reader, Path("rows.parquet"), source, [("id", ">=", 2048 * 9 + 200)], [("int32", "<", 2048 * 7 * 8)])


# Columns that the encodings of Parquet's version 2 made unreadable, or wrong.
ONCE_MISREAD = {
    "wide integers": "(-1800000000 + hash(id) % 1000 * 3600000::HUGEINT + id)::INTEGER",
    "unsigned hashes": "(hash(id) >> 32)::UINTEGER",
    "pages of other lengths": "if(id % 4 = 0, NULL, hash(id) % 1000000)",
    "timestamps": "TIMESTAMP '2020-01-01' + to_seconds((hash(id) % 100000000)::BIGINT)",
    "large integers": "(hash(id) % 100000000000000)::BIGINT",
}


@pytest.mark.parametrize("rows", [1000, 20_000])
def test_what_was_once_misread(con, reader, rows):
    columns = ", ".join(f"{value} AS {name.replace(' ', '_')}" for name, value in ONCE_MISREAD.items())
    con.execute(f"CREATE TABLE source AS SELECT id, {columns} FROM range({rows}) t(id)")
    con.execute("PRAGMA lindel_write('source', 'rows.parquet', columns = ['id'])")
    Path("folder").mkdir()
    for half in (0, 1):
        con.execute(f"COPY (FROM source WHERE id % 2 = {half}) TO 'folder/{half}.parquet'")
    con.execute("PRAGMA lindel_optimize('folder', columns = ['id'])")
    [merged] = Path("folder").glob("*.parquet")
    some = [("id", ">=", rows * 9 // 20), ("id", "<=", rows * 9 // 20 + 100)]
    for path in (Path("rows.parquet"), merged):
        assert_reads(reader, path, con.table("source").to_arrow_table(), some)


@pytest.mark.parametrize("stored", [0.0, -0.0])
def test_a_filter_for_one_zero_finds_the_other(con, reader, stored):
    """Spark tests a dictionary by the bits of its values, whoever wrote it."""
    options = ", options = {dictionary_size_limit: 0}" * (reader == "Spark")
    source = pa.table({"id": range(5000), "x": np.resize([stored, stored, 1.5], 5000), "zero": np.full(5000, stored)})
    con.from_arrow(source).create("source")
    con.execute(f"PRAGMA lindel_write('source', 'rows.parquet', columns = ['id']{options})")
    assert_reads(reader, Path("rows.parquet"), source, [("x", "=", -stored)], [("zero", "=", -stored)])


def test_a_file_without_rows(con, reader):
    con.execute("CREATE TABLE source (id BIGINT, name VARCHAR)")
    con.execute("PRAGMA lindel_write('source', 'rows.parquet', columns = ['id'])")
    assert READERS[reader](Path("rows.parquet"), ["id", "name"], []).num_rows == 0


# The types that PyArrow cannot make, each with the readers that cannot read it from DuckDB's default COPY either.
SQL_TYPES = {
    "interval": ("to_days(id) + to_months(id % 5) + to_milliseconds(id)", ["Polars", "fastparquet", "Spark"]),
    "enum": ("(['a', 'b', NULL][id % 3 + 1])::ENUM('b', 'a')", []),
    "json": ("json_object('n', id)", []),
    "bit": ("id::BIT", []),
    "bignum": ("id::BIGNUM", []),
    "seconds": ("to_timestamp(id)::TIMESTAMP_S", []),
    "timetz": ("(TIME '00:00' + to_seconds(id) || '+00')::TIMETZ", ["Spark"]),
    "array": ("array_value(id, -id)", []),
    "union": ("if(id % 2, id::UNION(n INTEGER, s TEXT), union_value(s := id::TEXT))", ["fastparquet"]),
    "deep": ("[{a: [id, NULL], m: MAP {id: [id]}}]", []),
    "variant": ("if(id % 2, id::VARIANT, {a: id}::VARIANT)", ["PyArrow 14", "Polars", "ClickHouse", "fastparquet"]),
    "null": ("NULL", ["GDAL"]),
}


def values_by_id(reader, path, column):
    return {row["id"]: row[column] for row in READERS[reader](Path(path), ["id", column], []).to_pylist()}


@pytest.mark.parametrize(
    ("engine", "name"),
    [case(engine, name) for name, (_, unable) in SQL_TYPES.items() for engine in READERS if engine not in unable],
)
def test_duckdbs_own_types_read_as_from_its_copy(con, engine, name):
    con.execute(f"CREATE TABLE source AS SELECT range::INTEGER AS id, {SQL_TYPES[name][0]} AS v FROM range(3000)")
    # COPY shreds a variant unless it is told not to.
    options = "(SHREDDING {v: 'NULL'})" * (name == "variant")
    con.execute(f"COPY source TO 'copy.parquet' {options}")
    con.execute("PRAGMA lindel_write('source', 'rows.parquet', columns = ['id'])")
    found = values_by_id(engine, "rows.parquet", "v")
    assert len(found) == 3000 and found == values_by_id(engine, "copy.parquet", "v")


@pytest.fixture
def points():
    generator = np.random.default_rng(0)
    shapes = shapely.points(generator.uniform(-180, 180, 5000), generator.uniform(-90, 90, 5000))
    frame = geopandas.GeoDataFrame({"id": range(5000)}, geometry=shapes, crs="EPSG:4326")
    frame.to_parquet("points.parquet")
    return frame


def clustered_points(con, points, way):
    arguments = "columns = ['geometry'], row_group_size = 2048"
    Path("folder").mkdir()
    if way == "optimize":
        points[::2].to_parquet("folder/even.parquet", index=False)
        points[1::2].to_parquet("folder/odd.parquet", index=False)
        con.execute(f"PRAGMA lindel_optimize('folder', {arguments})")
    else:
        con.execute("CREATE TABLE points AS FROM 'points.parquet'")
        con.execute(f"PRAGMA lindel_write('{way}', 'folder/rows.parquet', {arguments})")
    [path] = Path("folder").glob("*.parquet")
    return path


@pytest.mark.parametrize("way", ["points.parquet", "points", "optimize"])
def test_geometries_are_read_as_from_geopandas(con, reader, points, way):
    found = values_by_id(reader, clustered_points(con, points, way), "geometry")
    assert len(found) == len(points) and found == values_by_id(reader, "points.parquet", "geometry")


@pytest.mark.large_reader
@pytest.mark.parametrize("way", ["points.parquet", "points", "optimize"])
def test_gdal_filters_by_a_box(con, points, way):
    found = ogr2ogr(clustered_points(con, points, way), "-spat", "10", "20", "60", "50")
    assert sorted(found["id"].to_pylist()) == points.cx[10:60, 20:50]["id"].tolist()


CITIES = ["Zürich", "New York", "a/b", "50%", "x=y", "a+b", "東京"]


@pytest.mark.parametrize("engine", [case(name) for name in ("DuckDB", "PyArrow", "Polars", "Spark")])
def test_the_names_of_partitions(con, engine):
    source = pa.table({"id": range(len(CITIES)), "city": CITIES})
    con.from_arrow(source).create("source")
    con.execute("PRAGMA lindel_write('source', 'folder', columns = ['id'], partition_by = ['city'])")
    read = {
        "DuckDB": lambda: duckdb.connect().sql("FROM 'folder/*/*.parquet'").to_arrow_table(),
        "PyArrow": lambda: pq.read_table("folder"),
        "Polars": lambda: polars.read_parquet("folder").to_arrow(),
        "Spark": lambda: spark().read.parquet(str(Path("folder").resolve())).toArrow(),
    }
    assert read[engine]().sort_by("id").to_pylist() == source.to_pylist()


@pytest.mark.large_reader
def test_an_append_joins_the_partitions_that_spark_wrote(con):
    folder = Path("folder").resolve()
    spark().createDataFrame(list(enumerate(CITIES)), ["id", "city"]).write.partitionBy("city").parquet(str(folder))
    before = sorted(folder.glob("city=*"))
    con.from_arrow(pa.table({"id": range(len(CITIES)), "city": CITIES})).create("more")
    con.execute("PRAGMA lindel_write('more', 'folder', columns = ['id'], partition_by = ['city'], append = true)")
    assert sorted(folder.glob("city=*")) == before
    assert sorted(map(tuple, spark().read.parquet(str(folder)).collect())) == sorted([*enumerate(CITIES)] * 2)
