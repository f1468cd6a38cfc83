"""How lindel's Parquet writer lays rows out and encodes them.

PyArrow reads the files. It does not show the page index, so DuckDB reads that.
"""

import os
import threading
from pathlib import Path

import duckdb
import fastparquet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import every_type
from conftest import BUILD
from tools.extension import connect

PAGE_ROWS = 2048
BY = "columns = ['a', 'b']"
ROWS = """
SELECT i, (hash(i) % 100000)::INTEGER AS a, hash(-i) % 1000 / 8 AS b, (i % 3)::INTEGER AS p,
    'label ' || hash(i, 1) % 50 * 2 AS label, md5(i::VARCHAR) AS digest,
    TIMESTAMP '2020-01-01' + to_seconds(i) AS moment
FROM range({}) r(i)
"""

pytestmark = pytest.mark.usefixtures("in_scratch_directory")


def write(con, arguments=BY, target="out.parquet", rows=20_000):
    """Writes `t`, which has the columns of `ROWS` unless the test has made it."""
    con.execute(f"CREATE TABLE IF NOT EXISTS t AS {ROWS.format(rows)}")
    return con.execute(f"PRAGMA lindel_write('t', '{target}', {arguments})").fetchall()[0]


def write_with(con, options, target="out.parquet"):
    """Also checks that the options changed no value."""
    write(con, f"{BY}, options = {{{options}}}", target)
    expected = con.table("t").to_arrow_table()
    assert pq.read_table(target).sort_by("i").cast(expected.schema).equals(expected)
    return chunks(target)


def row_groups(path):
    metadata = pq.read_metadata(path)
    return [metadata.row_group(group) for group in range(metadata.num_row_groups)]


def chunks(path, group=0):
    found = row_groups(path)[group]
    return {chunk.path_in_schema: chunk for chunk in map(found.column, range(found.num_columns))}


def pages(path, columns):
    query = f"SELECT {columns} FROM parquet_page_index(?) ORDER BY row_group_id, column_id, page_id"
    return duckdb.connect().execute(query, [str(path)]).fetchall()


def page_starts(path):
    """By row group and column."""
    starts = {}
    for group, column, first in pages(path, "row_group_id, column_id, first_row_index"):
        starts.setdefault((group, column), []).append(first)
    return starts


def assert_pages_line_up(path):
    assert page_starts(path) == {
        (number, column): list(range(0, group.num_rows, PAGE_ROWS))
        for number, group in enumerate(row_groups(path))
        for column in range(group.num_columns)
    }


@pytest.fixture(scope="module")
def all_types(tmp_path_factory):
    folder = tmp_path_factory.mktemp("all_types")
    pq.write_table(every_type.table(), folder / "source.parquet")
    with connect(BUILD) as con:
        arguments = f"columns = ['id', 'noise'], row_group_size = {every_type.GROUP_ROWS}"
        con.execute(f"PRAGMA lindel_write('{folder}/source.parquet', '{folder}/out.parquet', {arguments})")
    return folder / "out.parquet"


def test_pages_end_at_the_same_rows_in_every_column(all_types):
    assert len(row_groups(all_types)) > 1
    assert_pages_line_up(all_types)


def test_long_values_do_not_end_a_page_early(con):
    con.execute(
        f"CREATE TABLE t AS SELECT *, repeat(digest, 40) AS long, range(i % 300) AS many FROM ({ROWS.format(5000)})"
    )
    write(con)
    assert_pages_line_up("out.parquet")


def test_the_statistics_of_row_groups_are_true(all_types):
    file, exact = pq.ParquetFile(all_types), 0
    for group in range(file.num_row_groups):
        rows = file.read_row_group(group)
        for name, chunk in chunks(all_types, group).items():
            if name not in rows.column_names:
                continue
            values, statistics = rows[name].combine_chunks(), chunk.statistics
            assert statistics.null_count == values.null_count, name
            if pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py():
                assert not statistics.has_min_max, name
            elif values.null_count < len(values) and not name.startswith("float16"):
                values, stored = as_stored(values, statistics)
                least, greatest = (end.as_py() for end in pc.min_max(values).values())
                assert stored[0] <= least and greatest <= stored[1], name
                if not name.startswith("long_string") and name not in ("string_random", "string_few"):
                    assert stored == (least, greatest), name
                    exact += 1
    assert exact > 200


