"""Mem0's memories. A write is proven when mem0ai reads it back."""

import csv
import hashlib
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import tierscope
from support.chroma import ChromaAgent, ServedDatabase
from support.cli import run, run_json
from support.files import MEM0_RELEASES, fingerprint
from tierscope_backends.chroma.server.writer import ServerWriter
from tierscope_core.errors import Incomplete, SourceError
from tierscope_core.settings import Settings

OPEN = """
import os, sys
from unittest import mock
os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=home)
sys.path.insert(0, tests)
from fixtures.chroma.make_chroma import CITIES, HashEmbedder, ScriptedLLM
from mem0.memory import main

main.EmbedderFactory = mock.Mock(create=lambda *args: HashEmbedder())
main.LlmFactory = mock.Mock(create=lambda *args: ScriptedLLM())
main.extract_entities = lambda text: [("PROPER", name) for name in CITIES if name in text]
main.extract_entities_batch = lambda texts: [main.extract_entities(text) for text in texts]
main.lemmatize_for_bm25 = lambda text: text

def connect():
    if port:
        return chromadb.HttpClient("127.0.0.1", port, database=database)
    return chromadb.PersistentClient(folder)

def asked(question):
    client = connect()
    store = {"provider": "chroma", "config": {"client": client, "path": folder}}
    memory = main.Memory.from_config({"vector_store": store, "history_db_path": history})
    try:
        return question(memory)
    finally:
        memory.db.close()
        client.close()

def say(memory, text, user):
    memory.llm.fact = text
    return [added["id"] for added in memory.add(text, user_id=user)["results"]]

def found(memory, query):
    return [each["id"] for each in memory.search(query, filters={"user_id": "ann"}, threshold=0)["results"]]

def links(memory):
    rows = memory.entity_store.collection.get()["metadatas"]
    return {row["user_id"] + ":" + row["data"]: row["linked_memory_ids"] for row in rows}
"""


class Mem0:
    """A store that mem0ai 2 fills, and opens anew for each question."""

    def __init__(self, agent, tmp_path, served):
        self._agent, self.history = agent, tmp_path / "history.db"
        self.sources = [served.url, self.history] if served else [tmp_path]
        agent.run(
            OPEN,
            home=str(tmp_path / "mem0"),
            tests=str(Path(__file__).parents[2]),
            folder=str(tmp_path / "chroma"),
            history=str(self.history),
            port=served and served.port,
            database=served and served.name,
        )
        said = [
            ("Ann lives in Lisbon", "ann"),
            ("The best ramen was eaten near Osaka station", "ann"),
            ("Bob flies to Quito on Sunday", "bob"),
        ]
        self.home, self.ramen, self.flight = self.ask(f"[say(m, *each)[0] for each in {said}]")

    def ask(self, expression):
        return self._agent.run(f"result = asked(lambda m: {expression})")

    def view(self, id, query):
        return self.ask(
            f"""{{
            "text": (m.get({id!r}) or {{}}).get("memory"),
            "found": found(m, {query!r}),
            "history": [[e["event"], e["old_memory"], e["new_memory"]] for e in m.history({id!r})],
            "links": links(m),
            }}"""
        )

    def opened(self):
        return tierscope.open(self.sources, embedder="support.chroma:embed")


@pytest.fixture(scope="module")
def agent():
    with ChromaAgent() as agent:
        yield agent


@pytest.fixture(params=["folder", "server"])
def mem0(request, agent, tmp_path):
    return Mem0(agent, tmp_path, ServedDatabase() if request.param == "server" else None)


def rows(file, table="history"):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute(f"SELECT * FROM {table}").fetchall()


