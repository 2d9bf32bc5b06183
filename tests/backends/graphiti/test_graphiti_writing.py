import json
from contextlib import closing

import pytest

import tierscope
from support import falkor
from support.cli import run, run_json
from tierscope_backends import graphiti
from tierscope_backends.graphiti.server import FalkorServer, Unanswered
from tierscope_core.errors import Incomplete, Refused
from tierscope_core.plans import Change
from tierscope_core.settings import Settings


def test_delete_invalidates_once_keeps_the_embedding_and_is_undone_exactly(url, port):
    untouched, before = falkor.everything(port), falkor.edge(port, "omar", "bike")
    plan = run("facts", "delete", "bike", "lease", "-s", url, "--yes").stdout
    assert "Invalidate 2 facts" in plan
    assert "not erased" in plan
    after = falkor.edge(port, "omar", "bike")
    assert after.invalid_at == after.expired_at > before.created_at
    assert (after.fact, after.fact_embedding, after.episodes) == (before.fact, falkor.VECTOR, ["ep-5"])
    assert falkor.edge(port, "maya", "lease").invalid_at == after.invalid_at
    assert run_json("facts", "delete", "bike", "lisbon", "-s", url, "--yes")["operation"] is None
    run("undo", "-s", url, "--yes")
    assert falkor.everything(port) == untouched


def test_an_expiry_rule_invalidates_and_then_finds_nothing(url, port, tmp_path):
    rules = tmp_path / "rules.yaml"
    rules.write_text("version: 1\nrules:\n  - name: old\n    expire: {after: 30d}\n")
    options = ("-s", url, "-r", rules, "--now", "2025-06-15T00:00:00Z")
    assert "invalidated, not erased" in run("rules", "plan", *options).output
    applied = run_json("rules", "apply", *options, "--yes")
    assert {action["fact"] for action in applied["actions"]} == {"acme", "bike"}
    assert falkor.edge(port, "maya", "acme").expired_at
    assert run_json("rules", "apply", *options, "--yes")["actions"] == []


def test_other_writes_are_refused_and_forget_admits_what_is_left(url, port):
    untouched = falkor.everything(port)
    for words in (
        ("facts", "add", "--collection", "maya", "--text", "New"),
        ("facts", "edit", "acme", "--text", "Other"),
        ("facts", "ttl", "acme", "3d"),
        ("facts", "pin", "acme"),
        ("threads", "delete", "maya"),
        ("threads", "rollback", "maya", "--to", "ep-1"),
    ):
        run(*words, "-s", url, "--yes", exits=4)
    for asked, left in (
        (("--text", "works at"), "fact acme"),
        (("--text", "night owl"), "node Maya"),
        (("--owner", "omar"), "thread omar"),
    ):
        result = run("forget", *asked, "-s", url, "--yes", exits=1)
        assert "cannot erase" in result.output
        assert left in result.stderr
    assert falkor.everything(port) == untouched


def test_what_the_agent_wrote_meanwhile_stops_a_plan_and_an_undo(url, port):
    def cite(id):
        query = f"MATCH ()-[e {{uuid: '{id}'}}]->() SET e.episodes = e.episodes + ['ep-4']"
        falkor.command(port, "GRAPH.QUERY", "maya", query)

    with tierscope.open(url) as workspace:
        plan = workspace.plan.facts.delete(["acme", "porto"])
        cite("porto")
        with pytest.raises(Refused):
            workspace.apply(plan)
        assert falkor.edge(port, "maya", "acme").expired_at is None
        workspace.apply(workspace.plan.facts.delete("acme"))
    cite("acme")
    run("undo", "-s", url, "--yes", exits=4)


def test_a_write_that_lands_between_check_and_set_stops_the_whole_graph(url, port, monkeypatch):
    write = FalkorServer.write

    def overtaken(server, graph, query, **values):
        falkor.command(port, "GRAPH.QUERY", graph, "MATCH ()-[e {uuid: 'porto'}]->() SET e.fact = 'Other'")
        return write(server, graph, query, **values)

    monkeypatch.setattr(FalkorServer, "write", overtaken)
    run("facts", "delete", "acme", "porto", "-s", url, "--yes", exits=4)
    assert falkor.edge(port, "maya", "acme").expired_at is None


def test_a_write_cut_short_between_graphs_is_undone(url, port, monkeypatch):
    untouched, write = falkor.everything(port), FalkorServer.write

    def failing(server, graph, query, **values):
        if graph == "omar":
            raise Unanswered("Gone.")
        return write(server, graph, query, **values)

    with monkeypatch.context() as patch, tierscope.open(url) as workspace, pytest.raises(Incomplete):
        patch.setattr(FalkorServer, "write", failing)
        workspace.apply(workspace.plan.facts.delete(["acme", "bike"]))
    assert falkor.edge(port, "maya", "acme").expired_at
    run("undo", "-s", url, "--yes")
    assert falkor.everything(port) == untouched


def test_a_graph_of_several_pages_is_read_whole_and_written(url, port):
    query = (
        "UNWIND range(1, 5200) AS i CREATE (:Entity {uuid: 'a' + i})"
        "-[:RELATES_TO {uuid: 'E-' + i, group_id: 'omar', fact: 'Fact ' + i}]->(:Entity {uuid: 'b' + i})"
    )
    falkor.command(port, "GRAPH.QUERY", "omar", query)
    with tierscope.open(f"{url}/omar") as workspace:
        facts = workspace.facts.list()
        assert len({fact.id for fact in facts}) == len(facts) == 5201
        workspace.apply(workspace.plan.facts.delete(facts[:200]))
        assert len(list(workspace.facts.scan(tierscope.FactQuery(as_of=workspace.now())))) == 5001


def test_an_invalidation_as_the_first_release_journalled_it_is_applied_and_undone(url, port):
    untouched, now = falkor.everything(port), "2026-01-01T00:00:00+00:00"
    row = {"graph": "omar", "owner": "omar", "id": "bike", "text": falkor.edge(port, "omar", "bike").fact}
    row |= {"episodes": ["ep-5"], "before": [None, None], "after": [now, now]}
    change = Change(format=1, data=[json.dumps([row]).encode()])
    with closing(graphiti.attach(url, Settings())) as store:
        store.fact_writer.apply(change)
        assert falkor.edge(port, "omar", "bike").expired_at
        store.fact_writer.apply(store.fact_writer.reverse(change))
    assert falkor.everything(port) == untouched