def as_stored(values, statistics):
    """Python's own times end at microseconds."""
    if pa.types.is_temporal(values.type):
        return values.view(pa.type_for_alias(f"int{values.type.bit_width}")), (statistics.min_raw, statistics.max_raw)
    if isinstance(values, pa.ExtensionArray):
        return values.storage, (statistics.min_raw, statistics.max_raw)
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values, (
        statistics.min,
        statistics.max,
    )


def test_the_statistics_of_pages_are_true(all_types):
    parsers = {"int": int, "uint": int, "float64": float, "category": str, "string": str, "long_string": str}
    file, checked = pq.ParquetFile(all_types), set()
    groups = [file.read_row_group(group) for group in range(file.num_row_groups)]
    columns = "row_group_id, path_in_schema, first_row_index, num_rows, null_page, null_count, min_value, max_value"
    for group, name, first, count, is_null, nulls, low, high in pages(all_types, columns):
        kind = next((kind for kind in parsers if name.startswith(kind)), None)
        # A chunk with a NaN has no bounds.
        if kind is None or (kind == "float64" and not chunks(all_types, group)[name].statistics.has_min_max):
            continue
        values = groups[group][name][first : first + count].drop_null().to_pylist()
        assert (is_null, nulls) == (not values, count - len(values)), name
        if values:
            bounds = parsers[kind](low), parsers[kind](high)
            assert bounds[0] <= min(values) and max(values) <= bounds[1], name
            assert "string" in kind or bounds == (min(values), max(values)), name
            checked.add(kind)
    assert checked == set(parsers)


@pytest.mark.parametrize("zero", [0.0, -0.0])
@pytest.mark.parametrize("bits", [16, 32, 64])
def test_bounds_of_zero_hold_both_zeros(con, zero, bits):
    pq.write_table(pa.table({"i": range(100), "x": np.full(100, zero, f"float{bits}")}), "source.parquet")
    con.execute("PRAGMA lindel_write('source.parquet', 'out.parquet', columns = ['i'])")
    # PyArrow and DuckDB may mend the bounds as they read them.
    chunk = fastparquet.ParquetFile("out.parquet").row_groups[0].columns[1]
    ends = [np.array(end, f"float{bits}").tobytes() for end in (-0.0, 0.0)]
    assert [chunk.meta_data.statistics.min_value, chunk.meta_data.statistics.max_value] == ends
    # The index starts with the list of NULL pages. Each of the next two lists has a header, a length and a bound.
    index = Path("out.parquet").read_bytes()[chunk.column_index_offset :][: chunk.column_index_length]
    assert index[3:].startswith(b"".join(b"\x19\x18" + bytes([len(end)]) + end for end in ends))


def on_several_threads(con, source, arguments):
    """The files of the same write on each number of threads."""
    con.execute(f"CREATE TABLE t AS {ROWS.format(250_000)}; COPY t TO 't.parquet' (ROW_GROUP_SIZE 20000)")
    results = []
    for threads in (1, 4):
        con.execute(f"SET threads = {threads}")
        sizes = "row_group_size = 16384, file_size = '2MB'"
        con.execute(f"PRAGMA lindel_write('{source}', 'out{threads}', {arguments}, {sizes})")
        results.append(sorted(Path(f"out{threads}").rglob("*.parquet")))
    assert len(results[0]) > 1
    return results


@pytest.mark.parametrize("partitions", ["", ", partition_by = ['p']"])
def test_a_file_gives_the_same_bytes_on_any_number_of_threads(con, partitions):
    def without_footer(path):
        """A footer names its run."""
        return hash(path.read_bytes()[: -8 - pq.read_metadata(path).serialized_size])

    one, several = on_several_threads(con, "t.parquet", BY + partitions)
    assert list(map(without_footer, one)) == list(map(without_footer, several))


