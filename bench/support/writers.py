"""The ways to write a table that `lindel_write` is compared with. Each returns the files that it wrote."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

# The COPY that docs/writing.md recommends where lindel_write cannot be used.
OPTIONS = "COMPRESSION zstd, WRITE_PAGE_INDEX true, DATA_PAGE_SIZE_LIMIT 4096"

# Does the work that is timed.
Write = Callable[[], list[str]]


@dataclass
class Table:
    """A Parquet file to cluster by some columns, and a scratch folder for the result."""

    con: duckdb.DuckDBPyConnection
    source: Path
    columns: Sequence[str]
    scratch: Path

    def copy(self, order: str, options: str) -> Write:
        """A COPY with this ORDER BY clause."""
        target = self.scratch / "copy.parquet"

        def write() -> list[str]:
            self.con.execute(f"COPY (FROM '{self.source}' {order}) TO '{target}' (FORMAT parquet, {options})")
            return [str(target)]

        return write

    def hilbert_order(self) -> str:
        """A Hilbert key between each column's least and greatest value. Strings stand for their places in order."""
        rows, numbers = self.con.read_parquet(str(self.source)).select(*self.columns), []
        for name, logical_type in zip(self.columns, rows.types, strict=True):
            if logical_type == "VARCHAR":
                labels = f"SELECT DISTINCT {name} FROM '{self.source}' WHERE {name} IS NOT NULL ORDER BY ALL"
                self.con.execute(f"CREATE OR REPLACE TYPE {name}_labels AS ENUM ({labels})")
                numbers.append(f"enum_code({name}::{name}_labels)::DOUBLE")
            else:
                numbers.append(f"epoch({name})" if logical_type in ("DATE", "TIMESTAMP") else f"{name}::DOUBLE")
        ends = [f"[{', '.join(f'{end}({number})' for number in numbers)}]" for end in ("min", "max")]
        [(low, high)] = rows.aggregate(", ".join(ends)).fetchall()
        return f"ORDER BY hilbert_encode_bounded(({', '.join(numbers)}), {low}, {high}, 16)"

    def z_order(self) -> Write:
        """delta-rs's `optimize.z_order`, of a Delta table that is made beforehand."""
        import deltalake
        import pyarrow.parquet

        deltalake.write_deltalake(self.scratch / "delta", pyarrow.parquet.read_table(self.source))

        def write() -> list[str]:
            table = deltalake.DeltaTable(self.scratch / "delta")
            table.optimize.z_order(list(self.columns))
            return list(table.file_uris())

        return write

    def lindel(self, target: str = "lindel.parquet") -> Write:
        """`lindel_write` with default settings."""

        def write() -> list[str]:
            path = self.scratch / target
            self.con.execute(f"PRAGMA lindel_write('{self.source}', '{path}', columns = {list(self.columns)})")
            return sorted(map(str, path.glob("*.parquet"))) if path.is_dir() else [str(path)]

        return write
