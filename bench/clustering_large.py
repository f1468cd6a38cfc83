"""Every form of docs/clustering.md on 100M rows within 2 GB: the time, the peak memory, and that no row is lost."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.support.orders import orders
from bench.support.processes import isolated
from bench.support.tables import table
from tools.extension import connect

ROWS = int(sys.argv[1]) if sys.argv[1:] else 100_000_000
COLUMNS = "placed, amount, shop"
CLUSTER = f"lindel_cluster('orders', {COLUMNS.split(', ')})"
FIT = f"(SELECT lindel_fit({COLUMNS}) FROM orders)"
KEY = f"lindel_key(getvariable('model'), {COLUMNS})"
TILE = f"lindel_tile(getvariable('model'), 16, {COLUMNS})"
# {out} is an empty directory.
FORMS = {
    "COPY from `lindel_cluster`": f"COPY (FROM {CLUSTER}) TO '{{out}}/f.parquet'",
    "CREATE TABLE from `lindel_cluster`": f"ATTACH '{{out}}/f.db'; CREATE TABLE f.t AS FROM {CLUSTER}; DETACH f",
    "`lindel_key`, model in a variable": f"SET VARIABLE model = {FIT}; "
    f"COPY (FROM orders ORDER BY {KEY}) TO '{{out}}/f.parquet'",
    "`lindel_key`, model from a subquery": f"COPY (FROM orders ORDER BY lindel_key({FIT}, {COLUMNS})) "
    "TO '{out}/f.parquet'",
    "`lindel_tile` with PARTITION_BY": f"SET VARIABLE model = {FIT}; "
    f"COPY (SELECT *, {TILE} AS tile FROM orders ORDER BY tile, {KEY}) "
    f"TO '{{out}}' (FORMAT parquet, PARTITION_BY tile, ORDER_BY ({KEY}))",
}
CHECKSUM = f"SELECT count(*), sum(hash(id, {COLUMNS})) FROM"
# The groups that one shop's orders of a week and of about one amount lie in, around each of 100 rows.
GROUPS_READ = """
WITH groups AS (
    SELECT min(placed) AS p0, max(placed) AS p1, min(amount) AS a0, max(amount) AS a1, min(shop) AS s0, max(shop) AS s1
    FROM {source} GROUP BY {group})
SELECT count(*) / 100 FROM groups, (FROM orders LIMIT 100)
WHERE p0 <= placed + INTERVAL 7 DAYS AND placed <= p1 AND a0 <= amount * 1.05 AND amount <= a1
    AND shop BETWEEN s0 AND s1
"""


def run(directory: Path, view: str, title: str, form: str) -> list[object]:
    out = directory / "out"
    out.mkdir()
    seconds, megabytes, _ = isolated(
        [view, form.format(out=out)], memory_limit="2GB", temp_directory=str(directory / "spill")
    )
    with connect() as con:
        con.execute(view)
        source, group = f"'{out}/**/*.parquet'", "filename, file_row_number // 122880"
        if (out / "f.db").exists():
            con.execute(f"ATTACH '{out}/f.db'")
            source, group = "f.t", "rowid // 122880"
        [written], [given] = (con.execute(f"{CHECKSUM} {rows}").fetchall() for rows in (source, "orders"))
        assert written == given, f"{title} lost or changed rows"
        [(read,)] = con.execute(GROUPS_READ.format(source=source, group=group)).fetchall()
    shutil.rmtree(out)
    return [title, written[0], seconds, megabytes, read]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        connect().execute(f"COPY (SELECT id, {COLUMNS} FROM ({orders(ROWS)})) TO '{scratch}/orders.parquet'")
        view = f"CREATE VIEW orders AS FROM '{scratch}/orders.parquet'"
        table(
            "clustering-large",
            ["Form", "Rows written", "Seconds", "Peak MB", "Groups read"],
            (run(Path(scratch), view, *form) for form in FORMS.items()),
        )
