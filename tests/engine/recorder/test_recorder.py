import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from langchain_core.messages import HumanMessage

import tierscope
from support.graphs import agent
from support.recording import Model, responder, say, texts
from tierscope.recorder import Recorder, outbox
from tierscope.recorder.automatic import _AutomaticRecorder
from tierscope.recorder.file import RecordingFile


@pytest.fixture
def path(tmp_path):
    return tmp_path / "requests.db"


def sent(path, thread="t"):
    with tierscope.open(path) as workspace:
        return [[m.text for m in request.messages] for request in workspace.threads.recorded(thread)]


def script(code, *arguments):
    opening = "import os, sys\nfrom tierscope.recorder import Recorder\nrecorder = Recorder(sys.argv[1])\n"
    pipe = subprocess.PIPE
    command = [sys.executable, "-c", opening + code, *arguments]
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def test_processes_and_their_forks_share_a_file_and_flush_at_exit(path):
    code = """
import atexit, multiprocessing
def work(name):
    for number in range(50):
        recorder.record(name, [f"{name} {number}"], system="shared")
work(sys.argv[2])
child = multiprocessing.get_context("fork").Process(target=work, args=(sys.argv[2] + "-child",))
child.start()
work(sys.argv[2] + "-later")
child.join()
atexit.register(work, sys.argv[2] + "-exit")
print(sorted({"tierscope_core", "msgspec", "langgraph", "sqlalchemy"} & set(sys.modules)))
"""
    for process in [script(code, path, name) for name in "ab"]:
        assert process.communicate(timeout=60) == ("[]\n", "")
    for name in (parent + kind for parent in "ab" for kind in ("", "-child", "-later", "-exit")):
        assert sent(path, name) == [["shared", f"{name} {number}"] for number in range(50)]
    assert path.stat().st_mode & 0o777 == 0o600


def test_requests_arrive_without_close_and_can_be_forgotten_while_the_file_is_open(path):
    with script('recorder.record("t", ["zebra-4411 stays not"])\ninput()', path) as process:
        deadline = time.monotonic() + 30
        while not (path.with_name("requests.db-wal").exists() and sent(path)):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        with tierscope.open(path) as workspace:
            workspace.apply(workspace.plan.forget(text="zebra-4411"))
        assert not any(b"zebra" in file.read_bytes() for file in path.parent.iterdir())
        process.communicate("\n", timeout=30)
    assert sent(path) == [["[forgotten] stays not"]]


@pytest.mark.parametrize("name", ["missing/requests.db", ".", "c.db", "notes.txt"])
def test_a_bad_path_is_logged_once_and_the_agent_goes_on(tmp_path, caplog, name):
    (tmp_path / "notes.txt").write_text("mine " * 100)
    model = Model()
    say(agent(tmp_path / "c.db", agent=responder(model)), Recorder(tmp_path / name), "one", "two")
    assert len(model.seen) == 2
    assert [record.name for record in caplog.records] == ["tierscope.recorder"]
    assert (tmp_path / "notes.txt").read_text() == "mine " * 100
    assert b"tierscope_recording" not in (tmp_path / "c.db").read_bytes()


def test_a_full_disk_is_logged_once(path):
    code = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
for _ in range(3):
    recorder.record("t", [os.urandom(200_000).hex()])
    recorder.close()
"""
    process = script(code, path)
    assert process.communicate(timeout=60)[1].count("Requests are missing") == 1
    assert process.returncode == 0


def test_a_locked_file_loses_nothing(path):
    with Recorder(path) as recorder:
        recorder.record("t", ["one"])
        recorder.close()
        with closing(sqlite3.connect(path, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            recorder.record("t", ["two"])
            time.sleep(0.4)
    assert sent(path) == [["one"], ["two"]]


def test_writing_at_once_gives_way_to_a_lasting_lock_and_loses_nothing(path, monkeypatch):
    monkeypatch.setattr(outbox, "_AT_ONCE_SECONDS", 0)
    with _AutomaticRecorder(path) as recorder:
        recorder.record("t", ["one"])
        with closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN IMMEDIATE")
            recorder.record("t", ["two"])
            recorder.record("t", ["three"])
            assert other.execute("SELECT count(*) FROM requests").fetchone() == (1,)
    assert sent(path) == [["one"], ["two"], ["three"]]


def test_ctrl_c_just_after_a_write_does_not_double_the_request(path):
    def interrupt(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    with _AutomaticRecorder(path) as recorder, pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(RecordingFile, "enforce", interrupt)
        with pytest.raises(KeyboardInterrupt):
            recorder.record("t", ["one"])
    assert sent(path) == [["one"]]


def test_odd_content_is_kept_and_later_changes_are_not(path):
    class Mute:
        def __str__(self):
            raise RuntimeError

    cycle = {"type": "text", "text": "kept", (1, 2): Mute()}
    cycle["self"] = cycle
    message = HumanMessage([{"type": "text", "text": "before"}])
    tool = {"type": "mcp", "headers": {"Authorization": "Bearer hush"}}
    with Recorder(path) as recorder:
        recorder.record("t", [{"role": "user", "content": [cycle]}, "a\ud800\0é", message], tools=[tool])
        message.content[0]["text"] = "after"
        recorder.record("t", None)
    assert sent(path) == [["kept", "a\ud800\0é", "before"]]
    assert b"hush" not in path.read_bytes()


def test_the_file_grows_with_what_is_new(tmp_path):
    sizes = []
    for turns in (150, 300):
        path, said = tmp_path / f"{turns}.db", []
        with Recorder(path) as recorder:
            for turn in range(turns):
                said.append(f"Question {turn} " + "words " * 20)
                recorder.record("t", said, system=f"It is {turn} o'clock")
                recorder.record("other", [HumanMessage("the same long text " * 500, id=str(turn))])
        sizes.append(path.stat().st_size)
        assert sent(path)[-1][1:] == said
    assert sizes[1] < min(2.2 * sizes[0], 600_000)


def test_the_caps_drop_the_oldest_and_keep_what_the_rest_share(path):
    with Recorder(path, max_bytes=300_000, max_age=timedelta(days=1)) as recorder:
        recorder.record("old", ["stale-words"], at=datetime.now(UTC) - timedelta(days=2))
        recorder.close()
        assert b"stale-words" not in path.read_bytes()
        for number in range(100):
            recorder.record("t", [str(number), uuid4().hex * 400], system="shared")
    kept = sent(path)
    assert path.stat().st_size <= 300_000
    assert len(kept) > 5
    assert [request[:2] for request in kept] == [["shared", str(n)] for n in range(100 - len(kept), 100)]


def test_reading_changes_no_byte_and_a_newer_or_damaged_file_is_named(path):
    with Recorder(path) as recorder:
        recorder.record("t", ["hello"])
    before = path.read_bytes()
    with tierscope.open(path) as workspace:
        assert texts(workspace.threads.context("t")) == ["hello"]
    assert path.read_bytes() == before
    for damage, said in [
        ("DELETE FROM pieces WHERE id = 1", "damaged"),
        ("UPDATE tierscope_recording SET version = 2", "newer release"),
    ]:
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute(damage)
        with pytest.raises(tierscope.SourceError, match=said):
            sent(path)
