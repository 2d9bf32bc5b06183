"""A write leaves the Store as the library's own `put` would."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import tierscope
from support.langgraph_store import ANN, real_store
from support.postgres import sql
from tierscope_core.errors import Refused

EMBEDDER = "support.langgraph_store:embed"
REFRESHING = {"refresh_on_read": True}


def select(source, statement):
    if "://" in source:
        return sql(source, statement)
    with closing(sqlite3.connect(source)) as connection:
        return connection.execute(statement).fetchall()


def vectors(source, key):
    return select(source, f"SELECT field_name, embedding FROM store_vectors WHERE key = '{key}' ORDER BY 1")


def test_a_field_that_is_newly_set_is_indexed_as_put_would(source):
    edits = {
        "more": ({"text": "tea"}, {"parts": ["rain", "cello"]}, None),
        "first": ({"n": 1}, {"text": "cello"}, None),
        "hidden": ({"text": "tea"}, {"parts": ["rain"]}, False),
        "unindexed": ({"text": "tea"}, {"title": "Porto"}, None),
    }
    with real_store(source) as store, tierscope.open(source, embedder=EMBEDDER) as workspace:
        # Only another namespace, far down the table, shows that `parts` is indexed.
        for number in range(60):
            store.put(ANN, f"a{number}", {"text": "tea", "title": "Drinks"})
        store.put(("weather",), "w", {"parts": ["rain"]})
        store.put(("docs",), "d", {"title": "Manual"}, index=["title", "$"])
        for key, (value, added, index) in edits.items():
            store.put(ANN, key, value, index=index)
            store.put(ANN, f"{key}-by-put", value | added, index=index)
            before = vectors(source, key)
            workspace.apply(workspace.plan.facts.edit(key, metadata=added))
            assert vectors(source, key) == vectors(source, f"{key}-by-put")
            workspace.apply(workspace.plan.undo())
            assert vectors(source, key) == before
        workspace.apply(workspace.plan.facts.add(".".join(ANN), "tea", id="new", metadata=edits["more"][1]))
        assert vectors(source, "new") == vectors(source, "more-by-put")


@pytest.mark.parametrize(("duration", "now"), [("0s", None), ("1d", "2020-01-01")])
def test_no_read_revives_an_item_that_is_meant_to_be_expired(source, duration, now):
    with real_store(source, REFRESHING) as store, tierscope.open(source, now=now) as workspace:
        store.put(ANN, "drink", {"text": "tea"}, ttl=60)
        workspace.apply(workspace.plan.facts.ttl("drink", duration))
        expiry = workspace.facts.get("drink").expires_at
        store.get(ANN, "drink")
        store.search(ANN)
        assert workspace.facts.get("drink").expires_at == expiry <= datetime.now(UTC)
        assert select(source, "SELECT ttl_minutes FROM store") == [(None,)]


def test_a_ttl_is_set_between_the_agents_reads_and_renewed_by_its_own_length(source):
    with real_store(source, REFRESHING) as store, tierscope.open(source) as workspace:
        store.put(ANN, "drink", {"text": "tea"}, ttl=60)
        plan = workspace.plan.facts.ttl("drink", "90s")
        store.get(ANN, "drink")
        workspace.apply(plan)
        assert select(source, "SELECT ttl_minutes FROM store") == [(2 if "://" in source else 1.5,)]
        store.get(ANN, "drink")
        assert workspace.facts.get("drink").expires_at <= datetime.now(UTC) + timedelta(minutes=2)
        workspace.apply(workspace.plan.undo())
        assert select(source, "SELECT ttl_minutes FROM store") == [(60,)]


def test_undo_brings_back_what_was_swept_for_our_ttl_but_not_what_the_agent_deleted(source):
    with real_store(source) as store:
        store.put(ANN, "drink", {"text": "tea"})
        with tierscope.open(source, now="2020-01-01") as workspace:
            workspace.apply(workspace.plan.facts.ttl("drink", "0s"))
            assert store.sweep_ttl() == 1
            workspace.apply(workspace.plan.undo())
        assert [(item.key, round(item.score)) for item in store.search(ANN, query="tea")] == [("drink", 1)]
        with tierscope.open(source) as workspace:
            workspace.apply(workspace.plan.facts.ttl("drink", "1d"))
            store.delete(ANN, "drink")
            with pytest.raises(Refused):
                workspace.plan.undo()


def test_the_warning_about_expired_items_allows_for_omit_expired(postgres_url):
    with real_store(postgres_url, {"omit_expired": True}) as store, tierscope.open(postgres_url) as workspace:
        store.put(ANN, "drink", {"text": "tea"})
        plan = workspace.plan.facts.ttl("drink", "0s")
        workspace.apply(plan)
        assert store.get(ANN, "drink") is None
    assert ["omit_expired" in warning for warning in plan.warnings] == [True]
