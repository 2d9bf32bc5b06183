import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

import tierscope
from support.chroma import ChromaAgent
from support.files import LANGGRAPH_RELEASES
from support.graphs import agent, config, echo, line, saver, talk
from tierscope_backends.langgraph import attach
from tierscope_backends.langgraph.reader import CheckpointReader
from tierscope_backends.langgraph.tables import CheckpointTables
from tierscope_core.text.terms import terms
from tierscope_core.threads import ThreadQuery

SEARCH = """
import sys, tierscope
with tierscope.open(sys.argv[1]) as workspace:
    for text in sys.stdin:
        print(len(workspace.threads.search(text.strip())), flush=True)
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TIERSCOPE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def db(tmp_path, home):
    graph = agent(tmp_path / "threads.db")
    for thread, text in {"a": "I keep a zebra", "b": "I keep a quokka", "c": "I keep a wombat"}.items():
        talk(graph, text, thread=thread, user_id=thread)
    return tmp_path / "threads.db"


def index_of(workspace):
    return workspace._parts.index


def found(db, text):
    with tierscope.open(db) as workspace:
        return sorted(hit.thread for hit in workspace.threads.search(text))


def indexed_bytes(home):
    return b"".join(path.read_bytes() for path in home.glob("index-*"))


def threads_read(workspace):
    reports = []
    index_of(workspace).update(lambda *report: reports.append(report))
    return len(reports)


def searcher(db):
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, "-c", SEARCH, db], stdin=pipe, stdout=pipe, text=True)


def ask(process, text):
    print(text, file=process.stdin, flush=True)
    return int(process.stdout.readline())


def test_only_what_changed_is_read_again(db, home):
    with tierscope.open(db) as workspace:
        assert threads_read(workspace) == 3
    with tierscope.open(db) as workspace:
        assert threads_read(workspace) == 0
        talk(agent(db), "and a yak", thread="b", user_id="b")
        assert threads_read(workspace) == 1
        assert [said.thread for said in index_of(workspace).said(terms("yaks"))] == ["b"]
    assert [path.stat().st_mode & 0o777 for path in home.glob("index-*")] == [0o600]


def test_cancelled_update_goes_on_where_it_stopped(db):
    def cancel(what, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with tierscope.open(db) as workspace, pytest.raises(KeyboardInterrupt):
        index_of(workspace).update(cancel)
    with tierscope.open(db) as workspace:
        assert threads_read(workspace) == 1
    assert found(db, "keep") == ["a", "b", "c"]


def test_processes_that_build_at_once_agree(db):
    processes = [searcher(db) for _ in range(2)]
    for process in processes:
        print("keep", file=process.stdin, flush=True)
    assert [process.communicate()[0] for process in processes] == ["3\n", "3\n"]
    with tierscope.open(db) as workspace:
        index_of(workspace).update()
        assert len(index_of(workspace).said(["keep"])) == 3


@pytest.mark.parametrize("harm", ["noise", "cut", "pages", "foreign", "old", "table"])
def test_damaged_or_foreign_file_is_rebuilt(db, home, harm):
    found(db, "keep")
    [path] = home.glob("index-*")
    data = path.read_bytes()
    if harm == "foreign":
        shutil.copyfile(db, path)
    elif harm in ("old", "table"):
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA user_version=1" if harm == "old" else "DROP TABLE contents")
    else:
        spoilt = {"noise": b"junk" * 999, "cut": data[:9000], "pages": data[:8192].ljust(len(data), b"\xff")}
        path.write_bytes(spoilt[harm])
    assert found(db, "keep") == ["a", "b", "c"]
    assert b"quokka" in indexed_bytes(home)


def test_home_that_cannot_be_made_leaves_the_index_in_memory(db, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TIERSCOPE_HOME", str(tmp_path / "file" / "home"))
    assert found(db, "quokka") == ["b"]


def test_deleted_thread_leaves_no_bytes(db, home):
    assert found(db, "quokka") == ["b"]
    saver(db).delete_thread("b")
    assert found(db, "quokka") == []
    assert b"uokka" not in indexed_bytes(home)


def test_changed_and_deleted_facts_are_noticed_and_leave_no_bytes(tmp_path, home):
    with ChromaAgent(tmp_path / "chroma") as chroma:
        chroma.add("facts", [("1", "Keeps a quokka", None), ("2", "Keeps a wombat", None)])
        with tierscope.open(tmp_path / "chroma") as workspace:
            index_of(workspace).update()
        assert b"quokka" in indexed_bytes(home)
        chroma.run("""
            facts = client.get_collection("facts")
            facts.delete(ids=["1"])
            facts.update(ids=["2"], documents=["Keeps a lizard"], embeddings=[[1, 1]])
        """)
    with tierscope.open(tmp_path / "chroma") as workspace:
        index_of(workspace).update()
        assert [fact.text for fact in index_of(workspace).facts(["keep"])] == ["Keeps a lizard"]
    assert b"uokka" not in indexed_bytes(home)
    assert b"ombat" not in indexed_bytes(home)


def test_only_changed_facts_are_read_again(tmp_path, home):
    def update():
        reports = []
        with tierscope.open(tmp_path / "chroma") as workspace:
            index_of(workspace).update(lambda what, done, total: reports.append(total))
            return reports, sorted(fact.owner for fact in index_of(workspace).facts(["keep"]))

    with ChromaAgent(tmp_path / "chroma") as chroma:
        chroma.add("facts", [(id, "Keeps bees", {"user_id": "ana"}) for id in "123"])
        assert update() == ([3], ["ana", "ana", "ana"])
        chroma.run('client.get_collection("facts").update(ids=["2"], metadatas=[{"user_id": "bob"}])')
        assert update() == ([1], ["ana", "ana", "bob"])
    with tierscope.open(tmp_path / "chroma") as workspace:
        workspace.apply(workspace.plan.facts.edit("1", metadata={"user_id": "cy"}))
        assert update()[1] == ["ana", "bob", "cy"]
        workspace.apply(workspace.plan.undo())
    assert update()[1] == ["ana", "ana", "bob"]
    with closing(sqlite3.connect(tmp_path / "chroma" / "chroma.sqlite3")) as connection, connection:
        connection.execute("UPDATE embedding_metadata SET string_value = 'di' WHERE string_value = 'bob'")
    assert update() == ([1], ["ana", "ana", "di"])


def test_forget_empties_an_index_that_another_process_holds_open(db, home):
    with searcher(db) as process:
        assert ask(process, "quokka") == 1
        with tierscope.open(db) as workspace:
            workspace.apply(workspace.plan.forget(text="quokka"))
        assert b"uokka" not in indexed_bytes(home)
        assert (ask(process, "quokka"), ask(process, "zebra")) == (0, 1)
    assert b"uokka" not in indexed_bytes(home)


def test_index_emptied_by_another_workspace_midway_is_filled_again(db):
    with tierscope.open(db) as first, tierscope.open(db) as second:
        pending = [index_of(second).clear]
        index_of(first).update(lambda what, done, total: done == 1 and pending and pending.pop()())
        assert len(index_of(first).said(["keep"])) == 3
        index_of(second).clear()
        assert len(first.threads.search("keep")) == 3


def test_head_edited_in_place_is_noticed(db):
    assert found(db, "gerbil") == []
    with closing(sqlite3.connect(db)) as connection, connection:
        query = "SELECT rowid, checkpoint, max(checkpoint_id) FROM checkpoints WHERE thread_id = 'b'"
        [(row, blob, _)] = connection.execute(query)
        edited = blob.replace(b"quokka", b"gerbil")
        connection.execute("UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?", [edited, row])
    assert found(db, "gerbil") == ["b"]


def test_progress_inside_a_subgraph_is_noticed(tmp_path, home):
    db, seen = tmp_path / "threads.db", []

    def look(state):
        seen.append(found(db, "inner words"))
        return {"messages": [AIMessage("inner words")]}

    graph = agent(db, inner=line(first=look, second=look).compile())
    graph.invoke({"messages": [HumanMessage("hi")]}, config(), durability="sync")
    assert seen == [[], ["t"]]


def test_store_that_turns_encrypted_is_indexed_in_memory(db, home, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", "k" * 16)
    with tierscope.open(db) as workspace:
        assert len(workspace.threads.search("keep")) == 3
        assert b"quokka" in indexed_bytes(home)
        sealed = saver(db, EncryptedSerializer.from_pycryptodome_aes())
        talk(line(agent=echo).compile(checkpointer=sealed), "I keep a gerbil", thread="d")
        assert len(workspace.threads.search("keep")) == 4
    assert found(db, "gerbil") == ["d"]
    assert b"gerbil" not in indexed_bytes(home)


def test_narrow_search_indexes_no_other_thread(db, home):
    with tierscope.open(db) as workspace:
        assert len(workspace.threads.search("keep", thread="a")) == 1
        assert indexed_bytes(home) == b""
        assert len(workspace.threads.search("keep", owner="b")) == 1
        assert b"wombat" not in indexed_bytes(home)


def test_search_decodes_only_the_threads_that_hold_the_text(db, monkeypatch):
    decoded, steps = [], CheckpointReader.steps
    monkeypatch.setattr(CheckpointReader, "steps", lambda r, name: decoded.append(name) or steps(r, name))
    assert (found(db, "ZEBRA"), decoded) == (["a"], ["a"])
    monkeypatch.delattr(CheckpointReader, "skim")
    monkeypatch.delattr(CheckpointReader, "revision_and_skim")
    assert (found(db, "quokka"), decoded) == (["b"], ["a", "b"])
    assert (found(db, "keep a z"), decoded) == (["a"], ["a", "b"])
    with tierscope.open(db) as workspace:
        assert threads_read(workspace) == 3
        assert index_of(workspace).said(["wombat"])[0].thread == "c"


def test_a_thread_that_was_passed_over_is_found_once_it_says_the_text_and_leaves_no_trace(db, home):
    assert found(db, "gerbil") == []
    call = {"id": "1", "name": "feed", "args": {"pet": "gerbil", "grams": 25}}
    agent(db).update_state(config("b"), {"messages": [AIMessage("", tool_calls=[call])]})
    assert found(db, '"gerbil", "grams": 25') == ["b"]
    saver(db).delete_thread("c")
    assert found(db, "gerbil") == ["b"]
    assert b"wombat" not in indexed_bytes(home)


def test_search_leaves_in_full_what_another_process_has_indexed_meanwhile(db, monkeypatch):
    monkeypatch.setattr(CheckpointReader, "revision", lambda reader: "at rest")
    with tierscope.open(db) as first, tierscope.open(db) as second:
        pending = [index_of(second).update]
        first.threads.search("gerbil", progress=lambda *_: pending and pending.pop()())
        assert len(index_of(second).said(["keep"])) == 3
    assert found(db, "zebra") == ["a"]


def test_search_takes_no_message_of_a_grown_thread_from_a_diagnosis_under_way(db):
    with tierscope.open(db) as workspace:
        index_of(workspace).update()
        talk(agent(db), "Hello again", thread="a", user_id="a")
        assert found(db, "gerbil") == []
        assert len(index_of(workspace).said(["zebra"])) == 1


@pytest.mark.parametrize("text", ["", "e", "THE", "?", "\ud800", "\0"])
def test_indexed_search_gives_what_reading_each_thread_gives(langgraph_fixture, text):
    with tierscope.open(langgraph_fixture().path) as workspace:
        threads = workspace.threads
        assert threads.search(text) == [hit for t in threads.list() for hit in threads.search(text, thread=t)]


@pytest.mark.parametrize("release", LANGGRAPH_RELEASES)
def test_skimming_gives_the_words_that_decoding_gives(langgraph_fixture, release):
    reader = attach(str(langgraph_fixture(release).path), tierscope.Settings()).threads
    skimmed = {thread.id: reader.skim(thread.id) for thread in reader.threads(ThreadQuery())}
    assert any(skimmed.values())
    for thread, texts in skimmed.items():
        assert texts in (None, {message.full_text for step in reader.steps(thread) for message in step.tail})


def test_without_the_key_no_search_goes_through_every_row_for_encryption(db, monkeypatch):
    monkeypatch.delenv("LANGGRAPH_AES_KEY", raising=False)
    monkeypatch.delattr(CheckpointTables, "any_encrypted")
    assert found(db, "zebra") == ["a"]


def test_a_lone_surrogate_does_not_find_question_marks(db):
    talk(agent(db), "Where is my zebra?", thread="d")
    assert (set(found(db, "zebra?")), found(db, "zebra\ud800")) == ({"d"}, [])
