"""Folders that real releases wrote. No framework is needed here."""

import base64
import fcntl
import json
import os
import pickle
import re
import shlex
import sqlite3
from contextlib import closing

import pytest

import tierscope
from support.cli import run, run_json
from support.files import MEM0_RELEASES, fingerprint
from tierscope.testing import StoreConformance
from tierscope_backends import qdrant
from tierscope_backends.qdrant.folder import newest
from tierscope_backends.qdrant.folder.pickled import write_key
from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.settings import Settings

EMBEDDER = "fixtures.qdrant.make_qdrant:embed"


def opened(store):
    return tierscope.open(store.project, embedder=EMBEDDER)


def sql(file, statement, *values):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def stored_rows(store):
    return {file: sorted(sql(file, "SELECT * FROM points")) for file in store.folder.rglob("*.sqlite")}


class TestQdrantFolder(StoreConformance):
    @pytest.fixture(params=MEM0_RELEASES)
    def source(self, request, qdrant_fixture):
        return qdrant_fixture(request.param).project

    @pytest.fixture
    def fingerprint(self, source):
        return lambda: fingerprint(source)


@pytest.mark.parametrize("release", MEM0_RELEASES)
def test_a_project_reads_as_the_library_reads_it(qdrant_fixture, release, monkeypatch):
    store = qdrant_fixture(release)
    (store.folder / ".lock").unlink()
    before = fingerprint(store.project)
    monkeypatch.chdir(store.project)
    status = run_json("status")
    assert ([each["kind"] for each in status["sources"]], status["passed_over"]) == (["qdrant"], [])
    assert {(f["collection"], f["id"]): f["metadata"] for f in run_json("facts", "list")} == {
        (name, id): point["payload"] for name in ("mem0", "notes") for id, point in store.points[name].items()
    }
    assert [each["op"] for each in run_json("facts", "history", store.home)] == ["create", "update"]
    assert [each["current"] for each in run_json("facts", "search", "zebra", "--history")] == [False]
    assert {each["id"] for each in run_json("owners", "list")} == {"lena", "joe", "cy"}
    assert run_json("facts", "list", "--limit", 1)[0]["text"] == "Nested"
    assert fingerprint(store.project) == before


def test_any_of_its_files_names_the_folder(qdrant_fixture, tmp_path):
    store = qdrant_fixture()
    for source in (store.memories, store.folder / "meta.json"):
        assert qdrant.attach(str(source), Settings()).location == str(store.folder)
    (tmp_path / "meta.json").write_text('{"collections": ["spring"]}')
    assert qdrant.attach(str(tmp_path), Settings()) is None


def test_mem0s_defaults_are_offered(monkeypatch, tmp_path):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path))
    assert list(map(str, qdrant.default_places())) == ["/tmp/qdrant", str(tmp_path / "history.db")]


@pytest.mark.parametrize("id", [0, 255, 256, 65536, 2**31, 2**39, 2**63, 2**64 - 1, "a" * 36])
def test_a_key_is_the_clients_to_the_byte(id):
    for protocol in (4, 5):
        assert base64.b64decode(write_key(id, protocol)) == pickle.dumps(id, protocol)


@pytest.mark.parametrize("release", MEM0_RELEASES)
def test_undo_puts_back_the_same_bytes(qdrant_fixture, release):
    store = qdrant_fixture(release)
    before = stored_rows(store)
    with opened(store) as ws:
        ws.apply(ws.plan.facts.edit(store.home, text="Lena lives in Osaka"))
        ws.apply(ws.plan.facts.edit("5", metadata={"checked": {"by": ["me"]}}))
        ws.apply(ws.plan.facts.delete([store.flight]))
        for _ in range(3):
            assert stored_rows(store) != before
            ws.apply(ws.plan.undo())
    assert stored_rows(store) == before


