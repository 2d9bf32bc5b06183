"""Forget tells the text from what merely spells it, and finds it where nobody wrote it."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from support.chroma import ChromaAgent
from support.cli import run, run_json
from support.graphs import agent, config, talk

UUID = "d6e4b36c-7731-5281-bf5a-37eabe1c2336"
RECORD = {"timestamp": 1760007731, "tokens": 9, "order": UUID, "at": "2026-01-01T10:00:00.773100"}


@pytest.fixture(scope="module")
def chroma(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chance")
    with ChromaAgent(folder) as writer:
        writer.add("notes", [(UUID, "Likes jam.", RECORD), ("b", "Tim, Max, Ken: 7731", None)])
    return folder


@pytest.fixture
def sources(chroma, tmp_path):
    return ["-s", shutil.copytree(chroma, tmp_path / "chroma"), "-s", tmp_path / "own.db"]


def talked(path, text):
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    graph = agent(path, agent=lambda _: {"messages": [AIMessage("Ok.", usage_metadata=usage)]})
    graph.invoke({"messages": [HumanMessage(text, id=UUID)], "customer": RECORD}, config())
    return graph


@pytest.mark.parametrize("text", ["Tim", "Max", "Ken", "7731"])
def test_keys_ids_and_times_that_spell_a_short_text_are_left_alone(sources, tmp_path, text):
    graph = talked(tmp_path / "own.db", f"It is {text}.")
    run("forget", "--text", text, "--yes", *sources)
    state = graph.get_state(config()).values
    assert state["messages"][0].content == "It is [forgotten]."
    assert state["customer"] == RECORD
    assert [fact["id"] for fact in run_json("facts", "list", *sources)] == [UUID]


def test_a_table_of_the_application_that_holds_the_text_is_named(sources, tmp_path):
    talked(tmp_path / "own.db", "I am Tim.")
    with closing(sqlite3.connect(tmp_path / "own.db")) as connection:
        connection.executescript("CREATE TABLE crm (name); INSERT INTO crm VALUES ('TIM')")
    assert "table crm" in run("forget", "--text", "tim", "--yes", *sources, exits=1).stderr


def test_text_in_the_unused_room_of_an_index_is_erased(sources, tmp_path):
    talked(tmp_path / "own.db", "Hello.")
    files = [*tmp_path.glob("chroma/*/data_level0.bin"), *tmp_path.glob("chroma/*/length.bin")]
    assert len(files) == 2
    for path in files:
        path.write_bytes(path.read_bytes()[:-12] + b"Quixley Road")
    run("forget", "--text", "quixley road", "--yes", *sources)
    assert not any(b"Quixley" in path.read_bytes() for path in files)


def test_a_plan_shows_no_start_of_a_secret(sources, tmp_path):
    talked(tmp_path / "own.db", "Zanzibar has this key for us: sk-abcdefghijklmnopqrstuvwxyz123456")
    assert "abcdefgh" not in run("forget", "--text", "zanzibar", "--dry-run", *sources).output


def test_a_write_is_in_the_database_file_itself(tmp_path):
    graph = agent(tmp_path / "own.db")
    talk(graph, "One.")
    run(
        "threads",
        "fork",
        "t",
        "--at",
        graph.get_state(config()).config["configurable"]["checkpoint_id"],
        "--as",
        "u",
        "--yes",
        "-s",
        tmp_path / "own.db",
    )
    copy = shutil.copy(tmp_path / "own.db", tmp_path / "copy.db")
    assert len(agent(copy).get_state(config("u")).values["messages"]) == 2