def test_mem0_agrees_with_a_correction_and_with_its_undo(mem0):
    new = "Moved house to Osaka last week"
    before = mem0.view(mem0.home, new)
    with mem0.opened() as ws:
        ws.apply(ws.plan.facts.edit(mem0.home, text=new))
        after = mem0.view(mem0.home, new)
        assert (after["text"], after["found"][0]) == (new, mem0.home)
        assert after["history"] == [*before["history"], ["UPDATE", "Ann lives in Lisbon", new]]
        assert after["links"] == {"ann:Osaka": [mem0.ramen, mem0.home], "bob:Quito": [mem0.flight]}
        assert mem0.ask(f"say(m, {new!r}, 'ann')") == []
        assert ws.facts.get(mem0.home).metadata["text_lemmatized"] == new
        ws.apply(ws.plan.undo())
    assert mem0.view(mem0.home, new) == before


def test_the_ledger_has_the_history_of_a_memory_that_was_deleted(agent, tmp_path):
    mem0 = Mem0(agent, tmp_path, None)
    mem0.ask(f"m.delete({mem0.home!r})")
    with mem0.opened() as ws:
        history = [(each.op, each.text or each.before, each.origin) for each in ws.ledger.history(mem0.home)]
    assert history[-1] == ("delete", "Ann lives in Lisbon", "recorded")
    assert history[0][0] == "create"


def test_mem0_agrees_with_an_expiry_a_pin_a_delete_and_an_add(mem0):
    before = mem0.view(mem0.home, "Lisbon")
    with mem0.opened() as ws:
        plan = ws.plan.facts.edit(mem0.home, metadata={"expiration_date": "2020-01-01"})
        assert not [warning for warning in plan.warnings if "still retrieves" in warning]
        ws.apply(ws.plan.facts.ttl(mem0.home, "0s"))
        expired = mem0.view(mem0.home, "Lisbon")
        assert (expired["text"], expired["found"]) == (before["text"], [mem0.ramen])
        ws.apply(ws.plan.undo())

        ws.apply(ws.plan.facts.delete(mem0.home))
        gone = mem0.view(mem0.home, "Lisbon")
        assert (gone["text"], gone["found"], gone["history"][-1][0]) == (None, [mem0.ramen], "DELETE")
        assert "ann:Lisbon" not in gone["links"]
        ws.apply(ws.plan.undo())
        assert mem0.view(mem0.home, "Lisbon") == before

        ws.apply(ws.plan.facts.add("mem0", "Ann surfs in Lisbon", id="new", owner="ann", ttl="30d"))
        ws.apply(ws.plan.facts.pin("new"))
    added = mem0.view("new", "Ann surfs in Lisbon")
    assert (added["found"][0], [event[0] for event in added["history"]]) == ("new", ["ADD", "UPDATE"])
    assert added["links"]["ann:Lisbon"] == [mem0.home, "new"]
    assert mem0.ask("m.get('new')")["metadata"]["pinned"] is True


def test_mem0_serves_a_pinned_memory_and_its_expiry_returns_with_an_unpin_or_an_undo(agent, tmp_path):
    def served():
        return mem0.home in mem0.ask("found(m, 'Lisbon')")

    mem0 = Mem0(agent, tmp_path, None)
    mem0.ask(f"m.update({mem0.home!r}, expiration_date='2020-01-01')")
    with mem0.opened() as ws:
        plans, expired = ws.plan.facts, ws.facts.get(mem0.home)
        ws.apply(plans.pin(mem0.home))
        assert served()
        ws.apply(ws.plan.undo())
        assert (served(), ws.facts.get(mem0.home)) == (False, expired)
        ws.apply(plans.edit(mem0.home, metadata={"pinned": True}))
        ws.apply(plans.ttl(mem0.home, "0s"))
        assert served()
        ws.apply(plans.unpin(mem0.home))
        assert not served()
        ws.apply(plans.pin(mem0.home))
        ws.apply(plans.ttl(mem0.home, None))
        ws.apply(plans.unpin(mem0.home))
        assert served()