@pytest.mark.parametrize(
    ("what", "words"), [("--owner", "joe"), ("--text", "Quito"), ("--text", "zebra-4471")]
)
def test_forget_leaves_no_byte(qdrant_fixture, what, words):
    store = qdrant_fixture()
    # Nothing says whose the locker code was, since Mem0 itself deleted it.
    run("forget", what, words, "-s", store.project, "--accept", "mem0-unowned", "--yes")
    left = b"".join(file.read_bytes() for file in store.project.rglob("*") if file.is_file()).lower()
    assert words.lower().encode() not in left and b"peanuts" in left


def test_a_held_lock_stops_writes_and_no_reading(qdrant_fixture):
    store = qdrant_fixture()
    before = fingerprint(store.project)
    with opened(store) as ws, (store.folder / ".lock").open() as lock:
        plan = ws.plan.facts.delete([store.home])
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert len(ws.facts.list()) == 7
        with pytest.raises(Refused, match="An agent has"):
            ws.apply(plan)
        assert "An agent has" in run("forget", "--owner", "joe", "-s", store.project, "--yes", exits=4).output
    assert fingerprint(store.project) == before


def test_the_lock_is_held_while_writing(qdrant_fixture, monkeypatch):
    store = qdrant_fixture()
    with opened(store) as ws, (store.folder / ".lock").open() as lock:
        from tierscope_backends.qdrant.folder.writer import FolderWriter

        def send(self, batch, send=FolderWriter.send):
            with pytest.raises(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            send(self, batch)

        monkeypatch.setattr(FolderWriter, "send", send)
        ws.apply(ws.plan.facts.delete([store.home]))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_bad_points_are_named_and_never_run(qdrant_fixture, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    store = qdrant_fixture()
    [(whole,)] = sql(store.memories, "SELECT point FROM points LIMIT 1")
    for id, data in enumerate([pickle.dumps(MakesAFolder()), whole[:-9], None, "text"]):
        sql(store.memories, "INSERT INTO points VALUES (?, ?)", write_key(id), data)
    listed = run("facts", "list", "--limit", 50, "-s", store.project, "--json")
    assert len(json.loads(listed.stdout)) == 7 and "storage.sqlite" in listed.stderr
    [gap] = qdrant.attach(str(store.folder), Settings()).gaps()
    assert gap.startswith(f"{store.memories}: 4 of its points")
    with opened(store) as ws, pytest.raises(Refused, match="cannot be read has the id"):
        ws.apply(ws.plan.facts.add("mem0", "Tea", owner="lena", id="1"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("file", ["meta.json", "collection/mem0/storage.sqlite"])
def test_a_half_written_file_is_named(qdrant_fixture, file):
    path = qdrant_fixture().folder / file
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    assert path.name in run("facts", "list", "-s", str(path).removesuffix(file), exits=1).output


def test_the_later_of_two_rows_of_a_point_counts_and_a_delete_takes_both(qdrant_fixture):
    store = qdrant_fixture()
    [(data,)] = sql(store.memories, "SELECT point FROM points WHERE id = ?", write_key(store.home))
    later = data.replace(b"Lisbon", b"Madrid")
    sql(store.memories, "INSERT INTO points VALUES (?, ?)", write_key(store.home, 5), later)
    with opened(store) as ws:
        assert [f.text for f in ws.facts.list() if f.id == store.home] == ["Lena lives in Madrid"]
        assert [each.facts for each in ws.facts.collections()] == [4, 3]
        ws.apply(ws.plan.facts.delete([store.home]))
    assert sql(store.memories, "SELECT count(*) FROM points") == [(3,)]


def test_what_qdrant_could_not_load_is_not_written(qdrant_fixture):
    store = qdrant_fixture()
    with opened(store) as ws:
        with pytest.raises(InvalidInput, match="UUID"):
            ws.plan.facts.add("mem0", "Tea", owner="lena", id="tea")
        with pytest.raises(InvalidInput, match="finite"):
            ws.plan.facts.edit(store.home, metadata={"n": [float("inf")]})
        sql(store.memories, "ALTER TABLE points ADD version")
        assert len(ws.facts.list()) == 7
        with pytest.raises(Refused, match="newer"):
            ws.plan.facts.delete([store.home])


def test_mem0s_messages_are_threads_until_the_conversations_are_attached(qdrant_fixture, langgraph_fixture):
    store, checkpoints = qdrant_fixture(), langgraph_fixture("1.3.6").path
    with opened(store) as workspace:
        owners = {each.id: each.owner for each in workspace.threads.list()}
        [said] = workspace.threads.show("lena/lena-1").messages
    assert owners == {"lena": "lena", "lena/lena-1": "lena", "joe": "joe", "joe/support": "joe"}
    assert (said.role, said.text) == ("user", "Lena is allergic to peanuts")
    with tierscope.open([store.project, checkpoints]) as workspace:
        assert {each.source for each in workspace.threads.list()} == {str(checkpoints)}


def test_a_default_place_is_suggested_and_never_attached(qdrant_fixture, tmp_path, monkeypatch):
    store = qdrant_fixture()
    monkeypatch.setattr(qdrant, "default_places", lambda: [store.folder, tmp_path / "absent"])
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    assert f"Mem0 stores in {store.folder} by default" in run("status").stderr
    status = run_json("status")
    assert (status["sources"], status["suggested"]) == ([], [str(store.folder)])
    monkeypatch.chdir(store.project)
    assert run_json("status")["suggested"] == []


def test_mem0s_two_files_each_lead_to_the_other(qdrant_fixture, tmp_path, monkeypatch):
    store = qdrant_fixture()
    history = store.project / "history.db"
    assert "this is Mem0's history" in run("status", "-s", history, exits=1).stderr
    assert f"-s {history}" in run("threads", "list", "-s", store.folder).stderr
    monkeypatch.setattr(qdrant, "default_places", lambda: [store.folder, history])
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    [command] = re.findall("run: tierscope (.*)", run("status").stderr)
    assert run_json("threads", "list", *shlex.split(command))


def test_a_short_text_in_a_damaged_point_is_not_put_down_to_chance(qdrant_fixture):
    store = qdrant_fixture()
    [(whole,)] = sql(store.memories, "SELECT point FROM points WHERE id = ?", write_key(store.home))
    sql(
        store.memories,
        "INSERT INTO points VALUES (?, ?)",
        write_key(1),
        whole.replace(b"Lisbon", b"Quixly")[:-9],
    )
    receipt = run_json("forget", "--text", "Quixly", "--check", "-s", store.project, exits=1)["receipt"]
    assert receipt["notes"] == []
    assert "its raw bytes hold the text" in receipt["left"][-1]["reason"]


def test_mem0s_copies_of_messages_are_not_taken_for_the_agents_request(qdrant_fixture):
    store = qdrant_fixture()
    later = "z", "user_id=joe", "user", "Where do I fly?", None, "2099-01-01T00:00:00"
    sql(store.history, "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?)", *later)
    with opened(store) as workspace:
        found = workspace.why("joe", expect="flies to Quito on Sunday")
        assert "may have sent others" in str(workspace.threads.context("joe").notes)
    assert found.candidates[0] == "not-retrieved"


def test_a_first_page_read_on_two_cores_is_the_start_of_the_whole_order(qdrant_fixture, monkeypatch):
    monkeypatch.setattr("tierscope_backends.qdrant.folder.source._ROWS_PER_READ", 2)
    monkeypatch.setattr(newest, "_SPANS_WORTH_A_FORK", 1)
    monkeypatch.setattr(newest, "usable_cores", lambda: 2)
    with tierscope.open(qdrant_fixture().folder) as workspace:
        everything = workspace.facts.list()
        page = workspace.facts.page(tierscope.FactQuery(), limit=3)
    assert (page.facts, page.total) == (everything[:3], len(everything))
