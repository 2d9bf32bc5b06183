"""The checks of the three readers."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import product
from typing import get_args

import pytest

from tierscope_core.backend import FactReader, Store, ThreadReader
from tierscope_core.errors import NotFound
from tierscope_core.facts import Fact, FactQuery, FactSort
from tierscope_core.messages import Message
from tierscope_core.recordings import ContextReader
from tierscope_core.threads import Thread, ThreadQuery, newest_first
from tierscope_core.util.ids import fits
from tierscope_core.util.to_json import to_json

Checks = Iterator[tuple[str, Callable[[], None]]]

_ABSENT = "no-such_record%"
_LAST_DAY = datetime(2999, 1, 1, tzinfo=UTC)


def checks(store: Store) -> Checks:
    if store.threads:
        for on_threads in (_thread_order, _thread_filters, _thread_finding, _steps_agree_with_states):
            yield on_threads.__name__, partial(on_threads, store.threads, store.location)
    if store.facts:
        for on_facts in (_collections, _fact_filters, _paging, _fact_finding, _holding, _stored_extras):
            yield on_facts.__name__, partial(on_facts, store.facts, store.location)
    if store.contexts:
        yield "recorded requests", partial(_requests, store.contexts, store.location)


def all_threads(reader: ThreadReader) -> list[Thread]:
    return list(reader.threads(ThreadQuery()))


def all_facts(reader: FactReader, query: FactQuery | None = None) -> list[Fact]:
    return sorted(reader.scan(query or FactQuery()), key=_name)


def _name(fact: Fact) -> tuple[str, str]:
    return fact.collection, fact.id


def _thread_order(reader: ThreadReader, location: str) -> None:
    threads = all_threads(reader)
    assert threads, "The store needs a thread."
    assert len({thread.id for thread in threads}) == len(threads)
    assert {thread.source for thread in threads} == {location}
    assert threads == sorted(threads, key=newest_first)
    assert len(reader.revisions(threads)) == len(threads)


def _thread_filters(reader: ThreadReader, _: str) -> None:
    threads = all_threads(reader)
    middle = threads[len(threads) // 2]
    for query in (
        *(ThreadQuery(owner=owner) for owner in {_ABSENT, *(thread.owner for thread in threads[:3])}),
        *(ThreadQuery(text=text) for text in (middle.id[1:].swapcase(), middle.owner, "%", "_")),
        ThreadQuery(since=middle.updated_at),
        ThreadQuery(until=middle.created_at),
        ThreadQuery(since=_LAST_DAY),
    ):
        assert list(reader.threads(query)) == list(filter(query.matches, threads)), query


def _thread_finding(reader: ThreadReader, _: str) -> None:
    threads = all_threads(reader)
    one = threads[-1]
    assert one in reader.find(one.id)
    for fragment in {one.id[:3], one.id[-3:], one.id[:3].swapcase(), "%", _ABSENT} - {t.id for t in threads}:
        assert {t.id for t in reader.find(fragment)} == {t.id for t in threads if fits(t.id, fragment)}
    with pytest.raises(NotFound):
        reader.state(one.id, _ABSENT)


def _steps_agree_with_states(reader: ThreadReader, _: str) -> None:
    for thread in all_threads(reader):
        steps = reader.steps(thread.id)
        ids = [step.snapshot.id for step in steps]
        assert sorted(reader.snapshot_ids(thread.id)) == sorted(ids)
        assert thread.head in ids
        assert thread.snapshots == sum(not step.snapshot.ns for step in steps)
        assert {*reader.sizes(thread.id), *reader.metadata(thread.id)} <= set(ids)
        if (texts := reader.skim(thread.id)) is not None:
            assert texts >= {message.full_text for step in steps for message in step.tail}
            assert not any(step.snapshot.unreadable for step in steps)
        revision, texts = reader.revision_and_skim(thread, lambda _: False)
        assert (revision, texts) == (reader.revisions([thread])[0], reader.skim(thread.id))
        assert reader.revision_and_skim(thread, lambda _: True)[0] == revision
        messages: dict[str | None, tuple[Message, ...]] = {}
        for step in steps:
            snapshot = step.snapshot
            assert snapshot.parent in messages or snapshot.parent not in ids, "A parent must come first."
            messages[snapshot.id] = messages.get(snapshot.parent, ())[: step.kept] + step.tail
            if not snapshot.unreadable:
                state = reader.state(thread.id, snapshot.id)
                assert (state.id, state.thread, state.ns) == (snapshot.id, thread.id, snapshot.ns)
                assert state.messages == messages[snapshot.id], f"{thread.id} at {snapshot.id}"


def _collections(reader: FactReader, location: str) -> None:
    facts, collections = all_facts(reader), reader.collections()
    assert facts, "The store needs a fact."
    assert len(set(map(_name, facts))) == len(facts)
    assert {fact.source for fact in facts} | {found.source for found in collections} == {location}
    names = [found.name for found in collections]
    assert names == sorted(set(names))
    assert {fact.collection for fact in facts} <= set(names)
    for found in collections:
        assert found.facts == sum(fact.collection == found.name for fact in facts), found.name
    for name in (None, *names):
        unowned = [fact for fact in facts if fact.owner is None and name in (None, fact.collection)]
        assert reader.count_unowned(name) == len(unowned), name
    times = [time for fact in facts for time in (fact.created_at, fact.updated_at, fact.expires_at) if time]
    assert all(time.tzinfo for time in times), "Times need a zone."


def _queries(facts: list[Fact]) -> list[FactQuery]:
    queries = [FactQuery(owner=_ABSENT), FactQuery(text="%"), FactQuery(expired_at=_LAST_DAY)]
    for fact in (facts[0], facts[len(facts) // 2], facts[-1]):
        values = [(k, v) for k, v in (fact.metadata or {}).items() if isinstance(v, str | int | float)]
        queries += [
            FactQuery(collection=fact.collection),
            FactQuery(owner=fact.owner),
            FactQuery(owner=fact.owner and fact.owner[:-1]),
            FactQuery(kind=fact.kind and fact.kind.upper()),
            FactQuery(text=(fact.text or "")[2:12].swapcase()),
            FactQuery(thread=fact.provenance.thread),
            FactQuery(expired_at=fact.expires_at),
            FactQuery(as_of=fact.created_at),
            FactQuery(as_of=fact.expires_at or fact.retired_at or _LAST_DAY),
            FactQuery(entity=fact.entities[0].swapcase() if fact.entities else _ABSENT),
            FactQuery(collection=fact.collection, metadata=tuple(values[:2])),
        ]
    return list(dict.fromkeys(queries))


def _fact_filters(reader: FactReader, _: str) -> None:
    facts = all_facts(reader)
    for query in _queries(facts):
        wanted = list(filter(query.matches, facts))
        assert all_facts(reader, query) == wanted, query
        page = reader.page(query, 0, 3)
        assert (page.facts, page.total) == (query.ordered(wanted)[:3], len(wanted)), query


def _paging(reader: FactReader, _: str) -> None:
    facts = all_facts(reader)
    size = len(facts) // 2 + 1
    for sort, reverse in product(get_args(FactSort), (False, True)):
        query = FactQuery(sort=sort, reverse=reverse)
        pages = [reader.page(query, 0, size), reader.page(query, size, None)]
        assert [fact for page in pages for fact in page.facts] == query.ordered(facts), query
        assert {page.total for page in pages} == {len(facts)}
    assert reader.page(FactQuery(), len(facts), 5).facts == []


def _fact_finding(reader: FactReader, _: str) -> None:
    facts = all_facts(reader)
    one = facts[-1]
    assert [f for f in facts if f.id == one.id] == sorted(
        (f for f in reader.find(one.id) if f.id == one.id), key=_name
    )
    for fragment in {one.id[:3], one.id[-3:], one.id[:3].swapcase(), "%", _ABSENT} - {f.id for f in facts}:
        assert sorted(reader.find(fragment), key=_name) == [f for f in facts if fits(f.id, fragment)]
    assert list(reader.named(one.collection, [one.id, _ABSENT])) == [one]
    marked = sorted((collection, id) for collection, id, _ in reader.marks())
    assert marked in ([], list(map(_name, facts)))


def _holding(reader: FactReader, _: str) -> None:
    facts = all_facts(reader)
    assert not reader.outnumbers(len(facts))
    asked = [[_ABSENT], ["%"], ['"'], ["e"]]
    for fact in (facts[0], facts[len(facts) // 2], facts[-1]):
        if words := (fact.text or "").swapcase().split():
            asked += [
                words[:1],
                [words[-1], words[0][1:3] or words[0]],
                [" ".join(words[:2])],
                [words[0], _ABSENT],
            ]
    for words in asked:
        wanted = [fact for fact in facts if all(FactQuery(text=word).matches(fact) for word in words)]
        assert sorted(reader.holding(words, len(facts)), key=_name) == wanted, words
        few = reader.holding(words, 2)
        assert len(set(map(_name, few))) == len(few) == min(2, len(wanted)), words
        assert all(fact in wanted for fact in few), words
        assert few == reader.holding(words, 2), words


def _stored_extras(reader: FactReader, _: str) -> None:
    for found in reader.collections():
        facts = all_facts(reader, FactQuery(collection=found.name))
        stored, space = reader.stored(facts), reader.vector_space(found.name)
        assert len(stored) == len(facts)
        to_json(stored)
        if (batches := reader.batches(FactQuery(collection=found.name))) is not None:
            pairs = sorted((pair for read in batches for pair in read()), key=lambda pair: _name(pair[0]))
            assert pairs == list(zip(facts, stored, strict=True)), found.name
        ids = [fact.id for fact in facts]
        assert set(reader.without_vectors(found.name, ids)) <= set(ids)
        vectors = [extra["vector"] for extra in stored if extra.get("vector") is not None]
        vectors += [vector for _, vector in (space.samples if space else [])]
        assert {len(vector) for vector in vectors} <= {space.dimension if space else None}


def _requests(reader: ContextReader, location: str) -> None:
    threads = [recorded.thread for recorded in reader.threads()]
    assert threads, "The store needs a request."
    assert threads == sorted(threads, key=newest_first)
    for thread in threads:
        requests = reader.requests(thread.id)
        assert (thread.snapshots, thread.head) == (len(requests), requests[-1].id)
        assert {(request.thread, request.source) for request in requests} == {(thread.id, location)}
        times = [request.at for request in requests if request.at]
        assert times == sorted(times)
        for message in requests[-1].messages[-1:]:
            if message.text:
                assert thread.id in reader.threads_sending(lambda text, sent=message.text: sent in text)  # type: ignore[misc]
    assert not reader.requests(_ABSENT)
