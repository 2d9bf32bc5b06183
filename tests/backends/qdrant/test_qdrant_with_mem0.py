"""A write is proven when Mem0 and qdrant-client read it back. The server is the stand-in."""

import shlex
from contextlib import closing

import pytest
from langchain_core.messages import AIMessage

import tierscope
from support.cli import run, run_json
from support.frameworks import framework
from support.graphs import Chat, agent, talk
from tierscope_backends import qdrant
from tierscope_core.errors import Refused
from tierscope_core.facts import FactQuery
from tierscope_core.requests import DeleteFact
from tierscope_core.settings import Settings

EMBEDDER = "fixtures.qdrant.make_qdrant:embed"


def test_real_mem0_on_a_folder_and_on_a_server(qdrant_fixture, tmp_path, monkeypatch):
    """One test, so that the framework starts once."""
    with framework("qdrant_agent") as call:
        local, served = qdrant_fixture(), qdrant_fixture(name="served")
        url = f"http://127.0.0.1:{call('serve', served.folder)}"
        for store, source, place in (
            (local, local.folder, {"path": local.folder}),
            (served, url, {"url": url}),
        ):
            writes_are_read_back(call, store, [source, store.history], place)
        a_real_client_keeps_writes_out(call, local)
        a_fault_is_found_and_mended(call, local, tmp_path / "agent.db")
        monkeypatch.setattr("tierscope_backends.qdrant.server.source.PAGE", 2)
        the_server_is_paged_and_watched(call, served, url)


def writes_are_read_back(call, store, sources, place):
    def search(query):
        return call("search", place, store.history, query, "lena")

    flags = [part for source in sources for part in ("-s", source)]
    before = call("dump", place)
    with tierscope.open(sources, embedder=EMBEDDER) as ws:
        plan = ws.plan.facts.edit(store.home, text="Moved house last week")
        assert any("sparse" in warning for warning in plan.warnings)
        ws.apply(plan)
        ws.apply(ws.plan.facts.add("mem0", "Plays the cello", owner="lena"))
        ws.apply(ws.plan.facts.edit(store.flight, metadata={"seat": {"row": 2**40, "a.b": [None, -0.5]}}))
        ws.apply(ws.plan.facts.add("notes", "Tea", owner="cy", id="70000"))
        after = call("dump", place)
        assert (search("moved house")[0], search("cello")[0]) == ("Moved house last week", "Plays the cello")
        assert call("events", place, store.history, store.home) == ["ADD", "UPDATE", "UPDATE"]
        assert {each["payload"]["data"] for each in after["mem0_entities"].values()} == {"Quito", "Osaka"}
        flight = after["mem0"][store.flight]
        assert flight["payload"]["seat"] == {"row": 2**40, "a.b": [None, -0.5]}
        assert flight["vector"] == before["mem0"][store.flight]["vector"] and flight["vector"]["bm25"]
        assert (after["notes"]["70000"]["id"], list(after["notes"]["70000"]["vector"])) == (70000, ["body"])
        for _ in range(4):
            ws.apply(ws.plan.undo())
        assert rounded(call("dump", place)) == rounded(before)

    export = store.project / "export.json"
    export.write_text(run("facts", "export", "--collection", "mem0", *flags).stdout)
    run("facts", "delete", store.flight, *flags, "--yes")
    run("facts", "import", export, *flags, "--yes")
    assert rounded(call("dump", place)["mem0"]) == rounded(before["mem0"])

    assert call("remember", place, store.history, "Joe is learning Basque", "joe")
    run("forget", "--owner", "joe", *flags, "--accept", "mem0-unowned", "--yes")
    assert "joe" not in str(call("dump", place)).lower()
    assert b"Basque" not in store.history.read_bytes() and len(search("Lena")) == 2


def rounded(value):
    """The stand-in scales each vector to length 1 again."""
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [rounded(each) for each in value]
    return round(value, 4) if isinstance(value, float) else value


def a_real_client_keeps_writes_out(call, store):
    with tierscope.open(store.project) as ws:
        call("hold", store.folder)
        with pytest.raises(Refused, match="An agent has"):
            ws.apply(ws.plan.facts.delete([store.home]))
        call("let_go")


class Recalling(Chat, total=False):
    recall_memories: list


def a_fault_is_found_and_mended(call, store, checkpoints):
    """The agent saves a memory under the wrong user."""
    mem0 = {"path": store.folder}, store.history

    def recall(state, config):
        said, user = state["messages"][-1].text, config["configurable"]["user_id"]
        if "seat" in said and "?" not in said:
            call("remember", *mem0, said, "default")
        return {"recall_memories": call("search", *mem0, said, user)}

    def reply(state):
        known = [each for each in state["recall_memories"] if "seat" in each]
        return {"messages": [AIMessage(f"You told me: {known[0]}" if known else "I don't know.")]}

    def ask(thread):
        talk(graph, "Which seat do I prefer?", thread=thread, user_id="lena")
        return graph.get_state({"configurable": {"thread_id": thread}}).values["messages"][-1].text

    graph = agent(checkpoints, Recalling, recall=recall, reply=reply)
    talk(graph, "I always prefer a window seat on flights.", thread="first", user_id="lena")
    assert ask("second") == "I don't know."
    flags = "-s", store.project, "-s", checkpoints
    diagnosis = run_json("why", "second", "--expect", "I prefer a window seat", *flags)
    assert diagnosis["verdict"] == "wrong-owner"
    run(*shlex.split(diagnosis["fix"])[1:], "--yes")
    assert "window seat" in ask("third")


def the_server_is_paged_and_watched(call, store, url):
    with closing(qdrant.attach(url.replace("http", "qdrant"), Settings())) as server:
        assert server.identity == url
        points = call("dump", {"url": url})
        assert {(f.collection, f.id): f.metadata for f in server.facts.scan(FactQuery())} == {
            (name, id): point["payload"] for name in ("mem0", "notes") for id, point in points[name].items()
        }
        assert server.facts.find("no-such-id") == []
        stale = server.fact_writer.prepare([DeleteFact(*server.facts.find(store.home))], None)
        version = [server.version() for _ in range(2)][-1]
        assert server.version() == version
        call("update", {"url": url}, store.history, store.home, "Lena lives in Porto")
        assert server.version() != version
        with pytest.raises(Refused, match="has changed"):
            server.fact_writer.apply(stale)
