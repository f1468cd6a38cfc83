"""Models of format 1, fitted by release 0.1.0, give the keys and tiles that they gave then. Never write them again."""

import hashlib
import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "data" / "format-1"
# No hash() here: its values may change with DuckDB. Each model was fitted on the even rows below 24,000.
ROWS = """
CREATE TABLE t AS SELECT i,
    i * 7919 % 30011 AS even,
    1e6 / (i * 104729 % 30013 + 1) AS high_tail,
    -(1e9 // (i * 15485863 % 30029 + 1))::BIGINT AS low_tail,
    CASE WHEN i % 7 < 2 THEN NULL WHEN i % 101 = 3 THEN 'nan' ELSE 1e6 / (i * 611953 % 30047 + 1) END::DOUBLE AS gaps,
    if(i % 31 = 0, NULL, 'https://example.com/shop/' || (i * i % 977) % (i % 40 + 1)) AS shop,
    md5(i::VARCHAR) AS token,
    md5((i % 500)::VARCHAR)::UUID AS id,
    ['b', 'c', 'a'][i * i % 7 % 3 + 1]::ENUM('c', 'a', 'b') AS choice,
    i % 100 = 4 AS flag,
    if(i % 97 = 0, 'POINT EMPTY', format('POINT ({} {})', i * 7919 % 360 - 180, i * i % 1801 // 10))::GEOMETRY AS geom
FROM range(30000) r(i)
"""
# For each model, its columns and the digests of its keys and of its tiles by their number.
FROZEN = json.loads((FOLDER / "digests.json").read_text())


def digest(con, expression, model):
    values = [value for (value,) in con.execute(f"SELECT {expression} FROM t ORDER BY i", [model]).fetchall()]
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


@pytest.mark.parametrize("name", FROZEN)
def test_keys_and_tiles_stay(con, name):
    con.execute(ROWS)
    model, frozen = (FOLDER / f"{name}.model").read_bytes(), FROZEN[name]
    assert model[6:8] == b"\1\0"
    assert digest(con, f"lindel_key(?, {frozen['columns']})", model) == frozen["keys"]
    tiles = {count: digest(con, f"lindel_tile(?, {count}, {frozen['columns']})", model) for count in frozen["tiles"]}
    assert tiles == frozen["tiles"]
