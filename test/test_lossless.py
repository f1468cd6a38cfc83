"""A rewrite changes the order of the rows, and nothing else. Schemas and settings are drawn, and PyArrow judges."""

import json
import os
import random
import shutil

import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrow_draws import CATEGORIES, COLUMN_TYPES, Draws, exact_values
from duckdb_lindel import optimize, write
from folders import files

# Set LINDEL_SEEDS to draw more.
SEEDS = int(os.environ.get("LINDEL_SEEDS", 12))
SETTINGS = [
    "TimeZone = 'America/New_York'",
    "binary_as_string = true",
    "default_collation = 'nocase'",
    "default_order = 'desc'",
    "preserve_insertion_order = false",
    "threads = 1",
]


def draw_table(rng, is_rich):
    draws, rows = Draws(rng, is_rich), rng.choice([2, 60, 60, 300, 2500])
    fields = draws.fields(rng.randint(2, 6), depth=3 if rows < 1000 else 1)
    if rng.random() < 0.4:
        fields.append(pa.field("category", pa.dictionary(pa.int8(), pa.string(), ordered=rng.random() < 0.5)))
    if is_rich and rng.random() < 0.4:
        fields.append(pa.field("outermost", rng.choice(COLUMN_TYPES)))
    table = pa.Table.from_arrays([draws.array(field, rows) for field in fields], schema=pa.schema(fields))
    table = table.add_column(rng.randint(0, len(fields)), "id", pa.array(rng.sample(range(rows), rows)))
    return table.replace_schema_metadata({"owner": "ops", "raw": b"\xff\0"} if is_rich else None)


def pyarrow_writer(rng, table):
    options = {
        "version": "2.6" if "[ns" in str(table.schema.types) else rng.choice(["1.0", "2.4", "2.6"]),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "compression": rng.choice(["none", "snappy", "gzip", "brotli", "lz4", "zstd"]),
        "use_dictionary": rng.random() < 0.6,
        "write_statistics": rng.random() < 0.8,
        "write_page_index": rng.random() < 0.5,
        "write_page_checksum": rng.random() < 0.3,
        "store_schema": rng.random() < 0.8,
        "store_decimal_as_integer": rng.random() < 0.4,
        "use_compliant_nested_type": rng.random() < 0.8,
        "use_deprecated_int96_timestamps": rng.random() < 0.2,
        "row_group_size": rng.choice([25, 1000, None]),
        "data_page_size": rng.choice([64, None]),
        "write_batch_size": rng.choice([7, None]),
    }
    types = (pa.int64(), pa.string(), pa.float64())
    can_filter = [field.name for field in table.schema if field.type in types and table[field.name].drop_null()]
    options["bloom_filter_options"] = {name: {"ndv": 100} for name in can_filter if rng.random() < 0.5} or None
    return lambda part, path: pq.write_table(part, path, **options)


def polars_writer(rng, table):
    options = {
        "compression": rng.choice(["uncompressed", "snappy", "lz4", "zstd"]),
        "statistics": rng.choice([True, False, "full"]),
        "row_group_size": rng.choice([25, None]),
        "metadata": {"owner": "ops"},
    }
    types = {"category": polars.Enum(CATEGORIES)} if "category" in table.column_names and rng.random() < 0.7 else {}
    return lambda part, path: polars.from_arrow(part).cast(types).write_parquet(path, **options)


def pandas_writer(rng, table):
    has_index = rng.random() < 0.4

    def dtype(type_):
        """NumPy's where that holds NULL too."""
        is_numpy = pa.types.is_timestamp(type_) or pa.types.is_duration(type_) or pa.types.is_dictionary(type_)
        return None if is_numpy else pandas.ArrowDtype(type_)

    def write_part(part, path):
        frame = part.to_pandas(types_mapper=dtype)
        frame.attrs["source"] = "sensor"
        (frame.set_index("id") if has_index else frame).to_parquet(path)

    return write_part


def optimized(con, old, place):
    shutil.copytree(old, place)
    assert optimize(con, place, "id", rewrite_all=True, row_group_size=2048).skipped == []


def overwritten(con, old, place):
    shutil.copytree(old, place)
    write(con, place, place, "id", overwrite=True)


def appended_to_one_file(con, old, place):
    place.mkdir()
    shutil.copy(old / "0.parquet", place)
    write(con, old / "1.parquet", place / "0.parquet", "id", append=True)


def written_from_files(con, old, place):
    write(con, files(old), place, "id", row_group_size=2048, file_size=1)


def keys(metadata, rows):
    """Without lindel's own, and without Arrow's, which is compared as a schema."""
    found = {key: value for key, value in (metadata or {}).items() if key not in (b"lindel", b"ARROW:schema")}
    if b"pandas" in found:
        found[b"pandas"] = json.loads(found[b"pandas"])
        for index in found[b"pandas"]["index_columns"]:
            assert isinstance(index, str) or index.pop("stop") == rows
    return found


def description(path):
    file = pq.ParquetFile(path)
    rows = file.metadata.num_rows
    fields = file.schema_arrow.remove_metadata()
    return {
        # The first line has the object's address, and the others the names, repetitions, types and field ids.
        "Parquet's schema": str(file.schema).splitlines()[1:],
        "Arrow's schema": fields.to_string(truncate_metadata=False, element_size_limit=10_000).splitlines(),
        # Polars does not copy its footer keys into Arrow's schema, as PyArrow and lindel do.
        "Arrow's keys": keys(file.metadata.metadata, rows) | keys(file.schema_arrow.metadata, rows),
        "footer keys": keys(file.metadata.metadata, rows),
        "has Arrow's schema": b"ARROW:schema" in (file.metadata.metadata or {}),
    }


def filtered_leaves(path):
    metadata = pq.read_metadata(path)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    return {
        leaf for leaf in range(metadata.num_columns) if all(group.column(leaf).bloom_filter_offset for group in groups)
    }


def rows_by_id(folder):
    rows = []
    for table in (pq.ParquetFile(path).read() for path in files(folder)):
        rows += zip(table["id"].to_pylist(), *map(exact_values, table.columns), strict=True)
    return sorted(rows, key=lambda row: row[0])


@pytest.mark.parametrize(
    ("writer", "seed"),
    [
        (writer, seed)
        for writer, share in [(pyarrow_writer, 4), (polars_writer, 1), (pandas_writer, 1)]
        for seed in range(share * SEEDS)
    ],
)
def test_a_rewrite_keeps_all_but_the_order(con, tmp_path, writer, seed):
    rng = random.Random(f"{writer.__name__} {seed}")
    table, old = draw_table(rng, is_rich=writer is pyarrow_writer), tmp_path / "old"
    write_part, half = writer(rng, table), len(table) // 2
    old.mkdir()
    write_part(table.slice(0, half), old / "0.parquet")
    write_part(table.slice(half), old / "1.parquet")
    expected, expected_rows = description(old / "0.parquet"), rows_by_id(old)
    filtered = filtered_leaves(old / "0.parquet") & filtered_leaves(old / "1.parquet")
    for setting in rng.sample(SETTINGS, 2):
        con.execute(f"SET {setting}")

    for rewrite in (optimized, overwritten, appended_to_one_file, written_from_files):
        place = tmp_path / rewrite.__name__
        rewrite(con, old, place)
        for path in files(place):
            assert b"lindel" in pq.read_metadata(path).metadata, path
            assert description(path) == expected, path
            assert filtered_leaves(path) >= filtered, path
            if writer is polars_writer:
                assert polars.read_parquet(path).schema == polars.read_parquet_schema(old / "0.parquet"), path
        assert rows_by_id(place) == expected_rows, place
