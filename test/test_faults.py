"""Whatever a function is given, it answers or raises an ordinary error, and the database stays usable."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import duckdb
import pytest

from calls import CALLS
from conftest import BUILD
from tools.extension import connect

# These answer only within the statements of a pragma. Each has so many arguments.
JOB_CALLS = {"__lindel_question": 1, "__lindel_answer": 2, "__lindel_take": 3, "__lindel_run": 1, "__lindel_commit": 2}

every_call = pytest.mark.parametrize(("name", "arguments"), CALLS, ids=[name for name, _ in CALLS])


@pytest.fixture(scope="module")
def con(tmp_path_factory):
    """Short of memory, with each type's least value, greatest value and NULL as columns and as variables."""
    with pytest.MonkeyPatch.context() as patch, connect(BUILD, memory_limit="200MB", threads=1) as con:
        patch.chdir(tmp_path_factory.mktemp("faults"))
        con.execute("CREATE TABLE all_types AS FROM test_all_types()")
        for column in con.table("all_types").columns:
            for row in range(3):
                con.execute(f'SET VARIABLE "{column}{row}" = (SELECT "{column}" FROM all_types WHERE rowid = {row})')
        con.execute("CREATE TABLE points AS SELECT i % 100 AS x, i // 100 AS y FROM range(5000) t(i)")
        con.execute("COPY points TO 'points.parquet' (ROW_GROUP_SIZE 2048)")
        yield con


def kinds(con, name):
    found = con.execute("SELECT DISTINCT function_type FROM duckdb_functions() WHERE function_name = ?", [name])
    return {kind.removesuffix("_macro") for (kind,) in found.fetchall()}


def is_volatile(con, name):
    query = "FROM duckdb_functions() WHERE function_name = ? AND stability = 'VOLATILE'"
    return bool(con.execute(query, [name]).fetchall())


def attempt(con, sql):
    """Whether the query answers. DuckDB turns the result into text, since Python cannot hold all of its values."""
    try:
        con.execute(f"SELECT max(length(result::VARCHAR)) FROM ({sql}) result").fetchall()
    except duckdb.Error as error:
        assert not isinstance(error, duckdb.InternalException | duckdb.FatalException), sql
        # DuckDB itself calls a path of the wrong type a parser error.
        assert not isinstance(error, duckdb.ParserException) or "ParquetMetadata" in str(error), sql
        assert "a bug in lindel" not in str(error), sql
        return False
    return True


def substitutions(arguments, value):
    """The value in each position, in all at once, and as the parts of points."""
    for position in range(len(arguments)):
        yield [*arguments[:position], value, *arguments[position + 1 :]]
    if len(arguments) > 1:
        yield [value] * len(arguments)
    if any(argument.startswith("[") for argument in arguments):
        for point in (f"array_value({value}, {value})", f"[{value}, {value}]", f"({value}, {value})"):
            yield [point if argument.startswith("[") else argument for argument in arguments]


def queries(name, arguments, kinds):
    call = f"{name}({', '.join(arguments)})"
    return [f"FROM {call}" if kind == "table" else f"SELECT {call}" for kind in sorted(kinds)]


def test_the_calls_cover_every_overload(con):
    registered = con.execute(
        "SELECT function_name, len(parameters), varargs IS NOT NULL FROM duckdb_functions() "
        # A pragma changes files, so it has tests of its own.
        "WHERE 'lindel' IN categories AND function_type <> 'pragma'"
    ).fetchall()
    for name, count, has_more in (function for function in registered if function[0] not in JOB_CALLS):
        counts = [len(arguments) for called, arguments in CALLS if called == name]
        assert any(given == count or (has_more and given > count) for given in counts), (name, count)


@pytest.mark.parametrize(("name", "count"), JOB_CALLS.items())
def test_the_steps_of_a_job_refuse_any_other_call(con, name, count):
    forms = kinds(con, name)
    for column, row in itertools.product(con.table("all_types").columns, range(3)):
        [query] = queries(name, [f"getvariable('{column}{row}')"] * count, forms)
        assert not attempt(con, query)


@every_call
def test_every_type_and_extreme_in_every_position(con, name, arguments):
    forms = kinds(con, name)
    assert all(attempt(con, query) for query in queries(name, arguments, forms))
    for column in con.table("all_types").columns:
        for changed in substitutions(arguments, f'"{column}"'):
            for query in queries(name, changed, forms - {"table"}):
                attempt(con, f"{query} FROM all_types")
        # One bad row ends a query, so each value also comes alone, as a constant.
        for value in (f"getvariable('{column}{row}')" for row in range(3)):
            for changed in substitutions(arguments, value):
                attempt(con, queries(name, changed, forms)[-1])
    for changed in substitutions(arguments, "NULL"):
        for query in queries(name, changed, forms):
            attempt(con, query)


