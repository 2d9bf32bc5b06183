"""The facts that a call may have left, including those that tierscope has changed or removed since."""

from collections.abc import Sequence
from datetime import datetime

from tierscope.index.index import Index, Owners
from tierscope.ledger.texts import phrase
from tierscope_core.facts import Fact


class FactLookup:
    def __init__(self, index: Index, replaced: Sequence[Fact], near: Sequence[str | None] = ()) -> None:
        """`replaced` are facts as they read before a write in the journal. `near` are the calls' owners."""
        self._index, self._replaced, self._near = index, replaced, near

    def facts_holding(self, text: str, *, owners: Owners = None) -> list[Fact]:
        wanted = phrase(text)
        earlier = (fact for fact in self._replaced if owners is None or fact.owner in owners)
        found = [fact for fact in earlier if wanted.strip() and wanted in phrase(fact.text or "")]
        return [*self._index.facts_holding(text, owners=owners, near=self._near), *found]

    def facts_quoted_in(self, text: str, *, before: datetime | None = None) -> list[Fact]:
        return self._index.facts_quoted_in(text, before=before, near=self._near)

    def facts_with_id(self, fact_id: str) -> list[Fact]:
        return self._index.facts_with_id(fact_id, near=self._near)
