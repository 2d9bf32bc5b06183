"""A whole `FactWriter` for a store that keeps each fact in one row."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.facts import Fact
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.batches import batched
from tierscope_core.kit.metadata_writer import changed_keys, fact_effect
from tierscope_core.kit.row_writer import RowEdit, RowWriter
from tierscope_core.plans import Change
from tierscope_core.requests import AddFact, DeleteFact, EditFact, FactRequest
from tierscope_core.writers import ChangeStatus, Embed, FactWriter

R = TypeVar("R")

FactName = tuple[str, str]
"""A fact's collection and id."""
Drafter = Callable[[AddFact | EditFact, R | None], R]
"""Gives a row as the request would leave it, from the row as it is. It writes nothing."""


class FactEdit(RowEdit[R], frozen=True):
    name: FactName


class FactRowWriter(RowWriter[FactEdit[R]], FactWriter):
    """Set `edit_type` to `FactEdit[YourRow]`, and write `get`, `put`, `drafter` and `fact`."""

    @abstractmethod
    def get(self, names: Sequence[FactName]) -> Mapping[FactName, R]:
        """Read these rows, and leave out those that are absent."""

    @abstractmethod
    def drafter(self, embed: Embed, warnings: list[str]) -> Drafter[R]:
        """Return the function that drafts the rows of one plan. It may add to the plan's `warnings`."""

    @abstractmethod
    def fact(self, row: R) -> Fact:
        """Return the row as the store's reader gives it."""

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        require_distinct(requests)
        names = [fact_name(request) for request in requests]
        edits, effects, warnings = [], [], list[str]()
        rows, draft = self.get(names), self.drafter(embed, warnings)
        for name, request in zip(names, requests, strict=True):
            before = rows.get(name)
            fact = None if before is None else self.fact(before)
            self.check(request, fact)
            after = None if isinstance(request, DeleteFact) else draft(request, before)
            if after != before:
                edits.append(FactEdit(name, before=before, after=after))
                effects.append(fact_effect(fact, None if after is None else self.fact(after)))
        return self.change(edits, effects, warnings) if edits else None

    def check(self, request: FactRequest, fact: Fact | None) -> None:
        """Raise `Refused` unless the request may be applied to the fact as it is stored now."""
        if why := self.refusal(fact_name(request)[0], type(request)):
            raise Refused(why)
        require_as_seen(request, fact)

    def with_rows(self, edits: Iterable[FactEdit[R]]) -> Iterator[tuple[FactEdit[R], R | None]]:
        """Yield each edit with its row as it is now."""
        for batch in batched(edits, self.edits_per_chunk):
            rows = self.get([edit.name for edit in batch])
            yield from ((edit, rows.get(edit.name)) for edit in batch)

    def statuses(self, edits: Iterable[FactEdit[R]]) -> Iterable[ChangeStatus]:
        return (edit.status(row) for edit, row in self.with_rows(edits))

    def holds(self, edit: FactEdit[R], forgetting: Forgetting) -> bool:
        return any(forgetting.is_in(self.fact(row)) for row in (edit.before, edit.after) if row is not None)

    def label(self, edit: FactEdit[R]) -> str:
        return f"fact {edit.name[1]} in {edit.name[0]}"


def fact_name(request: FactRequest) -> FactName:
    named = request if isinstance(request, AddFact) else request.fact
    return named.collection, named.id


def require_distinct(requests: Sequence[FactRequest]) -> None:
    if len(set(map(fact_name, requests))) < len(requests):
        raise InvalidInput("Each fact in a collection needs an id of its own.")


def fact_seen(request: FactRequest) -> Fact | None:
    """Return the fact as the person saw it when they asked, or None if they expect its id to be free."""
    return request.replaces if isinstance(request, AddFact) else request.fact


def require_as_seen(request: FactRequest, fact: Fact | None) -> None:
    """Raise unless the stored `fact` is the one that the request was made for."""
    seen = fact_seen(request)
    if fact and seen is None:
        raise InvalidInput(f'"{fact.collection}" already has a fact {fact.id}. Edit it, or use another id.')
    if seen is None:
        return
    if fact is None or fact.text != seen.text or changed_keys(fact.metadata, seen.metadata):
        raise changed_since_read(seen)
    if fact.owner not in (None, seen.owner):
        raise changed_since_read(seen)


def changed_since_read(fact: Fact) -> Refused:
    return Refused(f"Fact {fact.id} in {fact.collection} has changed since it was read. Look at it again.")
