"""Mem0's reader and writer over a source of rows that is not Chroma."""

import sqlite3
from contextlib import closing
from copy import deepcopy

import pytest

from tierscope.testing import fact_writes, reads
from tierscope.testing.cycle import WriteCycle
from tierscope_backends import chroma
from tierscope_backends.mem0.reader import Mem0Facts
from tierscope_backends.mem0.writer import Mem0BatchWriter
from tierscope_backends.vector_store.rows import RowSource, StoredCollection, VectorRow
from tierscope_core.backend import Store
from tierscope_core.facts import FactQuery
from tierscope_core.forgetting import Forgetting
from tierscope_core.requests import DeleteFact
from tierscope_core.settings import Settings


class DictSource(RowSource):
    product = "A dict"

    def __init__(self, original):
        self.collections, self.points = [], {}
        for found in original.catalog():
            self.collections.append(
                StoredCollection(found.name, found.name, found.dimension, found.holds_facts)
            )
            rows = list(original.rows(found))
            vectors = original.vectors(found, [row.id for row in rows])
            self.points[found.name] = {row.id: (row.metadata, vectors[row.id]) for row in rows}

    def catalog(self):
        return self.collections

    def count(self, collection):
        return len(self.points[collection.id])

    def named(self, collection, ids):
        return {row.id: row for row in self.rows(collection) if row.id in ids}

    def rows(self, collection):
        return (
            VectorRow(id, metadata=deepcopy(point[0])) for id, point in self.points[collection.id].items()
        )

    def newest(self, collection, limit):
        return [*self.rows(collection)][::-1][:limit]

    def vectors(self, collection, ids):
        return {id: point[1] for id, point in self.points[collection.id].items() if id in ids}

    def embedding(self, collection):
        return "l2", None


class DictWriter(Mem0BatchWriter):
    def send(self, batch):
        for edit in batch:
            points = self._source.points[edit.collection]
            _, vector = points.pop(edit.id, (None, None))
            if edit.after:
                points[edit.id] = edit.after.metadata, edit.vector_after or vector


class DictStore(Store):
    kind = location = "dict"
    fact_writer = None

    def __init__(self, source, history):
        self.facts = Mem0Facts(source, self.location, Settings(mem0_history=str(history)))
        self.fact_writer, self.history = DictWriter(self.facts), history

    def version(self):
        return repr(self.facts.source.points)

    def events(self):
        with closing(sqlite3.connect(self.history)) as connection:
            return connection.execute("SELECT memory_id, event FROM history ORDER BY rowid").fetchall()


@pytest.fixture
def store(chroma_fixture):
    folder = chroma_fixture("mem0-2.2.1").path
    return DictStore(DictSource(chroma.attach(str(folder), Settings()).facts.source), folder / "history.db")


def test_it_keeps_the_contracts_and_each_undo_restores_the_history(store):
    before = store.events()
    for _, check in [*reads.checks(store), *fact_writes.checks(WriteCycle(store, store.events))]:
        check()
    assert store.events() == before


def test_a_delete_is_logged_and_a_forget_erases_the_owners_history(store):
    writer = store.fact_writer
    owner = next(fact.owner for fact in store.facts.scan(FactQuery()) if fact.owner)
    first, *others = store.facts.scan(FactQuery(owner=owner))
    writer.apply(writer.prepare([DeleteFact(first)], None))
    assert store.events()[-1] == (first.id, "DELETE")

    forgetting = Forgetting(owner=owner)
    assert writer.leftovers(forgetting)
    writer.apply(writer.prepare([DeleteFact(fact, forget=True) for fact in others], None))
    writer.scrub(forgetting)
    assert not {id for id, _ in store.events()} & {fact.id for fact in (first, *others)}
    assert store.events() and not writer.leftovers(forgetting)
