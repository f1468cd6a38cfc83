"""The memory that `lindel_optimize` takes to merge 30M rows under a low `memory_limit`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from bench.support import large_tables
from bench.support.processes import isolated
from bench.support.tables import table
from tools.extension import connect

MEMORY_LIMIT_MB = 500


def memory(scratch: Path) -> list[list[object]]:
    """Ten files that another program wrote are merged in one run, beside a plain sorted COPY of them."""
    folder, source = scratch / "orders", large_tables.parquet_file("orders_30m")
    with connect() as con:
        con.execute(f"COPY (FROM '{source}') TO '{folder}' (FORMAT parquet, ROW_GROUPS_PER_FILE 25)")
    rows = f"FROM '{folder}/*.parquet' ORDER BY amount, weight"
    statements = {
        "`COPY` with `ORDER BY`": f"COPY ({rows}) TO '{scratch}/sorted.parquet'",
        "`lindel_optimize`": f"PRAGMA lindel_optimize('{folder}', columns = ['amount', 'weight'])",
    }
    settings = {"memory_limit": f"{MEMORY_LIMIT_MB}MB", "temp_directory": str(scratch / "spilled")}
    return [[label, *isolated([statement], **settings)[:2]] for label, statement in statements.items()]


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        table("upkeep-memory", ["Statement", "Seconds", "Peak MB"], memory(Path(name)))
