"""`forget` exits 0 only when nothing that may be the person's is left."""

import sqlite3
from contextlib import closing

import pytest

from support.cli import run, run_json
from support.graphs import agent, talk
from support.langgraph_store import real_store


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = agent(tmp_path / "threads.db")
    talk(graph, "My manager is Ines.", thread="j1", user_id="joe")
    talk(graph, "Hello.", thread="b1", user_id="ben")
    put(("joe", "filesystem"), "notes", text="Manager: Ines")
    put(("ben", "filesystem"), "notes", text="Manager: Omar")
    return tmp_path


def put(namespace, key, **value):
    with real_store("store.db") as store:
        store.put(namespace, key, value)


def stored():
    with real_store("store.db") as store:
        return {(*item.namespace, item.key) for item in store.search((), limit=100)}


def threads():
    return {thread["id"] for thread in run_json("threads", "list")}


def names(answer, key="left"):
    return {leftover["name"] for leftover in answer["receipt"][key]}


def test_all_that_is_linked_to_the_owner_goes_and_nothing_else(here):
    graph = agent(here / "threads.db")
    for thread in ("anonymous", "anonymous-of-ben"):
        talk(graph, "Hi.", thread=thread)
    put(("memories", "joe"), "own", text="Rows", thread_id="anonymous")
    put(("memories", "ben"), "own", text="Swims", thread_id="anonymous-of-ben")
    put(("pool",), "from-their-thread", text="Has a cat", thread_id="j1")
    put(("pool",), "from-bens-thread", text="Has a dog", thread_id="b1")
    put(("joey", "filesystem"), "notes", text="Someone else")
    before = stored()

    found = run_json("forget", "--owner", "joe", "--check", "--read-only", exits=3)
    assert (found["receipt"]["erased"], stored()) == ([], before)

    receipt = run_json("forget", "--owner", "joe", "--yes")["receipt"]
    assert before - stored() == {
        ("joe", "filesystem", "notes"),
        ("memories", "joe", "own"),
        ("pool", "from-their-thread"),
    }
    assert threads() == {"b1", "anonymous-of-ben"}
    assert {"where": str(here / "store.db"), "what": "fact", "count": 3} in receipt["erased"]
    assert {str(here / "store.db"), str(here / "threads.db")} <= set(receipt["searched"])
    assert "No trace" in run("forget", "--owner", "joe", "--check").stdout


def test_records_with_no_owner_are_named_until_a_person_accepts_them(here):
    talk(agent(here / "threads.db"), "Hi.", thread="whose")
    put(("pool",), "loose", text="Has a cat")
    result = run("forget", "--owner", "joe", "--yes", exits=1)
    assert all(word in result.stderr for word in ("whose", "loose", "--accept"))
    assert "Done" not in result.stdout
    assert threads() == {"b1", "whose"}
    run("forget", "--owner", "joe", "--check", exits=1)
    answer = run_json("forget", "--owner", "joe", "--yes", "--accept", "no-owner:pool", exits=1)
    assert (names(answer), names(answer, "accepted")) == ({"no-owner:threads"}, {"no-owner:pool"})
    assert run_json("forget", "--owner", "joe", "--yes", "--accept", "no-owner")["receipt"]["complete"]


def test_their_words_under_another_owner_are_named_and_left(here):
    talk(agent(here / "threads.db"), "Joe here.", thread="both", user_id="joe")
    talk(agent(here / "threads.db"), "Ben here.", thread="both", user_id="ben")
    put(("memories", "ben"), "misfiled", text="Manager is Ines", thread_id="j1")
    assert names(run_json("forget", "--owner", "joe", "--yes", exits=1)) == {"shared:both", "misfiled"}
    assert ("memories", "ben", "misfiled") in stored()


def test_their_deleted_file_leaves_the_journal_too(here):
    run("facts", "delete", "notes", "--collection", "joe.filesystem", "--yes")
    run("threads", "delete", "j1", "--yes")
    run("forget", "--owner", "joe", "--check", exits=3)
    run("forget", "--owner", "joe", "--yes")
    assert all(operation["no_undo"] for operation in run_json("journal"))


@pytest.mark.parametrize("owner", ["Joe", "nobody", "filesystem"])
def test_an_owner_who_matches_nothing_is_an_error(here, owner):
    before = stored()
    said = run("forget", "--owner", owner, "--yes", exits=1).stderr
    assert "nothing was erased" in said
    assert ('Did you mean "joe"' in said) is (owner == "Joe")
    assert stored() == before


