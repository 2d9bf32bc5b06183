"""Whatever is done to a store behind tierscope's back, a kept index answers as a new one does."""

import json
import random
import shutil
import sqlite3
from contextlib import closing, contextmanager
from itertools import count

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES

import tierscope
from support import graphs, recording
from support.chroma import ChromaAgent
from support.langgraph_store import real_store
from support.postgres import sql
from support.small_stores import changed
from tierscope.recorder import Recorder
from tierscope_backends.chroma.reader import ChromaFacts
from tierscope_backends.jsonl import log
from tierscope_backends.langgraph.reader import CheckpointReader

# All of one length, so that an edit changes no size.
PETS = ["quokka", "wombat", "gerbil", "lizard", "ferret"]
OWNERS = {"a": "ana", "b": "ana", "c": "bob"}


class InFile:
    """A store in one file. `say` is the agent's write, and the rest is done from outside."""

    name = "a.db"

    def __init__(self, folder, request):
        self.file, self.backup = folder / self.name, folder / "backup"
        self.sources = [self.file]

    def back_up(self):
        shutil.copy2(self.file, self.backup)

    def restore(self, rng):
        if rng.random() < 0.5:
            shutil.copy2(self.backup, self.file)
        else:
            shutil.copy2(self.backup, self.backup.with_name("next")).replace(self.file)

    def edit(self, rng, old, new):
        """In some of the rows, so that old snapshots are also edited alone."""
        with closing(sqlite3.connect(self.file)) as db, db:
            for table, column in self.texts:
                for rowid, value in db.execute(f"SELECT rowid, {column} FROM {table}").fetchall():
                    if value and rng.random() < 0.6:
                        pair = (old, new) if isinstance(value, str) else (old.encode(), new.encode())
                        update = f"UPDATE {table} SET {column} = ? WHERE rowid = ?"
                        db.execute(update, [value.replace(*pair), rowid])

    def delete(self, rng):
        changed(self.file, rng.choice(self.deletes))

    def insert(self, rng):
        changed(self.file, rng.choice(self.inserts))


class Sqlite(InFile):
    texts = (("checkpoints", "checkpoint"), ("writes", "value"), ("store", "value"))
    deletes = (
        "DELETE FROM checkpoints WHERE thread_id = 'b'",
        "DELETE FROM checkpoints WHERE checkpoint_id = (SELECT min(checkpoint_id) FROM checkpoints)",
        "DELETE FROM store WHERE key = (SELECT min(key) FROM store)",
    )
    inserts = (
        "INSERT INTO checkpoints SELECT 'copy', checkpoint_ns, checkpoint_id, parent_checkpoint_id, type,"
        " checkpoint, metadata FROM checkpoints WHERE thread_id = 'c' ON CONFLICT DO NOTHING",
        "INSERT INTO store (prefix, key, value, created_at, updated_at)"
        " SELECT prefix, key || 'x', value, created_at, updated_at FROM store"
        " WHERE true ON CONFLICT DO NOTHING",
    )

    def saver(self):
        return SqliteSaver.from_conn_string(str(self.file))

    def say(self, thread, text, key):
        with self.saver() as saver:
            saver.setup()
            graph = graphs.line(agent=graphs.echo).compile(checkpointer=saver)
            graphs.talk(graph, text, thread=thread, user_id=OWNERS[thread])
        with real_store(str(self.sources[0])) as store:
            origin = {"thread_id": thread} if thread == "a" else {}
            store.put(("users", OWNERS[thread]), key, {"text": text, **origin})


class Postgres(Sqlite):
    tables = ("checkpoints", "checkpoint_blobs", "checkpoint_writes", "store")

    def __init__(self, folder, request):
        self.url = request.getfixturevalue("postgres_url")
        self.sources = [self.url]

    def saver(self):
        from langgraph.checkpoint.postgres import PostgresSaver

        return PostgresSaver.from_conn_string(self.url)

    def back_up(self):
        sql(self.url, "DROP SCHEMA IF EXISTS backup CASCADE; CREATE SCHEMA backup")
        sql(self.url, ";".join(f"CREATE TABLE backup.{table} AS TABLE {table}" for table in self.tables))

    def restore(self, rng):
        refill = "TRUNCATE {0} CASCADE; INSERT INTO {0} TABLE backup.{0}"
        sql(self.url, ";".join(map(refill.format, self.tables)))

    def edit(self, rng, old, new):
        replaced = f"decode(replace(encode(blob, 'escape'), '{old}', '{new}'), 'escape')"
        some = f"right(split_part(version, '.', 1), 1)::int % 3 != {rng.randrange(3)}"
        sql(self.url, f"UPDATE checkpoint_blobs SET blob = {replaced} WHERE {some}")
        sql(self.url, f"UPDATE store SET value = replace(value::text, '{old}', '{new}')::jsonb")

    def delete(self, rng):
        sql(self.url, rng.choice(self.deletes))

    def insert(self, rng):
        sql(self.url, rng.choice(self.inserts))


