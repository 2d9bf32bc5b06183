"""The facts that a search finds. All of it reads the stores, and so runs off the screen's thread."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import structs

from tierscope import Fact, Workspace
from tierscope_console.tui.tabs.facts.filters import FactSearch
from tierscope_core.errors import AmbiguousId, NotFound
from tierscope_core.facts import FactQuery, FactSort
from tierscope_core.util.times import typed_time

MOST_RANKED = 200


@dataclass
class SearchResults:
    workspace: Workspace
    search: FactSearch
    sort: FactSort
    reverse: bool

    def page(self, offset: int, limit: int) -> tuple[Sequence[Fact], int]:
        if self.search.semantic:
            found = self._ranked()
        elif self.search.filters.keys() & {"thread", "message", "id"}:
            found = self._query.ordered(self.matching())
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
    def _query(self) -> FactQuery:
        filters, now = self.search.filters, self.workspace.now()
        return FactQuery(
            text=self.search.text or None,
            owner=filters.get("owner"),
            kind=filters.get("kind"),
            collection=filters.get("collection"),
            thread=filters.get("thread"),
            expired_at=now if "is" in filters else None,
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
