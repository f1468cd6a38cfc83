"""Models are a stored format: keys and tiles follow the documented rules, and an old model keeps its own."""

import hashlib
from pathlib import Path

import duckdb
import pytest

import model_reference
from model_reference import float_to_word

# Fitted by release 0.1.0 on the even rows of ROWS from 1000 to 5000. Never write it again.
FROZEN = (Path(__file__).parent / "data" / "format-1" / "four-kinds.model").read_bytes()
ROWS = """
CREATE TABLE t AS SELECT i,
    TIMESTAMP '2024-01-01' + to_seconds(i * i) AS placed,
    CASE i % 53 WHEN 0 THEN NULL WHEN 1 THEN 'nan' ELSE 1e6 / (i * 7919 % 6007 + 1) - 300 END::DOUBLE AS amount,
    'https://example.com/shop/' || (i * i % 977) % (i % 40 + 1) AS shop,
    (i * 104729 % 6007 - 3000)::HUGEINT * 12345678901234567890123 AS wide
FROM range(6000) r(i)
"""
COLUMNS = "placed, amount, shop, wide"
WORDS = "epoch_us(placed), amount, encode(shop), wide"
# A value of each type, the name that models give the type, and the value's word.
TYPES = [
    *((f"-5::{of}", "BIGINT", 2**63 - 5) for of in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")),
    *((f"200::{of}", "BIGINT", 2**63 + 200) for of in ("UTINYINT", "USMALLINT", "UINTEGER")),
    ("5::UBIGINT", "UBIGINT", 5),
    ("-5::HUGEINT", "HUGEINT", 2**127 - 5),
    ("5::UHUGEINT", "UHUGEINT", 5),
    *((f"-1.5::{of}", "DOUBLE", float_to_word(-1.5)) for of in ("FLOAT", "DOUBLE")),
    *((f"-1.5::DECIMAL({digits},2)", "DECIMAL(18,2)", 2**63 - 150) for digits in (4, 9, 18)),
    ("-1.5::DECIMAL(19,3)", "DECIMAL(38,3)", 2**127 - 1500),
    ("true", "BOOLEAN", 2**63 + 1),
    ("'b'::ENUM('a', 'b')", "ENUM#{:016x}".format(model_reference.enum_hash(["a", "b"])), 2**63 + 1),
    ("DATE '1970-01-03'", "DATE", 2**63 + 2),
    ("TIME '00:00:02'", "TIME", 2**63 + 2 * 10**6),
    ("TIME_NS '00:00:02'", "TIME_NS", 2**63 + 2 * 10**9),
    *(
        (f"'1970-01-01 00:00:02+00'::{of}", of, 2**63 + 2 * 10**digits)
        for of, digits in [
            ("TIMESTAMP_S", 0),
            ("TIMESTAMP_MS", 3),
            ("TIMESTAMP", 6),
            ("TIMESTAMP_NS", 9),
            ("TIMESTAMPTZ", 6),
            ("TIMESTAMPTZ_NS", 9),
        ]
    ),
    ("UUID 'f0000000-0000-0000-0000-000000000001'", "UUID", 0xF << 124 | 1),
    ("'é'", "VARCHAR", "é".encode()),
    ("'\\xFE'::BLOB", "BLOB", b"\xfe"),
    ("'POINT (2 2)'::GEOMETRY", "GEOMETRY", float_to_word(2.0)),
]


def column(con, expression, model):
    return [value for (value,) in con.execute(f"SELECT {expression} FROM t ORDER BY i", [model]).fetchall()]


def words(con):
    return [
        [placed + 2**63, None if amount is None else float_to_word(amount), shop, wide + 2**127]
        for placed, amount, shop, wide in con.execute(f"SELECT {WORDS} FROM t ORDER BY i").fetchall()
    ]


def digest(values):
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


@pytest.mark.parametrize("picked", [[0], [1], [2], [3], [1, 2], [3, 0, 1], [0, 1, 2, 3, 3, 2, 1]], ids=str)
def test_keys_and_tiles_follow_the_documented_rules(con, picked):
    con.execute(ROWS)
    columns = ", ".join(COLUMNS.split(", ")[index] for index in picked)
    [(model,)] = con.execute(f"SELECT lindel_fit({columns}) FROM t WHERE i % 3 = 0 AND i < 5000").fetchall()
    rows = [[row[index] for index in picked] for row in words(con)]
    assert column(con, f"lindel_key(?, {columns})", model) == model_reference.keys(model, rows)
    for count in (1, 7, 100, 1024):
        tiles = column(con, f"lindel_tile(?, {count}, {columns})", model)
        assert tiles[::7] == model_reference.tiles(model, count, rows[::7])


def test_each_type_has_its_documented_name_and_word(con):
    for value, name, word in TYPES:
        [(model,)] = con.execute(f"SELECT lindel_fit({value})").fetchall()
        for axis in model_reference.read(model)[0]:
            # The one fitted value stands in the middle of its axis.
            assert (axis.name, axis.knots[sum(position < 2**31 * 0.95 for position in axis.positions)]) == (name, word)


def test_a_model_of_four_numbers_is_small(con):
    numbers = "hash(i), exp(hash(i, 1) % 100000 / 1e3), i::HUGEINT ** 2, hash(i, 2)::HUGEINT << 30"
    assert con.execute(f"SELECT octet_length(lindel_fit({numbers})) FROM range(300000) r(i)").fetchone()[0] <= 32_000


def test_each_row_may_have_a_model_of_its_own(con):
    con.execute("CREATE TABLE t AS SELECT i, i % 300 AS customer, hash(i) >> 50 AS x FROM range(9000) r(i)")
    con.execute("CREATE TABLE models AS SELECT customer, lindel_fit(x, i) AS model FROM t GROUP BY customer")
    results = "list([x::UBIGINT, i::UBIGINT + (1::UBIGINT << 63)]), list(lindel_tile(model, 4, x, i))"
    for model, rows, tiles in con.execute(f"SELECT model, {results} FROM t NATURAL JOIN models GROUP BY 1").fetchall():
        assert tiles == model_reference.tiles(model, 4, rows)


def test_a_prepared_fit_gives_the_same_model_after_a_failure(con):
    value = "if(i = $1, error('stop'), i * 7919 % 100003)"
    con.execute(f"PREPARE fit AS SELECT lindel_fit({value}, 1) FROM range(200000) r(i)")
    first = con.execute("EXECUTE fit(-1)").fetchall()
    with pytest.raises(duckdb.Error, match="stop"):
        con.execute("EXECUTE fit(150000)").fetchall()
    assert con.execute("EXECUTE fit(-1)").fetchall() == first


def test_the_frozen_model_keeps_its_keys_and_tiles(con):
    con.execute(ROWS)
    keys = column(con, f"lindel_key(?, {COLUMNS})", FROZEN)
    assert keys == model_reference.keys(FROZEN, words(con))
    assert digest(keys) == "abded8d41f8ac5ad"
    tiles = {count: digest(column(con, f"lindel_tile(?, {count}, {COLUMNS})", FROZEN)) for count in (2, 7, 60, 1024)}
    assert tiles == {2: "a146047fbc3e2600", 7: "5b1f6d40df22be15", 60: "2f56efef52427073", 1024: "d3e9e8ce9b09124a"}