class Recording(InFile):
    texts = (("pieces", "data"),)
    deletes = ("DELETE FROM requests WHERE thread = 'b'", "UPDATE requests SET reply = NULL")
    inserts = (
        "INSERT INTO requests (run, thread, at, owner, messages, tools)"
        " SELECT run || 'x', 'copy', at, owner, messages, tools FROM requests WHERE thread = 'c'",
    )

    def say(self, thread, text, key):
        graph = graphs.line(agent=recording.responder(recording.Model())).compile()
        recording.say(graph, Recorder(self.file), text, thread=thread, user_id=OWNERS[thread])


class EventLog(InFile):
    name = "a.jsonl"

    def say(self, thread, text, key):
        self.append({"thread_id": thread, "role": "user", "content": text, "user_id": OWNERS[thread]})
        self.append({"thread_id": thread, "role": "assistant", "content": "Noted. " + "." * 5000})
        self.remember(key, text, OWNERS[thread])

    def remember(self, key, text, owner):
        self.append({"id": key, "kind": "fact", "text": text, "user_id": owner})

    def append(self, event):
        with self.file.open("a") as file:
            print(json.dumps(event), file=file)

    def rewrite(self, change):
        self.file.write_text("".join(map(change, self.file.read_text().splitlines(keepends=True))))

    def edit(self, rng, old, new):
        self.rewrite(lambda line: line.replace(old, new) if rng.random() < 0.6 else line)

    def delete(self, rng):
        unwanted = rng.choice(['"thread_id": "b"', '"fact"'])
        self.rewrite(lambda line: "" if unwanted in line else line)

    def insert(self, rng):
        self.rewrite(lambda line: line + line.replace('"c"', '"copy"') * ('"c"' in line))