@pytest.mark.parametrize("what", [{"text": "lisbon"}, {"owner": "ann"}])
def test_forget_reaches_history_messages_and_entities(mem0, what):
    for text in ("Ramen is better than in Lisbon", "Ramen is good"):
        # Mem0 unlinks entities only once it has opened their collection.
        mem0.ask(f"links(m) and m.update({mem0.ramen!r}, {text!r})")
    with mem0.opened() as ws:
        ws.apply(ws.plan.forget(**what))
    files = [mem0.history, *mem0.history.parent.glob("chroma/chroma.sqlite3")]
    assert not [file for file in files if b"lisbon" in file.read_bytes().lower()]
    left = mem0.view(mem0.flight, "Quito")
    assert (left["history"][0][0], left["links"]) == ("ADD", {"bob:Quito": [mem0.flight]})
    assert "Bob flies to Quito" in str(rows(mem0.history, "messages"))


def forget(mem0, *arguments, sources=None, exits=0):
    """Return the names of what is left."""
    named = [word for source in sources or mem0.sources for word in ("-s", source)]
    confirm = [] if "--check" in arguments else ["--yes"]
    answer = run_json("forget", *arguments, *confirm, *named, exits=exits)
    return {left["name"] for left in answer.get("receipt", answer)["left"]}


def store_verbatim(mem0, text, **scope):
    return mem0.ask(f"m.add({text!r}, infer=False, **{scope})['results'][0]['id']")


def purge_the_queue(mem0):
    """As a flush does. A server's queue is out of reach anyway."""
    for file in mem0.history.parent.glob("chroma/chroma.sqlite3"):
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute("UPDATE embeddings_queue SET metadata = NULL")


def test_deleted_memories_are_tied_to_their_owners_without_the_queue(mem0):
    # By the times of messages, by a link that an entity keeps, and by tierscope's own delete.
    for user, secret in (("bob", "Snores"), ("ann", "Takes zolpidem"), ("bob", "Bites his nails")):
        mem0.ask(f"m.delete(say(m, {secret!r}, {user!r})[0])")
    linked = store_verbatim(mem0, "Was jailed", user_id="ann")
    mem0.ask(f"m._upsert_entity('Leeds', 'PROPER', {linked!r}, {{'user_id': 'ann'}})")
    mem0.ask(f"m.delete({linked!r})")
    ours = [store_verbatim(mem0, f"Owes {user} money", user_id=user) for user in ("ann", "bob")]
    with mem0.opened() as ws:
        ws.apply(ws.plan.facts.delete(ours))
    purge_the_queue(mem0)
    before = fingerprint(mem0.history.parent)
    assert forget(mem0, "--owner", "ann", "--check", exits=3)
    assert fingerprint(mem0.history.parent) == before
    forget(mem0, "--owner", "ann")
    assert {row[3] for row in rows(mem0.history)} == {
        *("Bob flies to Quito on Sunday", "Snores", "Bites his nails", "Owes bob money", None)
    }
    assert {row[1] for row in rows(mem0.history, "messages")} == {"user_id=bob"}
    assert not [word for word in (b"zolpidem", b"jailed", b"Owes ann") if word in mem0.history.read_bytes()]
    forget(mem0, "--owner", "ann", "--check")


def test_a_memory_of_unknown_owner_is_kept_and_named_until_a_person_decides(agent, tmp_path):
    mem0 = Mem0(agent, tmp_path, None)
    gone = store_verbatim(mem0, "Takes zolpidem", user_id="bob")
    mem0.ask(f"m.delete({gone!r})")
    forget(mem0, "--owner", "ann")
    purge_the_queue(mem0)
    assert forget(mem0, "--owner", "ann", exits=1) == {"mem0-unowned"}
    forget(mem0, "--owner", "ann", "--accept", "mem0-unowned")
    assert "zolpidem" in str(rows(mem0.history))
    forget(mem0, "--text", gone)
    assert "zolpidem" not in str(rows(mem0.history))
    forget(mem0, "--owner", "ann")


