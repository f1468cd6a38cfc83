"""What lindel understands of a filter, against the row groups that DuckDB really scans for it."""

import pytest

from conftest import BUILD
from tools.extension import connect
from tools.scans import row_groups_read

GROUPS = 16
# Every column but `wave` rises with n.
SALES = f"""
    SELECT n, n % 8192 // 2048 AS wave, (n / 100)::DECIMAL(9, 2) AS price, n / 8 AS weight, n >= 6000 AS paid,
        DATE '2020-01-01' + (n // 16)::INTEGER AS day, TIMESTAMP '2020-01-01' + to_minutes(n) AS sold,
        sold::TIMESTAMPTZ AS zoned,
        'k' || lpad((n // 100)::VARCHAR, 3, '0') AS "Wörd x", if(n BETWEEN 5000 AND 9000, NULL, n) AS holes,
        {{deep: {{field: n}}}} AS nested, ('POINT (' || n // 100 || ' ' || wave || ')')::GEOMETRY AS geom
    FROM range({GROUPS * 2048}) t(n)"""

SKIPPING = [
    "n < 2048",
    "2048 >= N",
    "n > 2047.5 AND n <= 2 * 2048 - 1",
    "n BETWEEN 5000 AND 9000 AND wave = 3",
    "n NOT BETWEEN 2048 AND 20479",
    "NOT (n < 4096 OR n > 6143)",
    "n IN (7, 30000)",
    "n < 100 OR n > 32000",
    "wave <> 2",
    "n < 5000 AND n % 2 = 0",
    "price = 20.48",
    "price < 0.06 - 0.01 + 20.43",
    "weight >= 2.56e2 AND weight < 512",
    "NOT paid",
    "paid IS TRUE",
    "holes IS NULL",
    "holes IS NOT NULL",
    "holes IS NULL OR holes > 30000",
    "holes IS NOT DISTINCT FROM 100",
    "day >= DATE '2024-03-01' - INTERVAL 1 MONTH",
    "day < '2020-01-01'::DATE + 128",
    "sold >= strptime('20/01/2020', '%d/%m/%Y')",
    "sold < TIMESTAMPTZ '2020-01-03 12:00'",
    "n < 5000 AND day < now() - INTERVAL 1 DAY",
    "zoned < to_timestamp(1578000000)",
    "year(day) = 2021",
    "extract(year FROM day) >= 2024",
    "date_part('year', sold) < 2020 OR sold > '2020-01-22'",
    "year(day) BETWEEN 2020 AND 2021",
    "year(day) = 2020 OR year(day) = 2024",
    "date_trunc('week', day) NOT BETWEEN '2020-06-01' AND '2025-01-01'",
    "date_trunc('month', day) = '2022-06-01'",
    "date_trunc('day', sold) <= '2020-01-02'",
    "sold::DATE = '2020-01-10'",
    "sold >= DATE '2020-01-20'",
    """"wörd X" = 'k020'""",
    """"Wörd x" LIKE 'k02%'""",
    """"Wörd x" LIKE 'k1_5'""",
    """starts_with("Wörd x", 'k3')""",
    "nested.deep.field < 3000",
    "nested['deep'].field BETWEEN 9000 AND 9001",
    "geom && 'LINESTRING (10 0, 100 1)'::GEOMETRY",
]
# For these DuckDB also reads the groups within about a day of the range.
NEARLY = ["sold::DATE BETWEEN '2020-01-10' AND '2020-01-12'", "date(sold) > '2020-01-20'", "zoned::DATE = '2020-01-10'"]
NOT_SKIPPING = [
    "year(day) IN (2020, 2024)",
    "n % 2048 = 1",
    "n < wave",
    "n < 100 OR wave + n % 3 = 2",
    """"Wörd x" LIKE '%20'""",
]
STATEMENTS = [
    "SELECT sum(s.price) FROM sales s JOIN shops ON s.wave = shops.id WHERE s.n < 5000 AND shops.n < 1000",
    "WITH recent AS (SELECT day AS n, price FROM sales) SELECT sum(price) FROM recent WHERE n >= '2025-01-01'",
    "SELECT wave, sum(price) FROM (FROM sales WHERE n > 3000) WHERE n < 9000 GROUP BY ALL HAVING sum(price) > 1",
    "FROM shops WHERE id IN (SELECT wave FROM main.sales WHERE year(day) = 2022)",
]


@pytest.fixture(scope="module")
def con(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, connect(BUILD) as con:
        con.execute("SET TimeZone = 'Asia/Tokyo'")
        patch.chdir(tmp_path_factory.mktemp("filters"))
        options = "ROW_GROUP_SIZE 2048, GEOPARQUET_VERSION 'V2', WRITE_BLOOM_FILTER false"
        con.execute(f"COPY ({SALES}) TO 'sales.parquet' ({options}); CREATE VIEW sales AS FROM 'sales.parquet'")
        con.execute("CREATE VIEW shops AS SELECT i AS id, i AS n FROM range(4) t(i)")
        yield con


def understood(con, text):
    return con.execute("SELECT row_groups_read, terms FROM lindel_overlap('sales.parquet', ?)", [text]).fetchone()


@pytest.mark.parametrize("condition", SKIPPING)
def test_a_term_skips_what_it_does_in_duckdb(con, condition):
    read, _ = understood(con, condition)
    assert read == row_groups_read(con, f"FROM 'sales.parquet' WHERE {condition}")[0] < GROUPS


@pytest.mark.parametrize("condition", NEARLY)
def test_a_cast_to_date_skips_nearly_as_in_duckdb(con, condition):
    read, _ = understood(con, condition)
    assert read <= row_groups_read(con, f"FROM 'sales.parquet' WHERE {condition}")[0] <= read + 2 < GROUPS


@pytest.mark.parametrize("condition", NOT_SKIPPING)
def test_a_term_that_duckdb_cannot_skip_by_is_passed_over(con, condition):
    assert understood(con, condition) == (row_groups_read(con, f"FROM 'sales.parquet' WHERE {condition}")[0], None)


@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_statement_skips_what_it_does_in_duckdb(con, statement):
    read, _ = understood(con, statement)
    assert read == row_groups_read(con, statement)[0] < GROUPS


@pytest.mark.parametrize("condition", [condition for condition in SKIPPING + NEARLY if "geom" not in condition])
def test_the_terms_admit_every_row_that_the_filter_does(con, condition):
    _, terms = understood(con, condition)
    assert con.execute(f"SELECT count(*) FROM sales WHERE ({condition}) AND ({terms}) IS NOT TRUE").fetchone() == (0,)
