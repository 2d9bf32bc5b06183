"""Which facts may be compared with each other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from tierscope_core.facts import Fact
from tierscope_core.metadata.scopes import scope_of


def pools(facts: Iterable[Fact], now: datetime) -> Iterator[list[Fact]]:
    """The live facts of each scope in each collection, oldest first. Those with no scope are in none."""
    found: dict[tuple[object, ...], list[Fact]] = defaultdict(list)
    for fact in facts:
        is_live = not fact.is_history(now) and (fact.pinned or not fact.expired(now))
        if is_live and fact.text and not fact.text.isspace() and (scope := scope_of(fact)):
            found[fact.source, fact.collection, scope].append(fact)
    for pool in found.values():
        if len(pool) > 1:
            yield sorted(pool, key=lambda fact: (written_at(fact), fact.id))


def written_at(fact: Fact) -> float:
    """When its text was last set, in seconds; 0 if that is unknown."""
    moment = fact.updated_at or fact.created_at
    return moment.timestamp() if moment else 0
