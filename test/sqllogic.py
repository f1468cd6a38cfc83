"""A strict runner for the part of DuckDB's sqllogictest format that test/sql uses."""

import re
from dataclasses import dataclass, replace

import duckdb


@dataclass
class Record:
    line: int
    words: list
    sql: str
    expected: str | None

    def substitute(self, name, value):
        def fill(text):
            return text and text.replace("${" + name + "}", value)

        is_filled_in_error = self.words[:2] == ["statement", "error"] and fill(self.expected) != self.expected
        assert not is_filled_in_error, f"line {self.line}: DuckDB's runner fills in no loop variable in an error text"
        return replace(
            self, words=[fill(word) for word in self.words], sql=fill(self.sql), expected=fill(self.expected)
        )


def parse(text):
    for block in re.finditer(r"(?:^.+\n?)+", text, re.MULTILINE):
        lines = block.group().rstrip("\n").split("\n")
        while lines and lines[0].startswith("#"):
            lines.pop(0)
        if lines:
            sql, separator, expected = "\n".join([*lines[1:], ""]).partition("----\n")
            line = text.count("\n", 0, block.start()) + 1
            yield Record(line, lines[0].split(), sql, expected.removesuffix("\n") if separator else None)


def expand(records, in_loop=False):
    """Writes out foreach and loop."""
    for record in records:
        match record.words:
            case ["endloop"] if in_loop:
                return
            case ["foreach" | "loop" as kind, name, *values]:
                body = list(expand(records, in_loop=True))
                for value in values if kind == "foreach" else range(*map(int, values)):
                    yield from (inner.substitute(name, str(value)) for inner in body)
            case _:
                yield record
    assert not in_loop, "a loop has no endloop"


def text_rows(con, sql):
    """The last statement's rows, with each value as DuckDB prints it."""
    result = con.sql(sql)
    columns = ", ".join(f"#{number}::VARCHAR" for number in range(1, len(result.columns) + 1))
    return [
        ["NULL" if value is None else value or "(empty)" for value in row] for row in result.select(columns).fetchall()
    ]


def expect_error(con, sql, expected):
    try:
        con.execute(sql).fetchall()
    except duckdb.Error as error:
        assert not isinstance(error, duckdb.InternalException | duckdb.FatalException), error
        pattern = expected.removeprefix("<REGEX>:")
        is_match = expected in str(error) if pattern == expected else re.fullmatch(pattern, str(error), re.DOTALL)
        assert is_match, f"expected the error {expected!r}, but got: {error}"
    else:
        raise AssertionError(f"expected the error {expected!r}")


def check_query(con, record, types, sort=None):
    rows = text_rows(con, record.sql)
    assert all(len(row) == len(types) for row in rows), f"expected {len(types)} columns: {rows[0]}"
    found = "\n".join("\t".join(row) for row in (sorted(rows) if sort else rows))
    assert found == record.expected, f"expected:\n{record.expected}\nbut got:\n{found}"


def run(text, connect, directory):
    """`connect` opens a database with the extension loaded."""
    database, checks = ":memory:", 0
    con = connect(database)
    for record in expand(parse(text.replace("__TEST_DIR__", str(directory)))):
        try:
            match record.words:
                case ["require", extension]:
                    loaded = con.execute("SELECT extension_name FROM duckdb_extensions() WHERE loaded").fetchall()
                    assert (extension,) in loaded, f"{extension} is not loaded"
                case ["load", _] | ["restart"]:
                    con.close()
                    database = record.words[-1] if record.words[0] == "load" else database
                    con = connect(database)
                case ["statement", "ok"] if record.expected is None:
                    con.execute(record.sql).fetchall()
                case ["statement", "error"] if record.expected:
                    expect_error(con, record.sql, record.expected)
                    checks += 1
                case ["query", _] | ["query", _, "rowsort"] if record.expected is not None:
                    check_query(con, record, *record.words[1:])
                    checks += 1
                case _:
                    raise AssertionError("unknown directive, or no expected result")
        except (AssertionError, duckdb.Error) as error:
            raise AssertionError(f"line {record.line}: {' '.join(record.words)}\n{record.sql}{error}") from None
    con.close()
    assert checks, "the file checks nothing"