def cover(paths):
    """How often the boxes of the pages cover the whole range of `a` and `b`. Pages that miss the cuts overlap."""
    areas = []
    for path in paths:
        assert_pages_line_up(path)
        bounds = pages(path, "path_in_schema, try_cast(max_value AS DOUBLE) - try_cast(min_value AS DOUBLE)")
        areas += map(np.prod, zip(*([side for name, side in bounds if name == axis] for axis in "ab"), strict=True))
    return sum(areas) / (100_000 * 125)


def test_a_table_gives_units_of_the_same_sizes_on_any_number_of_threads(con):
    """Its rows arrive in any order, so the planner may choose other cuts."""
    results = on_several_threads(con, "t", BY)
    one, several = ([[group.num_rows for group in row_groups(path)] for path in paths] for paths in results)
    assert one == several
    assert [cover(paths) <= 1 for paths in results] == [True, True]


def bytes_written():
    return int(dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())["wchar"])


@pytest.mark.skipif(not os.path.exists("/proc/self/io"), reason="only Linux counts the bytes that a process writes")
def test_partitions_are_written_once(con):
    before = bytes_written()
    files, _, size = write(con, f"{BY}, partition_by = ['p'], row_group_size = 8192", "out", rows=100_000)
    assert size <= bytes_written() - before < 1.01 * size
    paths = [path for path in Path("out").rglob("*") if path.is_file()]
    assert files == len(paths) == 3
    for path in paths:
        assert len(row_groups(path)) > 1
        assert_pages_line_up(path)


@pytest.mark.parametrize("rare", [-1, 7, None])
def test_a_rare_value_gets_a_small_row_group(con, rare):
    con.execute("SET threads = 1")
    con.execute(
        f"CREATE TABLE t AS SELECT a, if(i % 1000 = 0, ?::INTEGER, 0) AS code FROM ({ROWS.format(400_000)})", [rare]
    )
    write(con, "columns = ['code', 'a']")
    file = pq.ParquetFile("out.parquet")
    codes = [file.read_row_group(group)["code"] for group in range(file.num_row_groups)]
    assert [len(group) for group in codes if rare in group.unique().to_pylist()] == [400]


def test_a_time_that_is_no_axis_is_not_scrambled(con):
    con.execute(f"CREATE TABLE t AS SELECT i, moment, a % 100 AS a, b FROM ({ROWS.format(100_000)})")
    write(con)
    moments = pq.read_table("out.parquet")["moment"].to_numpy()
    assert np.count_nonzero(moments[1:] < moments[:-1]) < len(page_starts("out.parquet")[0, 0])


def test_one_column_sorts_the_rows(con):
    write(con, "columns = ['a']")
    assert pq.read_table("out.parquet")["a"].to_pylist() == sorted(con.table("t").to_arrow_table()["a"].to_pylist())


def test_doubles_with_two_decimals_take_no_more_than_with_version_1(con):
    con.execute("CREATE TABLE t AS SELECT i, round(exp(hash(i) % 5000 / 1000), 2) AS price FROM range(120000) r(i)")
    write(con, "columns = ['i']")
    con.execute("COPY t TO 'copy.parquet' (COMPRESSION zstd, PARQUET_VERSION V1)")
    ours, copied = (chunks(path)["price"].total_compressed_size for path in ("out.parquet", "copy.parquet"))
    assert ours < 1.1 * copied


@pytest.mark.parametrize(
    ("name", "codec"),
    [(name, name.upper()) for name in ("uncompressed", "snappy", "gzip", "zstd", "brotli")]
    + [("lz4", "LZ4_RAW"), ("lz4_raw", "LZ4_RAW")],
)
def test_compression(con, name, codec):
    write_with(con, f"compression: '{name}'")
    assert con.execute("SELECT DISTINCT compression FROM parquet_metadata('out.parquet')").fetchall() == [(codec,)]


