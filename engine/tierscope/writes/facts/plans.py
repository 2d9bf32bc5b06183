"""`workspace.plan.facts`."""

import os
import uuid
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from msgspec import UNSET, structs

from tierscope.facts.facts import Facts
from tierscope.state.tombstones import fact_tombstone
from tierscope.writes.preparer import Preparer
from tierscope.writes.writers import assemble
from tierscope_core.errors import InvalidInput
from tierscope_core.facts import Fact, FactQuery, metadata_matches
from tierscope_core.plans import Plan
from tierscope_core.requests import AddFact, DeleteFact, EditFact
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import Clock, typed_duration

FactRef = Fact | str
"""A fact as it was read, or its whole id."""

_NO_TTL = ("none", "never", "off")


class FactPlans:
    def __init__(self, facts: Facts, preparer: Preparer, now: Clock) -> None:
        self._now = now
        self._facts = facts
        self._preparer = preparer

    def add(
        self,
        collection: str,
        text: str,
        *,
        id: str | None = None,
        owner: str | None = None,
        kind: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        ttl: timedelta | str | None = None,
        source: str | None = None,
    ) -> Plan:
        """The new fact's id is that of the plan's first effect."""
        request = AddFact(
            collection=collection,
            id=id or str(uuid.uuid4()),
            text=_text(text),
            metadata=dict(metadata or {}),
            owner=owner,
            kind=kind,
            created_at=self._now(),
            expires_at=self._expiry(ttl),
        )
        changes = self._preparer.facts((), {self._preparer.places.store_of(collection, source): [request]})
        return assemble(f"Add fact {request.id} to {collection}", changes)

    def edit(
        self, fact: FactRef, *, text: str | None = None, metadata: Mapping[str, Any] | None = None
    ) -> Plan:
        """`metadata` holds the keys to set; None removes one. The vector follows the text."""
        if text is None and not metadata:
            raise InvalidInput("Nothing to edit: give a new text, or metadata to set.")
        found = self._fact(fact)
        request = EditFact(
            fact=found,
            at=self._now(),
            text=UNSET if text is None else _text(text),
            metadata=dict(metadata or {}),
        )
        return self._edit("Edit", request, "already reads so")

    def ttl(self, fact: FactRef, duration: timedelta | str | None) -> Plan:
        """The fact expires that long from now. None, or "none", takes its expiry away."""
        request = EditFact(fact=self._fact(fact), at=self._now(), expires_at=self._expiry(duration))
        if request.expires_at is None:
            return self._edit("Remove the expiry of", request, "has no expiry")
        return self._edit("Set the expiry of", request, "already expires then")

    def pin(self, fact: FactRef) -> Plan:
        return self._edit(
            "Pin", EditFact(fact=self._fact(fact), at=self._now(), pinned=True), "is already pinned"
        )

    def unpin(self, fact: FactRef) -> Plan:
        return self._edit(
            "Unpin", EditFact(fact=self._fact(fact), at=self._now(), pinned=False), "is not pinned"
        )

    def delete(self, facts: FactRef | Iterable[FactRef]) -> Plan:
        listed = [facts] if isinstance(facts, Fact | str) else facts
        found = list({(f.source, f.collection, f.id): f for f in map(self._fact, listed)}.values())
        pinned = sum(fact.pinned for fact in found)
        erased = {self._preparer.writers.erases_facts(source) for source in {fact.source for fact in found}}
        verb = "Delete" if False not in erased else "Delete or invalidate" if True in erased else "Invalidate"
        return assemble(
            f"{verb} fact {found[0].id}" if len(found) == 1 else f"{verb} {counted(len(found), 'fact')}",
            self._preparer.facts(map(DeleteFact, found)),
            warnings=[f"This deletes {counted(pinned, 'pinned fact')}."] if pinned else [],
            tombstones=(fact_tombstone(fact.owner, fact.text) for fact in found if fact.text),
        )

    def delete_where(self, metadata: Mapping[str, Any] | None = None, query: FactQuery | None = None) -> Plan:
        """Delete every fact that has all these metadata values and matches the query."""
        if not metadata and query in (None, FactQuery()):
            raise InvalidInput("A filter is needed: with none, every fact would be deleted.")
        self._preparer.writers.require_writable()
        metadata, query = metadata or {}, query or FactQuery()
        # A store can look for single values without reading each fact whole.
        single = [(key, value) for key, value in metadata.items() if isinstance(value, str | int | float)]
        query = structs.replace(query, metadata=(*query.metadata, *single))
        found = [fact for fact in self._facts.scan(query) if metadata_matches(fact, metadata)]
        if not found:
            why = (
                "No fact matches every filter."
                if query.expired_at is None
                else "No matching fact has expired."
            )
            return Plan(summary="Delete 0 facts", warnings=(why,))
        if query.expired_at is None:
            return self.delete(found)
        # As an `expire` rule does.
        plan = self.delete(fact for fact in found if not (fact.pinned or fact.expiry_assumed))
        spared = {
            "pinned": sum(fact.pinned for fact in found),
            "with a TTL but no time of creation": sum(f.expiry_assumed and not f.pinned for f in found),
        }
        warnings = [
            f"Kept: {counted(count, 'expired fact')}, {why}. Delete by id to remove such a fact."
            for why, count in spared.items()
            if count
        ]
        return structs.replace(plan, warnings=(*plan.warnings, *warnings))

    def import_file(
        self, path: str | os.PathLike[str], *, collection: str | None = None, replace: bool = False
    ) -> Plan:
        """Add what `facts.export` wrote. A fact that is there but differs is replaced only with `replace`."""
        from tierscope.writes.facts.import_file import plan_import

        return plan_import(path, collection, replace, self._facts, self._preparer, self._now())

    def _edit(self, verb: str, request: EditFact, already: str) -> Plan:
        changes = self._preparer.facts([request])
        return assemble(
            f"{verb} fact {request.fact.id}", changes, warnings=[] if changes else [f"The fact {already}."]
        )

    def _fact(self, fact: FactRef) -> Fact:
        if isinstance(fact, Fact):
            return fact
        found = self._facts.get(fact)
        if found.id != fact:
            raise InvalidInput(f'"{fact}" is only part of an id. A write needs it whole: {found.id}')
        return found

    def _expiry(self, ttl: timedelta | str | None) -> datetime | None:
        if ttl is None or (isinstance(ttl, str) and ttl.strip().lower() in _NO_TTL):
            return None
        return self._now() + (typed_duration(ttl) if isinstance(ttl, str) else ttl)


def _text(text: str) -> str:
    if not text.strip():
        raise InvalidInput("The text is empty. To take a fact away, delete it.")
    return text
