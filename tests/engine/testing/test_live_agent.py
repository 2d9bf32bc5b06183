"""An agent as it ships: checkpoints on PostgreSQL, facts on a Chroma server."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.postgres import PostgresSaver

import tierscope
from support.chroma import ServedDatabase, embed
from support.cli import run, run_json
from support.graphs import config, line, talk
from support.postgres import PASSWORD, checkpoint_rows
from support.servers import free_port

TOKEN = "fake-chroma-token"
RULES = """version: 1
rules:
- name: honour-ttl
  expire: {then: archive}
- name: keep
  promote: {match: prefer, min_threads: 2, review: false, to: {collection: facts}}
"""


class Agent:
    def __init__(self, saver):
        saver.setup()
        self.served = ServedDatabase()
        self.facts = self.served.client.create_collection("facts", embedding_function=None)
        self.remember("home", "Ann lives in Porto.")
        self.remember("offer", "Ann has a voucher for the ferry.", expires_at="2020-01-01T00:00:00Z")
        self.graph = line(agent=self._recall).compile(checkpointer=saver)
        for thread in ("first", "second"):
            self.answer("I prefer the cello to the piano.", thread)

    def remember(self, id, text, **metadata):
        self.facts.add(
            [id], embed([text]), [{"user_id": "ann", "created_at": "2019-01-01", **metadata}], [text]
        )

    def answer(self, text, thread):
        talk(self.graph, text, thread=thread, user_id="ann")
        return self.said(thread)[-1]

    def said(self, thread):
        return [message.content for message in self.graph.get_state(config(thread)).values["messages"]]

    def _recall(self, state):
        found = self.facts.query(
            embed([state["messages"][-1].content]), where={"user_id": "ann"}, n_results=1
        )
        return {"messages": [AIMessage(found["documents"][0][0])]}


@pytest.fixture
def agent(postgres_url, monkeypatch):
    monkeypatch.setenv("TIERSCOPE_CHROMA_TOKEN", TOKEN)
    with PostgresSaver.from_conn_string(postgres_url) as saver:
        yield Agent(saver)


@pytest.fixture
def rules(tmp_path):
    (path := tmp_path / "rules.yaml").write_text(RULES)
    return path


def test_an_agent_runs_unharmed_while_it_is_followed_and_its_memory_is_mended(agent, postgres_url, rules):
    done, answered, asked = threading.Event(), threading.Event(), []

    def converse():
        while not done.wait(0.1):
            asked.append(f"Question {len(asked)}")
            agent.answer(asked[-1], "live")
            answered.set()

    sources = [postgres_url, agent.served.url]
    options = ["-s", sources[0], "-s", sources[1], "--embedder", "support.chroma:embed", "--yes"]
    with ThreadPoolExecutor() as pool, tierscope.open(sources) as workspace:
        running = pool.submit(converse)
        try:
            for write in (
                ["facts", "edit", "home", "--text", "Ann lives in Osaka."],
                ["threads", "edit", "first", "--message", "#2", "--text", "Noted."],
                ["rules", "apply", "-r", rules],
            ):
                pulse = workspace.pulse()
                run_json(*write, *options)
                answered.clear()
                assert answered.wait(60), running.exception(0)
                assert workspace.pulse() != pulse and not pulse.problems
                assert workspace.threads.show("live").messages[0].text == "Question 0"
        finally:
            done.set()
        running.result()
        assert [message.text for message in workspace.threads.show("live").messages] == agent.said("live")
    assert agent.said("live")[::2] == asked
    assert agent.said("first")[1] == "Noted."
    kept = ["Ann lives in Osaka.", "I prefer the cello to the piano."]
    assert sorted(agent.facts.get()["documents"]) == kept
    assert [agent.answer(text, "first") for text in kept] == kept


def test_each_command_answers_and_no_secret_is_shown_or_kept(agent, postgres_url, rules):
    sources, shown = ["-s", postgres_url, "-s", agent.served.url], []

    def ask(*command, exits=0):
        shown.append(run(*command, *sources, "--json", exits=exits).output)
        return shown[-1]

    def write(*command, exits=0):
        shown.append(run(*command, *sources, "--yes", "--json", exits=exits).output)
        return shown[-1]

    agent.answer("What should I play?", "third")
    before = checkpoint_rows(postgres_url), agent.served.content()
    assert "langgraph-postgres" in ask("status")
    shown.append(run("status", *sources).output)
    assert "reconstructed" in ask("context", "third")
    assert "not-promoted" in ask("why", "third", "--expect", "I prefer the cello to the piano.")
    assert "offer" in ask("doctor", exits=3)
    ask("threads", "show", "missing", exits=1)
    assert (checkpoint_rows(postgres_url), agent.served.content()) == before

    assert "honour-ttl" in write("rules", "apply", "-r", rules, "--embedder", "support.chroma:embed")
    write("threads", "delete", "second")
    assert "second" in ask("journal")
    write("undo")
    assert "write-ahead log" in write("forget", "--text", "Porto")
    assert "Porto" not in str([checkpoint_rows(postgres_url), agent.served.content()])

    kept = [file.read_bytes() for file in Path(os.environ["TIERSCOPE_HOME"]).rglob("*") if file.is_file()]
    assert kept
    for secret in (PASSWORD, TOKEN):
        assert not [text for text in shown if secret in text]
        assert not [data for data in kept if secret.encode() in data]


def test_an_undo_is_refused_against_a_copy_of_the_database(postgres_server, postgres_url):
    with PostgresSaver.from_conn_string(postgres_url) as saver:
        saver.setup()
        talk(line(agent=lambda _: {}).compile(checkpointer=saver), "Hello")
    operation = run_json("threads", "delete", "t", "-s", postgres_url, "--yes")["operation"]
    copy = postgres_server.new_database(copy_of=postgres_url)
    assert PASSWORD not in run("undo", operation, "-s", copy, "--yes", "--json", exits=4).output
    assert not checkpoint_rows(copy)
    run("undo", operation, "-s", postgres_url, "--yes")
    assert checkpoint_rows(postgres_url)


@pytest.mark.parametrize("url", [f"postgresql://agent:{PASSWORD}@127.0.0.1:PORT/db", "http://127.0.0.1:PORT"])
@pytest.mark.parametrize("command", ["status", "facts list", "forget --text Porto --yes"])
def test_a_server_that_is_down_is_an_error(url, command):
    said = run(*command.split(), "-s", url.replace("PORT", str(free_port())), "--json", exits=1).output
    assert "is running" in " ".join(said.split()) and PASSWORD not in said


def test_a_missing_driver_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    url = f"postgresql://agent:{PASSWORD}@127.0.0.1:{free_port()}/db"
    said = run("threads", "list", "-s", url, "--json", exits=1).output
    assert "tierscope[postgres]" in said and PASSWORD not in said