def test_compression_level(con):
    fast, small = (write_with(con, f"compression_level: {level}", f"{level}.parquet")["digest"] for level in (-50, 9))
    assert small.total_compressed_size < 0.8 * fast.total_compressed_size


def test_parquet_version(con):
    first, second = (write_with(con, f"parquet_version: '{version}'", f"{version}.parquet") for version in ("V1", "V2"))
    assert {encoding for chunk in first.values() for encoding in chunk.encodings} <= {"PLAIN", "RLE", "RLE_DICTIONARY"}
    assert "DELTA_BINARY_PACKED" in second["i"].encodings
    assert "DELTA_LENGTH_BYTE_ARRAY" in second["digest"].encodings


@pytest.mark.parametrize("wanted", [True, False])
def test_write_page_index(con, wanted):
    found = write_with(con, f"write_page_index: {wanted}").values()
    assert {(chunk.has_column_index, chunk.has_offset_index, chunk.is_stats_set) for chunk in found} == {
        (wanted, wanted, True)
    }


def test_data_page_size_limit(con):
    write_with(con, "data_page_size_limit: 4096, compression: 'uncompressed'", "small.parquet")
    assert max(size for (size,) in pages("small.parquet", "compressed_page_size")) < 2 * 4096
    write_with(con, "data_page_size_limit: 1000000", "large.parquet")
    assert list(page_starts("large.parquet").values()) == [[0]] * 7


@pytest.mark.parametrize(
    ("options", "has_dictionary"),
    [
        ("dictionary_size_limit: 50", True),
        ("dictionary_size_limit: 49", False),
        ("dictionary_size_limit: 0", False),
        ("string_dictionary_page_size_limit: 1000", True),
        ("string_dictionary_page_size_limit: 100", False),
    ],
)
def test_the_limits_of_a_dictionary(con, options, has_dictionary):
    assert write_with(con, options)["label"].has_dictionary_page == has_dictionary


def excluded(con, path, labels):
    probe = "SELECT bool_and(bloom_filter_excludes) FROM parquet_bloom_probe(?, 'label', ?)"
    return sum(con.execute(probe, [path, f"label {label}"]).fetchall()[0][0] for label in labels)


@pytest.mark.parametrize("wanted", [True, False])
def test_write_bloom_filter(con, wanted):
    write_with(con, f"write_bloom_filter: {wanted}")
    assert excluded(con, "out.parquet", range(0, 100, 2)) == 0
    assert (excluded(con, "out.parquet", range(1, 100, 2)) > 45) == wanted


def test_bloom_filter_false_positive_ratio(con):
    sizes = []
    for ratio in (0.3, 0.00001):
        write_with(con, f"bloom_filter_false_positive_ratio: {ratio}", f"{ratio}.parquet")
        size = "SELECT bloom_filter_length FROM parquet_metadata(?) WHERE path_in_schema = 'label'"
        sizes += con.execute(size, [f"{ratio}.parquet"]).fetchall()[0]
    assert 2 * sizes[0] < sizes[1]


def test_write_timestamp_as_int96(con):
    assert write_with(con, "write_timestamp_as_int96: true")["moment"].physical_type == "INT96"


@pytest.mark.parametrize(
    ("value", "zones"), [("true", ["UTC", "UTC"]), ("false", [None, None]), ("'auto'", [None, "UTC"])]
)
def test_timestamp_is_adjusted_to_utc(con, value, zones):
    con.execute(f"CREATE TABLE t AS SELECT *, to_timestamp(i) AS instant FROM ({ROWS.format(100)})")
    write_with(con, f"timestamp_is_adjusted_to_utc: {value}")
    schema = pq.read_schema("out.parquet")
    assert [schema.field(name).type.tz for name in ("moment", "instant")] == zones


def test_kv_metadata(con):
    write_with(con, r"kv_metadata: {owner: 'Zoë', raw: '\xFF\x00'::BLOB}")
    keys = pq.read_metadata("out.parquet").metadata
    assert (keys[b"owner"], keys[b"raw"]) == ("Zoë".encode(), b"\xff\x00")