@every_call
def test_views_parameters_windows_and_empty_input_agree_with_a_plain_call(con, name, arguments):
    forms = kinds(con, name)
    parameters = [f"${number}" for number in range(1, len(arguments) + 1)]
    for query, prepared in zip(queries(name, arguments, forms), queries(name, parameters, forms), strict=True):
        expected = con.execute(query).fetchall()
        assert expected
        con.execute(f"CREATE OR REPLACE VIEW called AS {query}; PREPARE prepared AS {prepared}")
        for other in ("FROM called", *[f"EXECUTE prepared({', '.join(arguments)})"] * 2):
            assert con.execute(other).fetchall() == expected, other
        if query.startswith("SELECT"):
            call = query.removeprefix("SELECT ")
            is_aggregate = "aggregate" in forms
            # TRY takes no volatile function.
            tried = call if is_volatile(con, name) else f"TRY({call})"
            window = f"{call} OVER (ORDER BY x ROWS CURRENT ROW)" if is_aggregate else f"first({tried}) OVER ()"
            # A window merges states, and this step refuses to: it has to see its rows in order.
            if name != "__lindel_plan_sorted":
                # These read a file for each row.
                rows = "points LIMIT 100" if name in ("__lindel_score", "__lindel_plot") else "points"
                assert con.execute(f"SELECT DISTINCT {window} FROM (FROM {rows})").fetchall() == expected
            assert len(con.execute(f"{query} FROM points WHERE x + y < 0").fetchall()) == is_aggregate


def test_many_connections_at_once(con):
    statements = [query for name, arguments in CALLS for query in queries(name, arguments, kinds(con, name))]
    statements.append("SELECT sum(hilbert_decode(hilbert_encode(x, y), 'BIGINT[2]')[1]) FROM points")

    def answers(connection):
        return [connection.execute(statement).fetchall() for statement in statements]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(answers, [con.cursor() for _ in range(6)])) == [answers(con)] * 6


@pytest.mark.parametrize("order", ["hilbert_encode(x, y)"])
def test_a_sort_that_spills_gives_the_same_order(order, tmp_path):
    source = "SELECT hash(i) >> 20 AS x, hash(-i) >> 20 AS y FROM range(3000000) t(i)"
    checksums, spilled = [], []
    for limit in ("4GB", "60MB"):
        with connect(BUILD, memory_limit=limit, threads=1, temp_directory=str(tmp_path / limit)) as con:
            con.execute(f"COPY (FROM ({source}) ORDER BY {order}) TO '{tmp_path}/sorted.parquet'")
            spilled.append((tmp_path / limit).exists())
            checksums += con.execute(
                f"SELECT count(*), bit_xor(hash(x, y, file_row_number)) FROM '{tmp_path}/sorted.parquet'"
            ).fetchall()
    assert spilled == [False, True]
    assert checksums[0] == checksums[1] and checksums[0][0] == 3_000_000


@pytest.mark.parametrize(
    "name", ["a; DROP TABLE points; --", "x'); SELECT ('", 'say "hi"', "<svg onload=1>&", "{source}", "列 Ω"]
)
def test_names_stay_text(con, name):
    quoted = '"' + name.replace('"', '""') + '"'
    con.execute(f"CREATE TABLE {quoted} AS SELECT x AS {quoted}, y FROM points")
    path, columns = f"{name}.parquet", [name, "y"]
    con.execute("COPY (FROM lindel_cluster(?, ?, 2048)) TO ? (ROW_GROUP_SIZE 2048)", [name, columns, path])
    assert sorted(con.execute("FROM lindel_cluster(?, ?)", [path, columns]).fetchall()) == sorted(
        con.table("points").fetchall()
    )
    for report in ("lindel_score", "lindel_row_groups"):
        assert con.execute(f"SELECT column_name FROM {report}(?, ?) LIMIT 1", [path, columns]).fetchall() == [(name,)]
    assert con.execute("SELECT rows_read FROM lindel_overlap(?, ?)", [path, {name: [100, 200]}]).fetchall() == [(0,)]
    [(svg,)] = con.execute("FROM lindel_plot(?, ?, 'y')", [path, name]).fetchall()
    assert name in ElementTree.fromstring(svg).itertext()
