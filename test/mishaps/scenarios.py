"""Runs on a folder with a mishap at each step in turn. test_mishaps.py starts this with intercept.c preloaded.

A step is a call of the C library that changes something in the folder. Writes to one file in a row count as one.
The arguments are a build, a scratch folder, and the names of scenarios if not all are to run.
"""

import ctypes
import errno
import itertools
import json
import os
import shutil
import signal
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from tools.extension import connect

[_, BUILD, SCRATCH, *CHOSEN] = sys.argv
FOLDER, SAVED = Path(SCRATCH) / "folder", Path(SCRATCH) / "saved"
OPTIMIZE = f"PRAGMA lindel_optimize('{FOLDER}', columns = ['x'])"
OLD_FILES = {"k=0/a.parquet": range(0, 10), "k=0/b.parquet": range(10, 20), "k=1/c.parquet": range(20, 30)}
OLD_FILES |= {"k=1/d.parquet": range(30, 40)}
OLD_ROWS = Counter(range(40))
NEW_ROWS = Counter(range(100, 110))
MARKER = "!unfinished-swap-run-lindel_optimize-"


def open_database():
    # Without threads of its own, the process can fork, and its steps come in one order.
    con = connect(BUILD, threads=1, async_threads=0)
    con.execute("CREATE VIEW new AS SELECT range AS x, range % 2 AS k FROM range(100, 110)")
    con.execute("CREATE VIEW nothing AS FROM new LIMIT 0")
    con.execute("CREATE VIEW new_even AS FROM new WHERE k = 0")
    return con


def writing(source, mode):
    return f"PRAGMA lindel_write('{source}', '{FOLDER}', columns = ['x'], partition_by = ['k'], {mode})"


def put(name, values):
    (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"x": values}), FOLDER / name)


def visible_rows():
    """Those of all files that a glob finds, hidden folders included."""
    paths = [path for path in FOLDER.rglob("*.parquet") if not path.name.startswith(MARKER)]
    return Counter(x for path in paths for x in pq.ParquetFile(path).read(use_threads=False)["x"].to_pylist())


def by_sql(rows):
    return [x for (x,) in con.execute(f"SELECT x FROM {rows}").fetchall()]


def by_a_copy():
    copy = Path(SCRATCH) / "copy.parquet"
    con.execute(f"PRAGMA lindel_write('{FOLDER}', '{copy}', columns = ['x'], overwrite = true)")
    return pq.ParquetFile(copy).read(use_threads=False)["x"].to_pylist()


PLAIN_READERS = [
    lambda: by_sql(f"read_parquet('{FOLDER}/**/*.parquet')"),
    lambda: ds.dataset(FOLDER, partitioning="hive").to_table(use_threads=False)["x"].to_pylist(),
]
OWN_READERS = [
    by_a_copy,
    lambda: by_sql(f"'{FOLDER}'"),
    lambda: by_sql(f"lindel_cluster('{FOLDER}/*/*.parquet', ['x'])"),
]


def failing_readers(readers, outcomes):
    """Counts them. Each reader has to find the rows of one outcome, or an error that names the cure."""
    failures = 0
    for number, reader in enumerate(readers):
        try:
            found = Counter(reader())
        except (duckdb.Error, pa.ArrowInvalid, OSError) as error:
            assert "lindel_optimize" in str(error), (number, error)
            failures += 1
        else:
            assert found in outcomes, (number, found)
    return failures


def contents():
    return {path: path.is_file() and path.read_bytes() for path in FOLDER.rglob("*")}


def is_tidy():
    names = [path.name for path in FOLDER.rglob("*")]
    return all(name.startswith("k=") or (name.endswith(".parquet") and not name.startswith(MARKER)) for name in names)


@contextmanager
def intercepted(on_step):
    """`on_step` gets a step's number, call and path, and may return an errno. Yields the steps that were taken."""
    library, steps = ctypes.CDLL(os.environ["LD_PRELOAD"]), []

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p)
    def hook(call, path):
        step = (call.decode(), Path(path.decode()))
        if b"write" in call and steps[-1:] == [step]:
            return 0
        steps.append(step)
        return on_step(len(steps) - 1, *steps[-1]) or 0

    (ctypes.c_char * 4096).in_dll(library, "watched").value = bytes(FOLDER)
    pointer = ctypes.c_void_p.in_dll(library, "hook")
    pointer.value = ctypes.cast(hook, ctypes.c_void_p).value
    try:
        yield steps
    finally:
        pointer.value = None


def from_each_step(swap_of=None):
    """Counts, and each time puts the folder back as it was. Given a statement, it starts where its swap does."""
    shutil.rmtree(SAVED, ignore_errors=True)
    shutil.copytree(FOLDER, SAVED)
    first = [path.name for _, path in attempt(swap_of, lambda *_: 0)[1]].index("draft") if swap_of else 0
    for step in itertools.count(first):
        shutil.rmtree(FOLDER)
        shutil.copytree(SAVED, FOLDER)
        yield step