@pytest.mark.parametrize(
    "ids", ["'auto'", "{i: 7, s: {__duckdb_field_id: 8, x: 9}, l: {__duckdb_field_id: 3, element: 4}}"]
)
def test_field_ids_are_those_of_copy(con, ids):
    con.execute(f"CREATE TABLE t AS SELECT i, a, b, {{x: a}} AS s, [b] AS l FROM ({ROWS.format(100)})")
    write_with(con, f"field_ids: {ids}")
    con.execute(f"COPY t TO 'copy.parquet' (FIELD_IDS {ids})")
    query = "SELECT name, field_id FROM parquet_schema(?) WHERE field_id IS NOT NULL"
    ours, copied = (con.execute(query, [path]).fetchall() for path in ("out.parquet", "copy.parquet"))
    assert len(ours) >= 5 and ours == copied


@pytest.mark.parametrize("is_shredded", [True, False])
def test_shredding(con, is_shredded):
    con.execute(f"CREATE TABLE t AS SELECT i, a, b, {{n: a, s: label}}::VARIANT AS v FROM ({ROWS.format(3000)})")
    write(con, BY + ", options = {shredding: {v: 'STRUCT(n INTEGER)'}}" * is_shredded)
    typed = [chunk.statistics for name, chunk in chunks("out.parquet").items() if name.endswith("typed_value")]
    bounds = con.execute("SELECT min(a), max(a) FROM t").fetchall()
    assert [(statistics.min, statistics.max) for statistics in typed] == bounds * is_shredded
    query = "SELECT v.n::INTEGER, v.s::VARCHAR FROM {} ORDER BY i"
    assert con.execute(query.format("'out.parquet'")).fetchall() == con.execute(query.format("t")).fetchall()


@pytest.mark.parametrize("partitions", ["", ", partition_by = ['p']"])
def test_a_write_that_spills_keeps_all_rows(partitions):
    rows, statement = 1_000_000, f"PRAGMA lindel_write('source.parquet', 'out', {BY}{partitions})"
    duckdb.connect().execute(f"COPY ({ROWS.format(rows)}) TO 'source.parquet' (ROW_GROUP_SIZE 30000)")
    with (
        connect(BUILD, memory_limit="60MB", threads=2, temp_directory="") as con,
        pytest.raises(duckdb.Error, match=r"(?i)memory"),
    ):
        con.execute(statement)
    assert os.listdir() == ["source.parquet"]
    with connect(BUILD, memory_limit="60MB", threads=2, temp_directory="spill") as con:
        con.execute(statement)
        assert con.execute("FROM duckdb_temporary_files() WHERE size > 0").fetchall() == []
    expected = pq.read_table("source.parquet")
    assert pq.read_table("out").sort_by("i").select(expected.column_names).cast(expected.schema).equals(expected)
    assert cover(Path("out").rglob("*.parquet")) <= (3 if partitions else 1)


@pytest.mark.parametrize("target", ["out.parquet", "out"])
def test_an_interrupt_amid_the_files_leaves_nothing_behind(con, target):
    """It comes once a new file has appeared. Four fifths of the rows are then still to be compressed."""
    con.execute("SET threads = 1; CREATE TABLE t AS SELECT hash(i) AS a, hash(-i) AS b FROM range(3000000) r(i)")
    ended = threading.Event()

    def interrupt():
        while not ended.wait(0.002):
            if any(
                os.path.getsize(Path(folder, name)) > 100_000 for folder, _, names in os.walk(".") for name in names
            ):
                con.interrupt()
                return

    watcher = threading.Thread(target=interrupt)
    watcher.start()
    try:
        with pytest.raises(duckdb.InterruptException):
            write(con, f"{BY}, options = {{compression: 'gzip'}}", target)
    finally:
        ended.set()
        watcher.join()
    assert os.listdir() == []
    assert con.execute("SELECT count(*) FROM t").fetchall() == [(3_000_000,)]
