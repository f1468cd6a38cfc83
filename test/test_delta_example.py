"""examples/delta_optimize.py keeps a Delta table clustered, through deltalake's own transaction."""

import runpy

import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from deltalake.exceptions import CommitFailedError

from tools.versions import ROOT

optimize = runpy.run_path(str(ROOT / "examples" / "delta_optimize.py"))["optimize"]
COLUMNS = ["x", "at"]


@pytest.fixture
def root(con, tmp_path):
    for batch in range(3):
        rows = con.sql(
            "SELECT i, (hash(i) % 1000)::INTEGER AS x, TIMESTAMP '2024-01-01' + to_microseconds(1001 * i) AS at, "
            f"['a b/c%', NULL][1 + i % 2] AS k FROM range({batch}, 30000, 3) _(i)"
        )
        write_deltalake(tmp_path / "my table", rows.to_arrow_table(), mode="append", partition_by=["k"])
    return tmp_path / "my table"


def read(table, condition="true"):
    query = f"SELECT i, x, k FROM t WHERE {condition} ORDER BY i"
    return QueryBuilder().register("t", table).execute(query).read_all().to_struct_array().to_pylist()


def test_one_commit_replaces_the_files_and_keeps_the_rows(con, root):
    conditions = ["true", "x = 999", "at >= TIMESTAMP '2024-01-01 00:00:30.028999'"]
    before = [read(DeltaTable(root), condition) for condition in conditions]
    assert optimize(con, DeltaTable(root), root, COLUMNS) == 6
    table = DeltaTable(root)
    assert (table.version(), len(table.file_uris())) == (3, 2)
    assert all(before) and [read(table, condition) for condition in conditions] == before
    assert read(DeltaTable(root, version=2)) == before[0]
    assert optimize(con, table, root, COLUMNS) == 0


def test_a_delete_meanwhile_is_not_undone(con, root):
    stale = DeltaTable(root)
    DeltaTable(root).delete("i = 7")
    with pytest.raises(CommitFailedError):
        optimize(con, stale, root, COLUMNS)
    assert len(read(DeltaTable(root))) == 29999