def is_killed(statement, is_fatal):
    """Runs the statement in a child, which gets SIGKILL just before a fatal step."""
    if not (child := os.fork()):
        signal.alarm(20)
        try:
            with intercepted(lambda *step: is_fatal(*step) and os.kill(os.getpid(), signal.SIGKILL)):
                con.execute(statement).fetchall()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def attempt(statement, on_step):
    """The error, if any, and the steps."""
    with intercepted(on_step) as steps:
        try:
            con.execute(statement).fetchall()
        except duckdb.Error as error:
            assert not isinstance(error, duckdb.InternalException | duckdb.FatalException)
            return error, steps
    return None, steps


def recover_by_writing():
    con.execute(f"PRAGMA lindel_write('nothing', '{FOLDER}', columns = ['x'], append = true)")


def kill_everywhere(statement, outcomes, recover, swap_of=None):
    """Returns the rows that the files held after the kills."""
    seen = []
    for fatal in from_each_step(swap_of):
        if not is_killed(statement, lambda step, *_, fatal=fatal: step == fatal):
            return seen
        seen.append(visible_rows())
        assert any(outcome <= seen[-1] for outcome in outcomes), fatal
        failing_readers(PLAIN_READERS + OWN_READERS, outcomes)
        recover(fatal)
        assert visible_rows() in outcomes and is_tidy(), fatal


def killed_optimize():
    seen = kill_everywhere(
        OPTIMIZE, [OLD_ROWS], lambda step: recover_by_writing() if step % 2 else con.execute(OPTIMIZE)
    )
    assert len(seen) > 20 and OLD_ROWS + OLD_ROWS in seen and all(rows <= OLD_ROWS + OLD_ROWS for rows in seen)


def killed_overwrite():
    statement = writing("new", "overwrite = true")
    seen = kill_everywhere(statement, [OLD_ROWS, NEW_ROWS], lambda _: recover_by_writing(), swap_of=statement)
    assert OLD_ROWS + NEW_ROWS in seen


def killed_overwrite_of_partitions():
    statement, after = writing("new_even", "overwrite = 'partitions'"), Counter([*range(20, 40), *range(100, 110, 2)])
    seen = kill_everywhere(statement, [OLD_ROWS, after], lambda _: recover_by_writing(), swap_of=statement)
    assert OLD_ROWS | after in seen


def killed_append():
    statement, outcomes = writing("new", "append = true"), [OLD_ROWS, OLD_ROWS + NEW_ROWS]
    seen = kill_everywhere(statement, outcomes, lambda _: recover_by_writing(), swap_of=statement)
    assert any(rows not in outcomes for rows in seen)


def swap_of_the_last_release():
    """That left a journal, and no marker."""
    run = "0123456789abcdef"
    staging, added = FOLDER / f".lindel-{run}", [f"k={k}/part-{run}-{k:04}.parquet" for k in range(2)]
    for k, name in enumerate(added):
        put(name, range(20 * k, 20 * k + 20))
    staging.mkdir()
    (staging / "lock").touch()
    (staging / "journal").write_text(json.dumps({"version": 1, "added": added, "removed": list(OLD_FILES)}))
    (FOLDER / "k=0/a.parquet").rename(staging / "old-0")
    assert failing_readers(OWN_READERS, []) == len(OWN_READERS)
    con.execute(OPTIMIZE)
    assert failing_readers(PLAIN_READERS + OWN_READERS, [OLD_ROWS]) == 0 and is_tidy()


def killed_recovery():
    assert is_killed(OPTIMIZE, lambda _, call, path: path.name == "old-3")
    statement = f"PRAGMA lindel_optimize('{FOLDER}', columns = ['x'], max_bytes = 1)"
    assert len(kill_everywhere(statement, [OLD_ROWS], lambda _: con.execute(statement))) > 8


def killed_on_another_level():
    on_partition = OPTIMIZE.replace(str(FOLDER), f"{FOLDER}/k=1")
    assert is_killed(OPTIMIZE, lambda _, call, path: path.name == "old-0")
    error, _ = attempt(on_partition, lambda *_: 0)
    assert "run lindel_optimize on that folder first" in str(error)
    recover_by_writing()

    assert is_killed(on_partition, lambda _, call, path: path.name == "old-0")
    assert visible_rows() != OLD_ROWS
    con.execute(OPTIMIZE)
    assert visible_rows() == OLD_ROWS and is_tidy()


def old_file_removed_after_a_kill():
    assert is_killed(OPTIMIZE, lambda _, call, path: path.name == "old-0")
    (FOLDER / "k=0/a.parquet").unlink()
    error, _ = attempt(OPTIMIZE, lambda *_: 0)
    assert "k=0/a.parquet" in str(error) and "cannot be undone" in str(error)
    assert visible_rows() >= OLD_ROWS


def full_disk():
    """From some step on, nothing that takes room succeeds."""
    before, failures, takes_room = contents(), 0, ("mkdir", "write", "pwrite", "pwrite64")
    for first in from_each_step():
        error, steps = attempt(
            OPTIMIZE, lambda step, call, _, first=first: step >= first and call in takes_room and errno.ENOSPC
        )
        if not error:
            break
        assert "No space left" in str(error) and contents() == before, (first, error)
        failures += 1
    assert failures > 5 and not any(call in takes_room for call, _ in steps[first:])


