"""Forget is judged by the bytes on the disk."""

import json
import pickle
import sqlite3
from contextlib import closing

import pytest
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

import tierscope
from support.cli import run, run_json
from support.files import AES_KEY
from support.graphs import agent, config, echo, line, saver, talk
from tierscope.state.database import StateDatabase
from tierscope.state.tombstones import Graveyard
from tierscope_core.forgetting import Forgetting

FACT = "d6e4b36c-dba1-5281-bf5a-37eabe1c2336"


def holding(text, *folders):
    """The files with the text in them, found without tierscope's own search."""
    spellings = {text.casefold(), json.dumps(text)[1:-1].casefold()}
    return [
        path.name
        for folder in folders
        for path in folder.rglob("*")
        if path.is_file()
        and any(s in path.read_bytes().decode(errors="replace").casefold() for s in spellings)
    ]


def say(path, *texts, serde=None, **configurable):
    """Talk, stop the agent, and return what it remembers."""
    checkpointer = saver(path, serde)
    with closing(checkpointer.conn):
        graph = line(agent=echo).compile(checkpointer=checkpointer)
        talk(graph, *texts, **configurable)
        return [message.content for message in graph.get_state(config()).values["messages"]]


@pytest.mark.parametrize(
    ("stored", "typed"),
    [("Zanzibar-77", "zANZIBAR-77"), ("Überstraße 9", "ÜBERSTRASSE 9"), ("秘密の鍵", "秘密の鍵")],
)
def test_no_byte_of_a_text_is_left(folder, home, stored, typed):
    say(folder / "own.db", f"Mine is {stored}, thanks.", "Next.")
    sources = ["-s", "own.db", "-s", "chroma"]
    run("facts", "add", "--collection", "facts", "--text", f"It is {stored}.", "--yes", *sources)
    assert {"own.db", "chroma.sqlite3", "state.db"} <= set(holding(stored, folder, home))
    run("forget", "--text", typed, "--reason", f"asked to drop {stored}", "--yes", *sources)
    assert holding(stored, folder, home) == []
    assert say(folder / "own.db", "More.")[::2] == ["Mine is [forgotten], thanks.", "Next.", "More."]
    assert run_json("journal", *sources)[0]["status"] == "applied"
    run("undo", "--yes", *sources, exits=4)


def test_no_byte_of_an_owner_is_left(folder, home):
    run("threads", "delete", "tent-refund", "--yes")
    unrelated = run_json("facts", "pin", FACT, "--reason", "Daniel noticed", "--yes")["operation"]
    others = [fact for fact in run_json("facts", "list") if fact["owner"] != "daniel"]
    run("forget", "--owner", "daniel", "--reason", "request of daniel", "--yes")
    assert holding("daniel", folder, home) == holding("Pecan Grove", folder, home) == []
    assert run_json("facts", "list") == others
    run("undo", unrelated, "--yes")


def test_text_that_survives_only_in_the_journal_or_a_reason(folder, home):
    never_recalled = "69904442-1320-5f6c-b029-720ee84a6483"
    edit = run_json("facts", "edit", never_recalled, "--text", "Yuki.", "--yes")["operation"]
    run("threads", "delete", "trip-porto", "--reason", "about Cards And Engraving", "--yes")
    run("forget", "--text", "cards and engraving", "--yes")
    assert holding("cards and engraving", folder, home) == []
    assert "forgotten" in run("undo", edit, "--yes", exits=4).stderr
    run("undo", "--yes")


def test_encrypted_text_is_erased_from_the_store_and_the_journal(tmp_path, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", AES_KEY)
    path, serde = tmp_path / "a.db", EncryptedSerializer.from_pycryptodome_aes()
    say(path, "Mine is Zanzibar.", "Next.", serde=serde)
    # The plan of a prune quotes no message, so the journal holds the text only encrypted.
    prune = run_json("threads", "prune", "--keep", "2", "--yes", "-s", path)["operation"]
    run("forget", "--text", "zanzibar", "--yes", "-s", path)
    assert say(path, "More.", serde=serde)[0] == "Mine is [forgotten]."
    assert "forgotten" in run("undo", prune, "--yes", "-s", path, exits=4).stderr


def test_pickle_is_named_and_the_rest_is_erased(tmp_path):
    path = tmp_path / "a.db"
    say(path, "Mine is Zanzibar.")
    say(path, "Hello.", thread="jar")
    with closing(sqlite3.connect(path)) as connection, connection:
        pickled = pickle.dumps({"note": "Zanzibar"})
        connection.execute("UPDATE writes SET type = 'pickle', value = ? WHERE thread_id = 'jar'", [pickled])
    said = run("forget", "--text", "zanzibar", "--yes", "--force", "-s", path, exits=1).stderr
    assert "pickle" in said
    assert "jar" in said
    assert say(path, "More.")[0] == "Mine is [forgotten]."


def test_forget_cut_short_is_not_called_done_until_it_is_run_again(tmp_path, home):
    say(tmp_path / "a.db", "Mine is Zanzibar.")

    def interrupt(what, *_):
        if what == "Clearing the journal":
            raise KeyboardInterrupt

    with tierscope.open(tmp_path / "a.db") as workspace:
        with pytest.raises(KeyboardInterrupt):
            workspace.apply(workspace.plan.forget(text="zanzibar"), progress=interrupt)
        assert "Run its command again" in workspace.journal.list()[0].recovery_hint
        workspace.apply(workspace.plan.forget(text="ZANZIBAR"))
        assert [operation.status for operation in workspace.journal.list()] == ["applied"]
    assert holding("zanzibar", tmp_path, home) == []


def test_only_a_salted_hash_is_remembered(tmp_path, monkeypatch):
    path, hashes = tmp_path / "a.db", []
    for home in (tmp_path / "one", tmp_path / "two"):
        monkeypatch.setenv("TIERSCOPE_HOME", str(home))
        talk(agent(path), "Mine is Zanzibar.")
        run("forget", "--text", "Zanzibar", "--yes", "-s", path)
        run("journal", "clear", "--yes", "-s", path)
        graveyard = Graveyard(StateDatabase(home), [str(path)])
        assert graveyard.holds_forgotten("in ZANZIBAR now")
        assert not graveyard.holds_forgotten("in Zagreb now")
        with closing(sqlite3.connect(home / "state.db")) as state:
            hashes += state.execute("SELECT hash FROM tombstones")
    assert len(set(hashes)) == 2


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("café", "CAFE\u0301"),
        ("café", "caf\\u00E9"),
        ("ΟΔΟΣ", "οδος"),
        ("a.*b", "A.*B"),
        ("got", "forgotgot"),
    ],
)
def test_any_spelling_is_found_and_blanked(typed, stored):
    forgetting = Forgetting(text=typed)
    assert forgetting.found_in(stored)
    assert forgetting.found_in(stored.encode())
    assert not forgetting.found_in(forgetting.blanked(stored))
    assert not forgetting.found_in("a cab")