def test_calls_that_overlap_leave_a_doubt_that_outlasts_the_owners_messages(agent, tmp_path):
    mem0 = Mem0(agent, tmp_path, None)
    mem0.ask("m.delete(say(m, 'Takes zolpidem', 'ann')[0])")
    mem0.ask("m.db.save_messages([{'role': 'user', 'content': 'Hello'}], 'user_id=bob')")
    purge_the_queue(mem0)
    for owner in ("ann", "ann", "bob"):
        assert forget(mem0, "--owner", owner, exits=1) == {"mem0-unowned"}
    assert {row[3] for row in rows(mem0.history)} == {"Takes zolpidem", None}
    assert {row[3] for row in rows(mem0.history, "messages")} == {None}


def test_what_was_filed_under_a_thread_of_the_owner_alone_is_theirs(agent, tmp_path):
    mem0 = Mem0(agent, tmp_path, None)
    store_verbatim(mem0, "Has a cat", user_id="ann", run_id="t1")
    mem0.ask("setattr(m.llm, 'fact', 'Was jailed in Leeds') or m.add('Was jailed in Leeds', run_id='t1')")
    mem0.ask("m.delete_all(run_id='t1')")
    store_verbatim(mem0, "Has a dog", user_id="ann", run_id="t1")
    forget(mem0, "--owner", "ann")
    assert not [
        file
        for file in (mem0.history, tmp_path / "chroma" / "chroma.sqlite3")
        if b"Leeds" in file.read_bytes()
    ]


@pytest.mark.parametrize("name", ["history.db", "elsewhere.db"])
def test_a_history_that_was_not_named_is_untouched_and_erased_once_it_is(agent, tmp_path, name):
    mem0, folder = Mem0(agent, tmp_path, None), tmp_path / "chroma"
    mem0.ask(f"m.delete({store_verbatim(mem0, 'Takes zolpidem', user_id='ann')!r})")
    store_verbatim(mem0, "Was jailed", user_id="ann")
    file = mem0.history.rename(tmp_path / name)
    before = file.read_bytes()
    assert forget(mem0, "--owner", "ann", sources=[folder], exits=1) == {"mem0-history"}
    assert file.read_bytes() == before
    forget(mem0, "--owner", "ann", sources=[folder, file])
    assert [row[3] for row in rows(file)] == ["Bob flies to Quito on Sunday"]


def test_a_write_cut_short_before_the_history_is_finished(agent, tmp_path, monkeypatch):
    mem0, log = Mem0(agent, tmp_path, ServedDatabase()), ServerWriter._log

    def locked(writer, edits):
        if edits:
            raise SourceError("history.db is locked.")
        log(writer, edits)

    with mem0.opened() as ws:
        with monkeypatch.context() as patch, pytest.raises(Incomplete):
            patch.setattr(ServerWriter, "_log", locked)
            ws.apply(ws.plan.facts.delete(mem0.home))
        ws.apply(ws.plan.finish(ws.journal.list()[0].id))
    view = mem0.view(mem0.home, "Lisbon")
    assert [event[0] for event in view["history"]] == ["ADD", "DELETE"]
    assert "ann:Lisbon" not in view["links"]


def test_a_folder_and_its_history_are_written_together_or_not_at_all(chroma_fixture):
    fixture = chroma_fixture("mem0-2.2.1")
    with closing(sqlite3.connect(fixture.path / "history.db")) as connection:
        connection.execute(
            "CREATE TRIGGER no BEFORE INSERT ON history BEGIN SELECT RAISE(ABORT, 'full'); END"
        )
    before = fingerprint(fixture.path)
    run("facts", "delete", fixture.expected["memories"][0]["id"], "-s", fixture.path, "--yes", exits=1)
    assert fingerprint(fixture.path) == before


@pytest.mark.parametrize("release", MEM0_RELEASES)
def test_the_history_shown_is_mem0s_own(chroma_fixture, release):
    fixture = chroma_fixture(f"mem0-{release}")
    histories = {m["id"]: fixture.expected["history"][m["id"]] for m in fixture.expected["memories"]}
    with tierscope.open([fixture.path]) as ws:
        for id, expected in histories.items():
            shown = [(event.before, event.after) for event in ws.facts.history(id)]
            assert shown == [(event["old_memory"], event["new_memory"]) for event in expected]
    id = max(histories, key=lambda id: len(histories[id]))
    shown = run_json("facts", "show", id, "-s", fixture.path)["history"]
    assert [event["action"] for event in shown] == ["add", "change", "change"]
    assert "History" in run("facts", "show", id, "-s", fixture.path / "history.db").output