class Chroma(InFile):
    name = "chroma/chroma.sqlite3"
    texts = (("embedding_metadata", "string_value"),)
    deletes = ("DELETE FROM embedding_metadata WHERE key = 'user_id' AND id % 2",)
    inserts = ("INSERT OR IGNORE INTO embedding_metadata (id, key, bool_value) VALUES (2, 'pinned', 1)",)

    def __init__(self, folder, request):
        super().__init__(folder, request)
        self.talk = EventLog(folder, request)
        self.talk.remember = self.remember
        self.say, self.sources = self.talk.say, [self.file.parent, self.talk.file]

    def remember(self, key, text, owner):
        with ChromaAgent(self.file.parent) as agent:
            agent.add("facts", [(key, text, {"user_id": owner})])


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Opens the sources with the home folder of that name."""

    @contextmanager
    def open_in(home, sources):
        monkeypatch.setenv("TIERSCOPE_HOME", str(tmp_path / "homes" / str(home)))
        with tierscope.open(sources, now="2040-01-01", on_warning=lambda _: None) as workspace:
            yield workspace

    return open_in


def questions(pet):
    def traced(workspace):
        return [workspace.facts.traced(fact) for fact in workspace.facts.list()]

    return [
        lambda workspace: workspace.threads.search(pet),
        lambda workspace: workspace.threads.search(pet, owner="ana", limit=2),
        lambda workspace: workspace.why("a", expect=f"I keep a {pet}"),
        lambda workspace: workspace.why("c", wrong=f"I keep a {pet}"),
        lambda workspace: workspace.facts.made_from("a"),
        lambda workspace: [workspace.facts.traced(fact) for fact in workspace.facts.list()[-1:]],
        traced,
    ]


def answer(question, workspace):
    try:
        return tierscope.to_plain(question(workspace))
    except tierscope.TierscopeError as error:
        return str(error)


@pytest.mark.parametrize("seed", [1])
@pytest.mark.parametrize("kind", [Sqlite, Postgres, Recording, EventLog, Chroma])
def test_a_kept_index_answers_as_a_new_one(kind, seed, tmp_path, request, opened):
    rng, numbers, store = random.Random(seed), count(), kind(tmp_path, request)

    def say(thread):
        store.say(thread, f"I keep a {rng.choice(PETS)} and a {rng.choice(PETS)}", f"k{next(numbers)}")

    for thread in "abca":
        say(thread)
    store.back_up()
    edits = [lambda rng, old=old: store.edit(rng, old, rng.choice(PETS)) for old in rng.sample(PETS, 3)]
    changes = [*edits, store.delete, store.insert, store.restore]
    with opened("open", store.sources) as kept_open:
        for change in [lambda rng: None, *rng.sample(changes, len(changes))]:
            change(rng)
            if rng.random() < 0.4:
                say(rng.choice("abc"))
            for question in rng.sample(questions(rng.choice(PETS)), 3):
                with opened(next(numbers), store.sources) as fresh, opened("kept", store.sources) as again:
                    expected = answer(question, fresh)
                    assert answer(question, again) == expected
                    assert answer(question, kept_open) == expected


@pytest.mark.parametrize("kind", [Sqlite, Postgres, Recording, EventLog, Chroma])
def test_redacted_text_leaves_the_answers_and_the_index_file(kind, tmp_path, request, opened):
    store, everywhere = kind(tmp_path, request), random.Random()
    everywhere.random, everywhere.randrange = lambda: 0, lambda _: -1

    def traces(workspace):
        found = tierscope.to_json(
            [workspace.why("c", expect="I keep a pet"), workspace.threads.search("pet")]
        )
        files = b"".join(path.read_bytes() for path in workspace.home.glob("index-*"))
        return "uokka" in found, b"uokka" in files

    store.say("c", "I keep a pet, a quokka", "first")
    store.say("c", "What pet do I keep?", "second")
    with opened("open", store.sources) as workspace:
        assert traces(workspace) == (True, True)
        store.edit(everywhere, "quokka", "xxxxxx")
        if kind is Chroma:
            store.talk.edit(everywhere, "quokka", "xxxxxx")
        store.say("b", "Hello", "third")
        assert traces(workspace) == (False, False)


def test_an_unchanged_store_is_not_read_again(tmp_path, request, opened, monkeypatch):
    store = Sqlite(tmp_path, request)
    for thread in "abc":
        store.say(thread, f"I keep a {PETS[thread == 'a']}", thread)
    with opened("kept", store.sources) as workspace:
        hits = workspace.threads.search("wombat", limit=5)
    monkeypatch.setattr(CheckpointReader, "revisions", lambda _, threads: [1 / 0 for _ in threads])
    with opened("kept", store.sources) as workspace:
        assert workspace.threads.search("wombat", limit=5) == hits != []


def test_what_was_written_during_indexing_is_gone_once_a_backup_is_restored(tmp_path, request, opened):
    store = Sqlite(tmp_path, request)
    store.say("a", "I keep a wombat", "first")
    store.back_up()
    with opened("kept", store.sources) as workspace:
        pending = [("a", "I keep a quokka", "second")]
        workspace._parts.index.update(lambda *_: pending and store.say(*pending.pop()))
        store.restore(random.Random(1))
        assert workspace.threads.search("quokka") == []


def test_a_fact_is_checked_even_if_its_store_reports_no_change(tmp_path, request, opened, monkeypatch):
    store = Chroma(tmp_path, request)
    store.say("a", "I keep a quokka", "first")
    monkeypatch.setattr(ChromaFacts, "revision", lambda _: "the same")
    with opened("kept", store.sources) as workspace:
        index = workspace._parts.index
        index.update()
        changed(
            store.file, "UPDATE embedding_metadata SET string_value = replace(string_value, 'quokka', 'x')"
        )
        assert [fact.text for fact in index.facts(["keep"])] == ["I keep a x"]


def test_a_log_that_gets_its_first_fact_shows_it(tmp_path, request, opened):
    store = EventLog(tmp_path, request)
    store.append({"thread_id": "a", "role": "user", "content": "I keep a quokka"})
    with opened("open", store.sources) as workspace:
        pulse = workspace.pulse()
        assert not workspace.facts.attached
        store.remember("first", "Keeps a quokka", "ana")
        assert workspace.pulse().facts != pulse.facts
        assert [fact.text for fact in workspace.facts.list()] == ["Keeps a quokka"]


def test_a_search_checks_a_growing_log_that_was_only_just_checked(tmp_path, request, opened, monkeypatch):
    monkeypatch.setattr(log, "_REST_PER_CHECK", 10**9)
    store = EventLog(tmp_path, request)
    store.say("a", "I keep a quokka", "first")
    with opened("open", store.sources) as workspace:
        assert len(workspace.threads.search("quokka")) == 1
        store.rewrite(lambda line: line.replace("quokka", "xxxxxx"))
        store.say("b", "Hello", "second")
        assert workspace.threads.search("quokka") == []


@pytest.mark.parametrize("kind", [Sqlite, Postgres])
def test_an_edit_far_back_in_a_huge_thread_shows_in_an_open_workspace(kind, tmp_path, request, opened):
    store = kind(tmp_path, request)
    store.say("a", "I keep a quokka", "first")
    with store.saver() as saver:
        graph, config = graphs.line(agent=graphs.echo).compile(checkpointer=saver), graphs.config("a")
        graph.update_state(config, {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES)]})
        for letter in "xyz":
            graph.update_state(config, {"customer": {"photo": letter * 6_000_000}})
    with opened("open", store.sources) as workspace:
        assert workspace.threads.search("quokka")
        everywhere = random.Random()
        everywhere.random, everywhere.randrange = lambda: 0, lambda _: -1
        store.edit(everywhere, "quokka", "xxxxxx")
        assert workspace.threads.search("quokka") == workspace.threads.search("quokka", thread="a") == []