@pytest.mark.parametrize("what", [("--owner", "joe"), ("--text", "Manager: Ines")])
def test_databases_that_were_not_read_are_named(here, what):
    with closing(sqlite3.connect(here / "notes")) as other, other:
        other.execute("CREATE TABLE notes AS SELECT 'Manager: Ines' AS body")
    (here / "vectors.pkl").write_bytes(b"\x80\x04N.")
    (here / "broken.db").write_bytes((here / "threads.db").read_bytes()[:300])
    (here / ".langgraph_api").mkdir()
    (here / "readme.txt").write_text("No database.")
    unread = {str(here / name) for name in ("notes", "vectors.pkl", "broken.db", ".langgraph_api")}
    assert {each["location"] for each in run_json("status")["passed_over"]} == unread
    assert names(run_json("forget", *what, "--yes", exits=1)) == unread
    run("forget", *what, "--check", exits=3 if what[0] == "--text" else 1)
    run("forget", *what, "--yes", *(word for name in unread for word in ("--accept", name.split("/")[-1])))
    run("forget", *what, "--yes", "-s", "threads.db", "-s", "store.db")


def test_the_agents_own_table_beside_the_checkpoints_is_named_if_it_has_the_owner(here):
    with closing(sqlite3.connect(here / "threads.db")) as db, db:
        db.execute("CREATE TABLE titles AS SELECT 'j1' AS thread, 'About my manager' AS title")
    run("forget", "--owner", "ben", "--yes")
    assert "the table titles" in run("forget", "--owner", "joe", "--yes", exits=1).stderr


def test_a_longer_id_or_a_mere_number_in_a_name_is_not_the_owners(here):
    for owner in ("joe-ann", "1"):
        talk(agent(here / "threads.db"), "Hi.", thread=f"of-{owner}", user_id=owner)
    for namespace in (("notes-joe",), ("notes-joe-ann",), ("projects", "1", "notes"), ("1", "filesystem")):
        put(namespace, "k", text="A note")
    before = stored()
    for owner in ("joe", "1"):
        answer = run_json("forget", "--owner", owner, "--yes", exits=1)
        assert names(answer) == {"no-owner:projects.1.notes"}
    assert {item[0] for item in before - stored()} == {"joe", "notes-joe", "1"}


def test_another_agents_thread_with_the_same_id_is_named_and_kept(here):
    talk(agent(here / "other.db"), "I am Omar.", thread="j1")
    assert names(run_json("forget", "--owner", "joe", "--yes", exits=1)) == {"no-owner:threads"}
    assert [t["source"] for t in run_json("threads", "list") if t["id"] == "j1"] == [str(here / "other.db")]


def test_a_profile_under_the_owners_id_goes(here):
    for owner in ("joe", "ben"):
        put(("users",), owner, language="Dutch")
    run("forget", "--owner", "joe", "--yes")
    assert stored() == {("users", "ben"), ("ben", "filesystem", "notes")}


def test_a_namespace_that_may_be_theirs_is_never_passed_in_silence(here):
    talk(agent(here / "threads.db"), "Hi.", thread="chat-9", user_id="a.b@x.com")
    put(("memories", "a_b@x_com"), "k", text="Rows")
    put(("chat-9", "filesystem"), "k", text="Rows")
    put(("memories", "user_joe"), "k", text="Rows")
    put(("joe", "todos"), "k", text="Send the deck", owner="Ines")
    put(("memories", "shared"), "k", text="Has a cat")
    put(("users", "ben"), "k", text="Swims")
    put(("shared",), "k", text="Swims", user_id="ben")
    expected = {
        "joe": {"memories.user_joe", "joe.todos"},
        "a.b@x.com": {"memories.a_b@x_com", "chat-9.filesystem"},
    }
    for owner, places in expected.items():
        left = names(run_json("forget", "--owner", owner, "--check", exits=3))
        assert {name.removeprefix("namespace:") for name in left if name.startswith("namespace:")} == places
        assert "no-owner:memories.shared" in left


@pytest.mark.parametrize("folder", [".data", "a/b/c/d/e"])
def test_a_store_in_a_folder_that_is_not_searched_is_named_and_not_written(here, folder):
    (here / folder).mkdir(parents=True)
    talk(agent(store := here / folder / "more.db"), "Hi.", thread="j2", user_id="joe")
    assert names(run_json("forget", "--owner", "joe", "--yes", exits=1)) == {str(store)}
    assert run_json("threads", "list", "-s", store)
    run("forget", "--owner", "joe", "--yes", "-s", here, "-s", store)


def test_a_person_with_a_longer_id_keeps_their_undo(here):
    talk(agent(here / "threads.db"), "Hi.", thread="ja", user_id="joe-ann")
    put(("notes-joe-ann",), "deleted", text="A note")
    operation = run_json("facts", "delete", "deleted", "--yes")["operation"]
    run("forget", "--owner", "joe", "--yes")
    run("undo", operation, "--yes")
    assert ("notes-joe-ann", "deleted") in stored()


def test_a_task_that_names_them_in_another_persons_namespace_is_named_and_left(here):
    put(("memories", "ben"), "task", text="Send the invoice", owner="joe")
    assert names(run_json("forget", "--owner", "joe", "--yes", exits=1)) == {"no-owner:memories.ben"}
    assert ("memories", "ben", "task") in stored()