def test_mem0_0_1_keeps_its_own_keys_and_is_said_to_ignore_an_expiry(chroma_fixture):
    fixture = chroma_fixture("mem0-0.1.118")
    with tierscope.open([fixture.path], embedder="support.chroma:embed") as ws:
        fact = next(fact for fact in ws.facts.scan() if "updated_at" not in fact.metadata)
        assert "ignores expiration_date" in " ".join(ws.plan.facts.ttl(fact, "1d").warnings)
        ws.apply(ws.plan.facts.edit(fact, text="Tea"))
        metadata = ws.facts.get(fact.id).metadata
    assert metadata.keys() - fact.metadata.keys() == {"updated_at"}
    assert metadata["hash"] == hashlib.md5(b"Tea").hexdigest()


@pytest.mark.parametrize("way", ["beside", "MEM0_DIR", "setting", "source", "folder"])
def test_a_history_kept_elsewhere_is_read_but_written_only_if_named(
    chroma_fixture, tmp_path, monkeypatch, way
):
    fixture = chroma_fixture("mem0-2.2.1")
    file = (tmp_path if way == "beside" else tmp_path / "far") / "history.db"
    file.parent.mkdir(exist_ok=True)
    shutil.move(fixture.path / "history.db", file)
    if way == "MEM0_DIR":
        monkeypatch.setenv(way, str(file.parent))
    settings = Settings(mem0_history=str(file) if way == "setting" else None)
    sources = {"source": [file, fixture.path], "folder": [tmp_path]}.get(way, [fixture.path])
    id, before = fixture.expected["memories"][0]["id"], file.read_bytes()
    with tierscope.open(sources, settings=settings) as ws:
        assert ws.facts.history(id)
        plan = ws.plan.facts.delete(id)
        ws.apply(plan)
    if way in ("beside", "MEM0_DIR"):
        assert "only guessed" in " ".join(plan.warnings)
        assert file.read_bytes() == before
    else:
        assert "tierscope" in rows(file)[-1]


def test_another_stores_history_is_left_alone_and_the_plan_warns(chroma_fixture, tmp_path, monkeypatch):
    fixture, other = chroma_fixture("mem0-2.2.1"), chroma_fixture("mem0-0.1.118").path
    (fixture.path / "history.db").unlink()
    monkeypatch.setenv("MEM0_DIR", str(other))
    (other / "chroma.sqlite3").unlink()
    before = fingerprint(other)
    with tierscope.open([tmp_path]) as ws:
        plan = ws.plan.facts.delete(fixture.expected["memories"][0]["id"])
        assert "history.db was not found" in " ".join(plan.warnings)
        ws.apply(plan)
    assert fingerprint(other) == before


def test_mem0_honours_the_cells_that_were_edited_in_a_csv_export(agent, tmp_path):
    mem0, file = Mem0(agent, tmp_path, None), tmp_path / "facts.csv"
    with mem0.opened() as workspace:
        with file.open("w", newline="") as stream:
            workspace.facts.export(stream, collection="mem0", format="csv")
        with file.open(newline="") as stream:
            rows = {row["id"]: row for row in csv.DictReader(stream)}
        rows[mem0.home] |= {"text": "Ann lives in Quito", "expires_at": "2090-03-01"}
        rows[mem0.flight]["owner"] = "ann"
        with file.open("w", newline="") as stream:
            csv.writer(stream).writerows([rows[mem0.home], *(row.values() for row in rows.values())])
        workspace.apply(workspace.plan.facts.import_file(file, replace=True))
        assert workspace.facts.get(mem0.home).metadata["expiration_date"] == "2090-03-01"
    seen = mem0.view(mem0.home, "Quito")
    assert (seen["text"], len(seen["found"])) == ("Ann lives in Quito", 3)
