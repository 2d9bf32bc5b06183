"""`workspace.plan.facts`: plans that add, change and delete facts."""

import os
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from msgspec import UNSET, structs

from tierscope.facts.facts import Facts
from tierscope.state.tombstones import fact_tombstone
from tierscope.writes.facts.shapes import constants, wrapper_of
from tierscope.writes.preparer import Preparer
from tierscope.writes.writers import assemble, inferred_owners
from tierscope_core.errors import InvalidInput, NotFound, Refused
from tierscope_core.facts import Fact, FactQuery, metadata_matches
from tierscope_core.plans import Plan
from tierscope_core.requests import AddFact, DeleteFact, EditFact
from tierscope_core.util.plurals import counted
from tierscope_core.util.times import Clock, typed_duration

if TYPE_CHECKING:
    from tierscope.ledger.ledger import Ledger
    from tierscope.writes.facts.import_file import Importer

FactRef = Fact | str
"""A fact as it was read, or its whole id."""

_NEIGHBOURS = 20
_NO_TTL = ("none", "never", "off")


@dataclass(eq=False, repr=False)
class FactPlans:
    _facts: Facts
    _preparer: Preparer
    _now: Clock
    _open_importer: "Callable[[], Importer]"
    _open_ledger: "Callable[[], Ledger]"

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
        new_text = UNSET if text is None else _text(text)
        return self._edit(fact, "Edit", "already reads so", text=new_text, metadata=dict(metadata or {}))

    def restore(self, fact: FactRef, *, version: int | None = None, collection: str | None = None) -> Plan:
        """Put back an earlier text of a fact, by default the last that was lost. It may have been deleted."""
        from tierscope.ledger.texts import is_rendered
        from tierscope_core.text.clauses import clauses
        from tierscope_core.text.terms import term_set

        name, place = (fact, collection) if isinstance(fact, str) else (fact.id, fact.collection)
        versions = self._open_ledger().versions(name, collection=place)
        known, stored = versions[-1].fact, versions[-1].stored
        if known.id != name:
            raise InvalidInput(f'"{name}" is only part of an id. A write needs it whole: {known.id}')
        now = term_set(stored.text or "") if stored else frozenset()
        lost = [each for each in versions if not (each.is_current or (stored and term_set(each.text) <= now))]
        if version is not None and not 1 <= version <= len(versions):
            raise NotFound(f"Fact {name} has no version {version}. Its versions are 1 to {len(versions)}.")
        if version is None and not lost:
            raise NotFound(f"No earlier version of fact {name} is known.")
        chosen = lost[-1] if version is None else versions[version - 1]
        summary = f"Restore version {versions.index(chosen) + 1} of fact {name}"
        neighbours = self._facts.page(FactQuery(), limit=_NEIGHBOURS).facts
        like = stored or next((each for each in neighbours if each.source == known.source), None)
        wrapper = wrapper_of(chosen.fields, like)
        fields = {wrapper: chosen.fields} if wrapper else chosen.fields
        as_fields = bool(wrapper or (fields and like and is_rendered(like)))
        if stored and as_fields:
            added = {} if wrapper else dict.fromkeys(versions[-1].fields.keys() - fields.keys())
            plan = self.edit(stored, metadata=fields | added)
        elif stored:
            plan = self.edit(stored, text=chosen.text)
        elif known.collection:
            request = AddFact(
                collection=known.collection,
                id=name,
                text=None if as_fields else chosen.text,
                metadata=constants([each for each in neighbours if each.source == known.source]) | fields,
                owner=known.owner,
                created_at=self._now(),
            )
            store = self._preparer.places.store_of(known.collection, known.source or None)
            plan = assemble(summary, self._preparer.facts((), {store: [request]}))
        else:
            raise Refused(
                f"Nothing shows which collection held fact {name}. Add it with `tierscope facts add`."
            )
        dropped = (
            [each for each in clauses(stored.text or "") if not term_set(each) <= term_set(chosen.text)]
            if stored
            else []
        )
        warnings = (
            [f"This drops what the fact has gained since: {'; '.join(dropped)[:300]}"] if dropped else []
        )
        if not stored:
            warnings = [
                "Only what the agent's calls show comes back. Other metadata that it had is not known."
            ]
        return structs.replace(plan, summary=summary, warnings=(*plan.warnings, *warnings))

    def ttl(self, fact: FactRef, duration: timedelta | str | None) -> Plan:
        """Make the fact expire that long from now. None, or "none", removes its expiry."""
        if (expiry := self._expiry(duration)) is None:
            return self._edit(fact, "Remove the expiry of", "has no expiry", expires_at=None)
        return self._edit(fact, "Set the expiry of", "already expires then", expires_at=expiry)

    def pin(self, fact: FactRef) -> Plan:
        return self._edit(fact, "Pin", "is already pinned", pinned=True)

    def unpin(self, fact: FactRef) -> Plan:
        return self._edit(fact, "Unpin", "is not pinned", pinned=False)

    def delete(self, facts: FactRef | Iterable[FactRef]) -> Plan:
        listed = [facts] if isinstance(facts, Fact | str) else facts
        found = list({f.key: f for f in map(self._fact, listed)}.values())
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
        # A store can filter on plain values itself, which is faster than reading every fact.
        single = [(key, value) for key, value in metadata.items() if isinstance(value, str | int | float)]
        query = structs.replace(query, metadata=(*query.metadata, *single))
        found = [fact for fact in self._facts.scan(query) if metadata_matches(fact, metadata)]
        if not found:
            why = "No matching fact has expired." if query.expired_at else "No fact matches every filter."
            return Plan(summary="Delete 0 facts", warnings=(why,))
        if query.expired_at is None:
            plan = self.delete(found)
            inferred = inferred_owners((), found) if query.owner else ()
            return structs.replace(plan, warnings=(*plan.warnings, *inferred))
        # Spare the same facts that an `expire` rule spares.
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
        return self._open_importer().plan(path, collection, replace)

    def _edit(self, fact: FactRef, verb: str, already: str, **edits: Any) -> Plan:
        """`edits` are fields of `EditFact`. `already` words the warning for an edit that changes nothing."""
        found = self._fact(fact)
        changes = self._preparer.facts([EditFact(fact=found, at=self._now(), **edits)])
        return assemble(
            f"{verb} fact {found.id}", changes, warnings=[] if changes else [f"The fact {already}."]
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
