"""The checks of a `FactWriter`."""

import random
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from uuid import uuid4

import pytest

from tierscope.testing.cycle import WriteCycle
from tierscope.testing.reads import Checks, all_facts
from tierscope_core.backend import FactReader
from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.facts import Fact
from tierscope_core.forgetting import Forgetting
from tierscope_core.plans import Change
from tierscope_core.requests import AddFact, DeleteFact, EditFact, FactRequest
from tierscope_core.writers import FactWriter

_TEXT = 'Conformance: it\'s 100% "naïve" \\ 東京 🚲'
_DAY = timedelta(days=1)


def checks(cycle: WriteCycle) -> Checks:
    reader, writer = cycle.store.facts, cycle.store.fact_writer
    if reader is None or writer is None:
        return
    on = _FactWrites(cycle, reader, writer)
    extras = [on.edit_metadata, on.expire, on.pin] if writer.keeps_metadata else [on.no_metadata]
    for request, its_checks in (
        (EditFact, [on.edit_text, *extras, on.stale_edit, on.overtaken_edit]),
        (AddFact, [on.add, on.taken_id]),
        (DeleteFact, [on.delete if writer.erases else on.invalidate]),
    ):
        if writer.refusal(on.fact().collection, request):
            yield f"refused {request.__name__}", partial(on.refused, request)
        else:
            yield from ((check.__name__, check) for check in its_checks)


class _FactWrites:
    def __init__(self, cycle: WriteCycle, reader: FactReader, writer: FactWriter) -> None:
        self._cycle, self._reader, self._writer = cycle, reader, writer
        self._now = datetime.now(UTC).replace(microsecond=0)

    def fact(self) -> Fact:
        """An ordinary fact, found afresh: a rough undo may have given the last one a new id."""
        facts = [fact for fact in all_facts(self._reader) if fact.text and not fact.pinned]
        facts = [fact for fact in facts if not fact.is_history(self._now)]
        assert facts, "The store needs a fact with a text."
        return max(
            facts, key=lambda f: (not f.expires_at, bool(f.owner), f.text in (f.metadata or {}).values())
        )

    def edit_text(self) -> None:
        fact = self.fact()
        assert self._edit(fact, text=fact.text) is None
        with self._cycle.written(self._writer, partial(self._edit, fact, text=_TEXT)) as change:
            edited = self._again(fact)
            assert (edited.text, edited.owner, edited.expires_at) == (_TEXT, fact.owner, fact.expires_at)
            assert [(e.action, e.id, e.before, e.after) for e in change.effects] == [
                ("change", fact.id, fact.text, _TEXT)
            ]
            assert self._writer.mentions(change, Forgetting(text="NAÏVE"))
            assert not self._writer.mentions(change, Forgetting(text="words that nobody stored"))

    def edit_metadata(self) -> None:
        fact = self.fact()
        with self._cycle.written(self._writer, partial(self._edit, fact, metadata={"checked_by": "suite"})):
            edited = self._again(fact)
            assert (edited.metadata or {})["checked_by"] == "suite"
            assert set(fact.metadata or {}) <= set(edited.metadata or {})

    def expire(self) -> None:
        fact, moment = self.fact(), self._now + 30 * _DAY
        with self._cycle.written(self._writer, partial(self._edit, fact, expires_at=moment)):
            expiring = self._again(fact)
            # Some stores keep only the day.
            assert (
                expiring.expires_at and abs(expiring.expires_at - moment) <= _DAY * 1.5
            )  # a date ends last at UTC-12
            with self._cycle.written(self._writer, partial(self._edit, expiring, expires_at=None)):
                assert self._again(fact).expires_at is None

    def pin(self) -> None:
        fact = self.fact()
        with self._cycle.written(self._writer, partial(self._edit, fact, pinned=True)):
            pinned = self._again(fact)
            assert pinned.pinned
            assert self._edit(pinned, pinned=True) is None
            with self._cycle.written(self._writer, partial(self._edit, pinned, pinned=False)):
                assert not self._again(fact).pinned

    def no_metadata(self) -> None:
        for edit in ({"metadata": {"checked_by": "suite"}}, {"expires_at": self._now}, {"pinned": True}):
            with pytest.raises(Refused):
                self._edit(self.fact(), **edit)

    def stale_edit(self) -> None:
        fact = self.fact()
        self._cycle.conflicting(
            self._writer, partial(self._edit, fact, text=_TEXT), partial(self._edit, fact, text="Meanwhile.")
        )

    def overtaken_edit(self) -> None:
        fact = self.fact()
        self._cycle.overtaken(
            self._writer,
            partial(self._edit, fact, text=_TEXT),
            lambda: self._edit(self._again(fact), text="Later."),
        )

    def add(self) -> None:
        request = self._addition(str(uuid4()))
        with self._cycle.written(self._writer, partial(self._prepare, request)) as change:
            [added] = [fact for fact in all_facts(self._reader) if fact.text == _TEXT]
            assert (added.collection, added.owner) == (request.collection, request.owner)
            assert [(effect.action, effect.after) for effect in change.effects] == [("add", _TEXT)]

    def taken_id(self) -> None:
        with pytest.raises((InvalidInput, Refused)):
            self._prepare(self._addition(self.fact().id))

    def delete(self) -> None:
        fact, facts = self.fact(), all_facts(self._reader)
        with self._cycle.written(self._writer, partial(self._prepare, DeleteFact(fact))) as change:
            assert all_facts(self._reader) == [other for other in facts if other != fact]
            assert [(effect.action, effect.id) for effect in change.effects] == [("remove", fact.id)]
            if fact.owner:
                assert self._writer.mentions(change, Forgetting(owner=fact.owner))

    def invalidate(self) -> None:
        fact = self.fact()
        stored = self._reader.stored([fact])
        with self._cycle.written(self._writer, partial(self._prepare, DeleteFact(fact))) as change:
            kept = self._again(fact)
            assert kept.is_history(self._now)
            assert (kept.text, self._reader.stored([kept])) == (fact.text, stored)
            assert [(effect.action, effect.id) for effect in change.effects] == [("change", fact.id)]
            assert self._prepare(DeleteFact(kept)) is None
            with pytest.raises(Refused):
                self._prepare(DeleteFact(fact))
        with pytest.raises(Refused):
            self._prepare(DeleteFact(fact, forget=True))

    def refused(self, kind: type[FactRequest]) -> None:
        requests: list[FactRequest] = [
            self._addition(str(uuid4())),
            EditFact(fact=self.fact(), at=self._now, metadata={"checked_by": "suite"}),
            DeleteFact(self.fact()),
        ]
        with pytest.raises(Refused):
            self._prepare(next(request for request in requests if isinstance(request, kind)))

    def _addition(self, id: str) -> AddFact:
        like = self.fact()
        return AddFact(collection=like.collection, id=id, text=_TEXT, owner=like.owner, created_at=self._now)

    def _again(self, fact: Fact) -> Fact:
        [found] = self._reader.named(fact.collection, [fact.id])
        return found

    def _edit(self, fact: Fact, **changes: Any) -> Change | None:
        return self._prepare(EditFact(fact=fact, at=self._now, **changes))

    def _prepare(self, request: FactRequest) -> Change | None:
        return self._writer.prepare([request], self._embed)

    def _embed(self, collection: str, texts: Sequence[str]) -> list[list[float]]:
        """Stands in for the agent's embedder: the suite never judges a ranking."""
        space = self._reader.vector_space(collection)
        dimension = (space.dimension if space else None) or 8
        return [[numbers.random() for _ in range(dimension)] for numbers in map(random.Random, texts)]
