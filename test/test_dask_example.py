import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tools import datasets
from tools.versions import ROOT

EXAMPLE = ROOT / "examples" / "dask_cluster.py"
COLUMNS = ["scheduled", 'Delay "min"', "origin"]


@pytest.fixture
def workplace(con, wheel, tmp_path, monkeypatch):
    """The package installed for this process and its children, and the flights as one file a month."""
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, wheel], check=True)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.syspath_prepend(site)
    # Other tests import the package from the checkout, where it has no extension.
    for name in [name for name in sys.modules if name.startswith("duckdb_lindel")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.chdir(tmp_path)
    datasets.load(con, "flights")
    con.execute('ALTER TABLE flights RENAME dep_delay TO "Delay ""min"""')
    (tmp_path / "in").mkdir()
    for month in range(1, 13):
        con.execute(f"COPY (FROM flights WHERE month(scheduled) = {month}) TO 'in/{month}.parquet'")
    return tmp_path


def assert_same_rows(con, files):
    assert con.execute(f"FROM flights EXCEPT ALL FROM '{files}'").fetchall() == []
    assert con.execute(f"FROM '{files}' EXCEPT ALL FROM flights").fetchall() == []


def share_read(con, files):
    query = "SELECT expected_share FROM lindel_score(?, ?) WHERE column_name = '(all)'"
    return con.execute(query, [files, COLUMNS]).fetchall()[0][0]


def test_two_workers_come_close_to_one_process(con, workplace):
    options = ["--tiles", "8", "--row-group-size", "2048"]
    subprocess.run([sys.executable, EXAMPLE, "in", "it's out", *COLUMNS, *options], check=True)
    assert len(list((workplace / "it's out").iterdir())) == 8
    assert_same_rows(con, "it''s out/*.parquet")
    con.execute("COPY (FROM lindel_cluster('flights', ?, 2048)) TO 'single.parquet' (ROW_GROUP_SIZE 2048)", [COLUMNS])
    assert share_read(con, "it's out/*.parquet") < 1.25 * share_read(con, "single.parquet")


def test_tasks_that_run_twice_do_no_harm(con, workplace):
    def twice(task, *arguments):
        first = task(*arguments)
        task(*arguments)
        return first

    cluster = runpy.run_path(str(EXAMPLE))["cluster"]
    files = sorted((workplace / "in").iterdir())
    cluster(SimpleNamespace(submit=twice, gather=list), files, workplace / "out", COLUMNS, 3, 2048)
    assert_same_rows(con, "out/*.parquet")
    with pytest.raises(FileExistsError):
        cluster(None, files, workplace / "out", COLUMNS, 3, 2048)


def test_files_with_other_columns_are_refused(con, workplace):
    con.execute("COPY (SELECT *, 1 AS extra FROM flights LIMIT 5) TO 'in/9.parquet'")
    with pytest.raises(ValueError, match="different columns"):
        runpy.run_path(str(EXAMPLE))["fit"](sorted((workplace / "in").iterdir()), COLUMNS)
