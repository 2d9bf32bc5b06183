"""The search box's language, with filters such as `owner:ana`, and the facts that it finds."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from string import punctuation
from typing import Self

from msgspec import structs

from tierscope import AmbiguousId, Fact, FactQuery, NotFound, Workspace
from tierscope_console.tui.tabs.facts.deleted import deleted_facts
from tierscope_core.facts import FactSort
from tierscope_core.progress import Progress
from tierscope_core.util.times import typed_time

_FILTER = re.compile(
    r"(?<!\S)(owner|kind|collection|thread|message|id|entity|asof|half-life|"
    r"is(?=:(?:expired|deleted)\b)|by(?=:meaning\b))"
    r':("(?:[^"\\]|\\.)*"|\S+)',
    re.I,
)
MOST_RANKED = 200


@dataclass(frozen=True)
class FactSearch:
    text: str = ""
    filters: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, typed: str) -> Self:
        filters = {name.lower(): _unquoted(value) for name, value in _FILTER.findall(typed)}
        return cls(" ".join(filter(None, map(str.strip, _FILTER.split(typed)[::3]))), filters)

    @property
    def state(self) -> str:
        """`expired`, `deleted` or nothing."""
        return self.filters.get("is", "").lower().rstrip(punctuation)

    @property
    def semantic(self) -> bool:
        """A deleted fact has no vector, so those are searched by their words."""
        return bool(self.text and self.filters.keys() & {"by", "half-life"}) and self.state != "deleted"

    def with_filter(self, name: str, value: str | None) -> Self:
        """With one filter set, or taken away if `value` is None."""
        filters = {**self.filters, name: value}
        return replace(self, filters={key: held for key, held in filters.items() if held is not None})

    def __str__(self) -> str:
        return " ".join(
            [*(f"{name}:{_quoted(value)}" for name, value in self.filters.items()), self.text]
        ).lstrip()


def _quoted(value: str) -> str:
    # Stored values land in the box, so whatever a terminal would obey is escaped.
    return (
        value
        if re.fullmatch(r"[\w.@:/-]+", value)
        else json.dumps(value, ensure_ascii=not value.isprintable())
    )


def _unquoted(value: str) -> str:
    try:
        return str(json.loads(value)) if value.startswith('"') else value
    except ValueError:
        return value.strip('"')


@dataclass
class SearchResults:
    """All of this reads the stores, and so runs off the screen's thread."""

    workspace: Workspace
    search: FactSearch
    sort: FactSort
    reverse: bool
    progress: Progress

    def page(self, offset: int, limit: int) -> tuple[Sequence[Fact], int]:
        found: Sequence[Fact]
        if self.search.state == "deleted":
            found = self._deleted
        elif self.search.semantic:
            found = self._ranked()
        elif self.search.filters.keys() & {"thread", "message", "id"}:
            found = self._query.ordered(self.matching())
            # A link may name a fact that is gone.
            found = found or (self._deleted if "id" in self.search.filters else [])
        else:
            page = self.workspace.facts.page(self._query, offset=offset, limit=limit)
            return page.facts, page.total
        return found[offset : offset + limit], len(found)

    def matching(self) -> Iterator[Fact]:
        query, filters = self._query, self.search.filters
        if "id" in filters:
            facts = self._with_id(filters["id"])
        elif query.thread is not None:
            facts = filter(query.matches, self.workspace.facts.made_from(query.thread))
        else:
            facts = self.workspace.facts.scan(query)
        return (fact for fact in facts if filters.get("message") in (None, fact.provenance.message))

    @cached_property
    def _deleted(self) -> list[Fact]:
        found = deleted_facts(self.workspace, self._query, self.progress)
        return [fact for fact in found if self.search.filters.get("id") in (None, fact.id)]

    @cached_property
    def _query(self) -> FactQuery:
        filters, now = self.search.filters, self.workspace.now()
        return FactQuery(
            text=self.search.text or None,
            owner=filters.get("owner"),
            kind=filters.get("kind"),
            collection=filters.get("collection"),
            thread=filters.get("thread"),
            expired_at=now if self.search.state == "expired" else None,
            as_of=typed_time(filters["asof"], now) if "asof" in filters else None,
            entity=filters.get("entity"),
            sort=self.sort,
            reverse=self.reverse,
        )

    def _ranked(self) -> Sequence[Fact]:
        query = structs.replace(self._query, text=None)
        narrowed = query.kind or query.thread or query.expired_at or query.as_of or query.entity
        ranked = self.workspace.facts.search_semantic(
            self.search.text,
            collection=query.collection,
            owner=query.owner,
            half_life=self.search.filters.get("half-life"),
            limit=None if narrowed else MOST_RANKED,
        )
        return [fact for fact in ranked if query.matches(fact)][:MOST_RANKED]

    def _with_id(self, wanted: str) -> Iterator[Fact]:
        query = self._query
        facts: Iterable[Fact]
        try:
            facts = [self.workspace.facts.get(wanted, collection=query.collection)]
        except NotFound:
            facts = []
        except AmbiguousId:
            facts = self.workspace.facts.scan(query)
        # The id is whole, and must not pass for the start of another.
        return (fact for fact in facts if fact.id == wanted and query.matches(fact))
