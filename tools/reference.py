"""Writes docs/functions.md from what the functions register."""

import itertools

import duckdb

from tools.extension import connect
from tools.versions import ROOT

PAGE = ROOT / "docs" / "functions.md"
INTRODUCTION = """# Functions

`make reference` writes this page from `duckdb_functions()`. Every `hilbert_*` function has a `morton_*` twin that takes
the same arguments. Optional arguments go by position or by name. Functions whose names start with `__` are internal.

The reports' examples read this file:

```sql
COPY cities TO 'cities.parquet' (ROW_GROUP_SIZE 2048);
```
"""
KINDS = {
    "pragma": "Pragma",
    "scalar": "Scalar",
    "aggregate": "Aggregate",
    "table": "Table function",
    "table_macro": "Table function",
}


def overloads(con: duckdb.DuckDBPyConnection) -> list[tuple[str, list[str], bool, list[str], str, str]]:
    """Name, parameters, whether more may follow, kinds, description and example of every public function."""
    return con.execute(
        "SELECT function_name, parameters, varargs IS NOT NULL, list(function_type ORDER BY function_type), "
        "description, examples[1] FROM duckdb_functions() "
        "WHERE regexp_matches(function_name, '^(hilbert|morton|lindel|hexcell|hexxla)_') "
        "GROUP BY function_name, parameters, varargs, description, examples "
        "ORDER BY function_name LIKE 'hex%', function_name, len(parameters), parameters"
    ).fetchall()


def statement(kinds: list[str], example: str) -> str:
    if example.split()[0] in ("SELECT", "FROM", "COPY", "PRAGMA"):
        return example
    return f"FROM {example}" if any(kind.startswith("table") for kind in kinds) else f"SELECT {example}"


def render(con: duckdb.DuckDBPyConnection) -> str:
    parts = [INTRODUCTION]
    shown = [overload for overload in overloads(con) if not overload[0].startswith("morton_")]
    for name, forms in itertools.groupby(shown, key=lambda overload: overload[0]):
        parts.append(f"## {name}\n")
        if name.startswith("hilbert_"):
            parts.append(f"Twin: `{name.replace('hilbert', 'morton')}`.\n")
        for _, parameters, has_more, kinds, description, example in forms:
            call = f"{name}({', '.join(parameters + ['...'] * has_more)})"
            kind = " and ".join(KINDS[kind] for kind in kinds).capitalize()
            parts.append(f"`{call}`. {kind}.\n\n{description}\n\n```sql\n{statement(kinds, example)};\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(render(connect("debug")))
