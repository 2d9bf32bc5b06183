"""tierscope keeps no store open, and leaves no `-wal` that could be replayed over a restored backup."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import tierscope
from support import small_stores
from support.files import fingerprint
from tierscope_core.kit.file_changes import WatchedFile
from tierscope_core.kit.sqlite import connect_read_only

AGENT = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=0)
for line in sys.stdin:
    try:
        print(db.executescript(line) and "done", flush=True)
    except sqlite3.Error as error:
        print(error, flush=True)
db.close()
"""


@contextmanager
def agent(path):
    """Gives the process, and a function that runs SQL in it. It exits cleanly with the block."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-Sc", AGENT, path], stdin=pipe, stdout=pipe, text=True
    ) as process:

        def run(statement):
            print(statement, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        yield process, run


@pytest.fixture
def db(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (0)")
    return tmp_path / "a.db"


def read(path):
    with closing(connect_read_only(path)) as connection:
        return connection.execute("SELECT min(n) FROM t").fetchone()[0]


@pytest.mark.parametrize("make", small_stores.MAKERS)
@pytest.mark.parametrize("keep_trying", [False, True])
def test_nothing_is_open_between_reads(make, keep_trying, tmp_path, unpacked_fixtures):
    with tierscope.open(make(tmp_path, "Porto", unpacked_fixtures), keep_trying=keep_trying) as workspace:
        threads = workspace.threads
        looks = [workspace.pulse, workspace.status, workspace.doctor, workspace.facts.list]
        looks += [lambda: threads.search("Porto"), lambda: [threads.context(t) for t in threads.list()]]
        for look in looks:
            look()
            assert [f.path for f in psutil.Process().open_files() if tmp_path in Path(f.path).parents] == []


@pytest.mark.parametrize("writes", ["before", "during", "starts during"])
def test_an_agent_that_exits_during_a_read_leaves_no_log(db, writes):
    backup = shutil.copy(db, db.with_name("backup"))
    with agent(db) as (_, run):
        if writes != "starts during":
            assert run("UPDATE t SET n = 1") == "done"
        reader = connect_read_only(db)
        reader.execute("SELECT * FROM t").fetchall()
        if writes != "before":
            assert run("UPDATE t SET n = 2") == "done"
    reader.close()
    assert not Path(f"{db}-wal").exists()
    assert read(db) == (1 if writes == "before" else 2)
    shutil.copy(backup, db)
    assert read(db) == 0


@pytest.mark.parametrize("ending", ["COMMIT", ""])
def test_the_log_of_an_agent_that_crashed_stays_as_it_is(db, ending):
    with agent(db) as (process, run):
        run("PRAGMA cache_size = 2")
        run(f"BEGIN; UPDATE t SET n = 1; INSERT INTO t VALUES (zeroblob(99999)); {ending}")
        process.kill()
    before = fingerprint(db.parent)
    assert "a.db-wal" in before
    with closing(connect_read_only(db)) as overlapping:
        assert overlapping.execute("SELECT count(*) FROM t").fetchall()
        assert read(db) == read(db) == bool(ending)
    assert fingerprint(db.parent) == before


@pytest.mark.parametrize("kept", [0, 16, 100, 4096])
def test_the_log_of_a_damaged_file_stays_as_it_is(db, kept):
    with agent(db) as (process, run):
        run("UPDATE t SET n = 1")
        process.kill()
    db.write_bytes(db.read_bytes()[:kept] + b"damage")
    before = fingerprint(db.parent)
    with suppress(sqlite3.DatabaseError):
        read(db)
    assert fingerprint(db.parent) == before


def test_the_log_is_not_moved_into_a_file_that_took_its_place(db):
    backup = Path(shutil.copy(db, db.with_name("backup")))
    with agent(db) as (_, run):
        run("UPDATE t SET n = 1")
        reader, whole = connect_read_only(db), backup.read_bytes()
        backup.replace(db)
        reader.close()
        read(db)
    assert db.read_bytes() == whole


def test_an_agent_in_this_process_keeps_its_lock_and_its_log(db):
    with closing(sqlite3.connect(db, isolation_level=None)) as ours:
        ours.execute("UPDATE t SET n = 1")
        assert WatchedFile(db).revision() and read(db) == 1
        with agent(db) as (_, run):
            assert run("PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE") == "database is locked"
        assert Path(f"{db}-wal").stat().st_size


@pytest.mark.parametrize("mode", ["WAL; PRAGMA wal_autocheckpoint = 1", "DELETE"])
def test_the_version_moves_with_each_commit_and_with_no_read(db, mode):
    watched, seen = WatchedFile(db), []
    with agent(db) as (_, run):
        run(f"PRAGMA journal_mode = {mode}; PRAGMA synchronous = OFF")
        for number in range(1, 6):
            run(f"UPDATE t SET n = {number}")
            seen.append(watched.version())
            assert (read(db), run("SELECT * FROM t"), watched.version()) == (number, "done", seen[-1])
    assert len(set(seen)) == 5


def test_a_file_time_in_whole_seconds_is_not_trusted_while_it_is_new(db, monkeypatch):
    real = db.stat()
    times = {"st_ctime": float(int(real.st_ctime)), "st_mtime_ns": 0, "st_ctime_ns": 0}
    monkeypatch.setattr(Path, "stat", lambda _: os.stat_result(real, times))
    watched = WatchedFile(db)
    monkeypatch.setattr("time.time", lambda: times["st_ctime"] + 0.5)
    assert watched.version() != watched.version()
    monkeypatch.setattr("time.time", lambda: times["st_ctime"] + 3)
    assert watched.version() == watched.version()
