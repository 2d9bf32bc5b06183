"""One owner's threads are found without describing everyone else's."""

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver

import tierscope
from support import graphs
from tierscope_backends.langgraph import reader, tables

RUNS = {
    "ana-1": [{"user_id": "ana"}],
    "": [{"customer_id": "ana"}],
    "taken-over": [{"user_id": "bob"}, {"user_id": "ana"}],
    "named-at-first": [{"user_id": "ana"}, {}],
    "nobody's": [{}],
    "bob-1": [{"user_id": "bob", "note": "ana"}],
    "given-away": [{"user_id": "ana"}, {"user_id": "Zoë"}],
    "numbered": [{"user_id": 42.0}],
}


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    def fill(saver):
        graph = graphs.line(agent=graphs.echo).compile(saver)
        for thread, runs in RUNS.items():
            for run in runs:
                graphs.talk(graph, "hello", thread=thread, **run)
        graph.update_state(graphs.config("ana-1"), {"summary": "edited with no owner in the config"})

    if request.param == "sqlite":
        fill(graphs.saver(tmp_path / "a.db"))
        return tmp_path / "a.db"
    url = request.getfixturevalue("postgres_url")
    with psycopg.connect(url, autocommit=True) as connection:
        (saver := PostgresSaver(connection)).setup()
        fill(saver)
    return url


def test_only_threads_that_may_be_the_owner_s_are_described(store, monkeypatch):
    described, owner_of, warnings = set(), reader.thread_owner, []
    monkeypatch.setattr(tables, "_HEADS_IN_A_READ", 3)
    monkeypatch.setattr(
        reader, "thread_owner", lambda *ends: described.add(ends[0].thread) or owner_of(*ends)
    )
    with tierscope.open(store, on_warning=warnings.append) as workspace:
        own = {thread.id for thread in workspace.threads.list(owner="ana")}
        assert own == {"ana-1", "", "taken-over", "named-at-first"}
        assert described == {*own, "nobody's"}
        assert len(warnings) == 1
        every = workspace.threads.list()
        for owner in ("ana", "bob", "Zoë", "42", "an"):
            assert workspace.threads.list(owner=owner) == [each for each in every if each.owner == owner]
