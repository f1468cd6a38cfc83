"""What lindel_optimize keeps its hands off: table formats, links, forbidden paths, and what a journal may point at."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import duckdb
import pytest

from duckdb_lindel import optimize, write
from folders import contents, files, plan, put, refuses, rows

RUN = "0123456789abcdef"


@pytest.fixture
def folder(tmp_path):
    for value in (1, 2):
        put(tmp_path / "data" / "k=1" / f"{value}.parquet", {"x": [value]})
    return tmp_path / "data"


@pytest.fixture
def outside(tmp_path):
    for name in ("kept", f"part-{RUN}-0"):
        put(tmp_path / "outside" / f"{name}.parquet", {"x": [9]})
    before = contents(tmp_path / "outside")
    yield tmp_path / "outside"
    assert contents(tmp_path / "outside") == before


@pytest.mark.parametrize(
    ("marker", "format"),
    [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/a", "Hudi")],
)
def test_a_table_format_s_files_get_a_plan_and_no_more(con, folder, marker, format):
    (folder / marker).parent.mkdir()
    (folder / marker).touch()
    for target in (folder, folder / "k=1", folder.parent):
        refuses(con, target, f"{format} table.*lindel_optimize_plan", "x")
    assert len(plan(con, list(map(str, files(folder))), columns="x")) == 1


def test_links_and_hidden_files_are_passed_over(con, folder, outside):
    (folder / "k=2").symlink_to(outside)
    (folder / "k=1" / "link.parquet").symlink_to(outside / "kept.parquet")
    (folder / f".lindel-{RUN}").symlink_to(outside)
    hidden = [folder / "k=1" / "_temporary" / "a.parquet", folder / "k=1" / ".draft.parquet"]
    for path in hidden:
        put(path, {"x": [8]})
    assert optimize(con, folder, "x").files_read == 2
    assert all(path.exists() for path in [*hidden, folder / "k=1" / "link.parquet"])


def test_private_files_stay_private(con, folder):
    for path, mode in zip(files(folder), [0o644, 0o600], strict=True):
        path.chmod(mode)
    optimize(con, folder, "x")
    assert [path.stat().st_mode & 0o777 for path in files(folder)] == [0o600]
    write(con, folder, folder, overwrite=True)
    assert [path.stat().st_mode & 0o777 for path in files(folder)] == [0o600]


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away")
def test_root_leaves_a_user_s_files_to_that_user(con, folder):
    for path in files(folder):
        os.chown(path, 1234, 5678)
    optimize(con, folder, "x")
    [new] = files(folder)
    write(con, new, new, overwrite=True)
    assert (new.stat().st_uid, new.stat().st_gid) == (1234, 5678)


def test_the_settings_on_external_access_hold(con, folder, outside):
    (folder / "door").symlink_to(outside)
    con.execute("SET allowed_directories = [?]", [str(folder)])
    con.execute("SET enable_external_access = false")
    for target in (outside, folder / ".." / "outside", folder / "door"):
        with pytest.raises(duckdb.Error, match="disabled by configuration"):
            optimize(con, target, "x")
        with pytest.raises(duckdb.Error, match="disabled by configuration"):
            plan(con, str(target), columns="x")
    assert optimize(con, folder, "x").files_read == 2
    con.execute("CREATE TABLE t AS SELECT 1 AS x")
    assert optimize(con, "t", "x").rows_written == 1


@pytest.mark.parametrize(
    "journal",
    [
        {"added": [f"../outside/part-{RUN}-0.parquet"], "removed": []},
        {"added": [f"OUTSIDE/part-{RUN}-0.parquet"], "removed": []},
        {"added": [f"link/part-{RUN}-0.parquet"], "removed": []},
        {"added": ["k=1/1.parquet"], "removed": []},
        {"added": [], "removed": ["../outside/planted.parquet"]},
        {"added": [], "removed": ["link/planted.parquet"]},
        {"added": [], "removed": ["k=1/planted.sh"]},
        {"added": 7},
    ],
)
def test_a_journal_that_lindel_did_not_write_moves_nothing(con, folder, outside, journal):
    (folder / "link").symlink_to(outside)
    staging = folder / f".lindel-{RUN}"
    put(staging / "old-0", {"x": [7]})
    (staging / "lock").touch()
    (staging / "journal").write_text(json.dumps({"version": 1, **journal}).replace("OUTSIDE", str(outside)))
    refuses(con, folder, "is not one that lindel wrote|is a link", "x")


def test_runs_and_appends_at_once_leave_each_row_once(con, folder):
    def append_and_optimize(first):
        own = con.cursor()
        for value in range(first, first + 4):
            write(own, own.sql(f"SELECT {value}::BIGINT AS x, 1 AS k"), folder, "x", partition_by="k", append=True)
            # Another run may take a file away while this one reads it.
            with suppress(duckdb.IOException, duckdb.InvalidInputException):
                optimize(own, folder, "x")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(append_and_optimize, [3, 7, 11]))
    optimize(con, folder, rewrite_all=True)
    assert rows(con, folder) == [(value, 1) for value in range(1, 15)]
    assert sorted(folder.rglob("*")) == [folder / "k=1", *files(folder)]