def failing_call():
    """A run that reports a failure has changed no row, and one that reports none has done its work."""
    statement = writing("new", "overwrite = true")
    for failing in from_each_step(swap_of=statement):
        error, steps = attempt(statement, lambda step, *_, failing=failing: step == failing and errno.EIO)
        assert visible_rows() == (OLD_ROWS if error else NEW_ROWS), steps[failing]
        assert failing_readers(PLAIN_READERS, [visible_rows()]) == 0, steps[failing]
        if failing >= len(steps):
            break
    assert failing > 20


def limited_mount():
    """It refuses one kind of call throughout. A run succeeds, or changes nothing."""
    refusals = [
        lambda _, call, path: call == "fsync" and path.is_dir() and errno.EINVAL,
        lambda _, call, path: call == "fsync" and path.is_dir() and errno.EIO,
        lambda _, call, path: "chmod" in call and errno.EPERM,
        lambda _, call, path: call == "flock" and errno.ENOLCK,
    ]
    one_file = f"PRAGMA lindel_write('new', '{FOLDER}/k=0/a.parquet', columns = ['x'], append = true)"
    runs = [
        (OPTIMIZE, OLD_ROWS),
        (writing("new", "append = true"), OLD_ROWS + NEW_ROWS),
        (one_file, OLD_ROWS + NEW_ROWS),
    ]
    (FOLDER / "k=0/a.parquet").chmod(0o600)
    for (refusal, (statement, after)), _ in zip(itertools.product(refusals, runs), from_each_step(), strict=False):
        before = contents()
        error, _ = attempt(statement, refusal)
        assert contents() == before if error else visible_rows() == after, (statement, error)


def no_renames():
    before = contents()
    error, _ = attempt(OPTIMIZE, lambda _, call, path: call == "rename" and errno.ENOSYS)
    assert error and contents() == before


def interrupt():
    before, stopped = contents(), 0
    for at in from_each_step():
        error, steps = attempt(OPTIMIZE, lambda step, *_, at=at: step == at and con.interrupt())
        assert visible_rows() == OLD_ROWS and is_tidy(), (at, error)
        stopped += isinstance(error, duckdb.InterruptException) and contents() == before
        if at >= len(steps):
            break
    assert stopped > 5


def changing_file():
    """One file arrives and another is replaced."""

    def change():
        put("k=0/arrived.parquet", range(100, 105))
        put("k=1/c.draft", [*range(20, 30), *range(105, 110)])
        (FOLDER / "k=1/c.draft").replace(FOLDER / "k=1/c.parquet")

    for at in from_each_step():
        # Once the old file has gone, its name is free, and rows that come under it are new rows.
        _, steps = attempt(
            OPTIMIZE, lambda step, *_, at=at: step == at and (FOLDER / "k=1/c.parquet").exists() and change()
        )
        if not (FOLDER / "k=0/arrived.parquet").exists():
            break
        assert visible_rows() == OLD_ROWS + NEW_ROWS and (FOLDER / "k=1/c.parquet").exists(), steps[at]
    assert at > 15


def other_run():
    """Another connection appends and optimizes while this one has its new files ready."""
    for moment in ("new-0-0", "new-0-1"):
        other = open_database()
        statements = [f"PRAGMA lindel_write('new', '{FOLDER}', columns = ['x'], append = true)", OPTIMIZE]

        def interfere(_, call, path, moment=moment, other=other, statements=statements):
            while (call, path.name) == ("fsync", moment) and statements:
                other.execute(statements.pop(0))

        expected = visible_rows() + NEW_ROWS
        attempt(OPTIMIZE.replace(")", ", rewrite_all = true)"), interfere)
        assert not statements and visible_rows() == expected and is_tidy()


def spoilt_output():
    """A new file has other values than were written to it, or lacks a row."""
    for spoil in (lambda values: [*values[1:], -1], lambda values: values[1:]):

        def interfere(_, call, path, spoil=spoil):
            if "write" in call and path.name == "new-0-1":
                first = path.with_name("new-0-0")
                pq.write_table(pa.table({"x": spoil(pq.ParquetFile(first).read()["x"].to_pylist())}), first)

        before = contents()
        error, _ = attempt(OPTIMIZE, interfere)
        assert "did not come back the same" in str(error) and contents() == before, error


SCENARIOS = [
    killed_optimize,
    killed_overwrite,
    killed_overwrite_of_partitions,
    killed_append,
    swap_of_the_last_release,
    killed_recovery,
    killed_on_another_level,
    old_file_removed_after_a_kill,
    full_disk,
    failing_call,
    limited_mount,
    no_renames,
    interrupt,
    changing_file,
    other_run,
    spoilt_output,
]

con = open_database()
for scenario in [globals()[name] for name in CHOSEN] or SCENARIOS:
    shutil.rmtree(FOLDER, ignore_errors=True)
    for name, values in OLD_FILES.items():
        put(name, values)
    scenario()
    print(scenario.__name__, flush=True)
