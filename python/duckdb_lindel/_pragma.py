"""Calls lindel's pragmas. They take no prepared parameters, so their arguments are written as literals."""

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import duckdb

PathName: TypeAlias = str | os.PathLike[str]
# A name, several, or each with its weight.
Columns: TypeAlias = str | Sequence[str] | Mapping[str, float]


def run(
    con: duckdb.DuckDBPyConnection, name: str, positional: Sequence[object], named: Mapping[str, object]
) -> tuple[Any, ...]:
    """The one row that the pragma returns. Named arguments that are None are left out."""
    arguments = [_literal(value) for value in positional]
    arguments += [f"{key} = {_literal(value)}" for key, value in named.items() if value is not None]
    [row] = con.execute(f"PRAGMA {name}({', '.join(arguments)})").fetchall()
    return row


def _literal(value: object) -> str:
    match value:
        case None:
            return "NULL"
        case bool() | Real():
            return str(value)
        case str() | os.PathLike():
            text = os.fspath(value)
            if "\0" in text:
                raise ValueError(f"{text!r} holds a NUL character, which SQL cannot spell")
            return "'" + text.replace("'", "''") + "'"
        case bytes():
            return f"from_hex('{value.hex()}')"
        case Mapping():
            fields = [f"{_literal(str(key))}: {_literal(field)}" for key, field in value.items()]
            return f"{{{', '.join(fields)}}}" if fields else "NULL"
        case Iterable():
            return f"[{', '.join(map(_literal, value))}]"
    raise TypeError(f"lindel takes text, paths, numbers, lists and dicts, but not {type(value).__name__}")
