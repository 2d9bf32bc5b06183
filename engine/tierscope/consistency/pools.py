"""Which facts may be compared with each other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from tierscope_core.facts import Fact

LONGEST_TEXT = 2000
"""Longer texts are documents: they can be copies of each other, but are not read for claims."""

_SCOPE_KEYS = ("agent_id", "app_id", "tenant", "tenant_id", "org_id", "project_id", "namespace")
"""An agent filters by these as it does by owner, so it never sees two scopes at once."""


def pools(facts: Iterable[Fact], now: datetime) -> Iterator[list[Fact]]:
    """The live facts of each owner in each collection, oldest first.

    Facts with no owner may be anybody's, so they are compared only where no fact of the collection has one.
    """
    found: dict[tuple[object, ...], list[Fact]] = defaultdict(list)
    owned = set()
    for fact in facts:
        if fact.owner is not None:
            owned.add((fact.source, fact.collection))
        if fact.is_history(now):
            continue
        if fact.text and not fact.text.isspace() and (fact.pinned or not fact.expired(now)):
            metadata = fact.metadata or {}
            scope = [(key, str(metadata[key])) for key in _SCOPE_KEYS if key in metadata]
            found[fact.source, fact.collection, fact.owner, *scope].append(fact)
    for (source, collection, owner, *_), pool in found.items():
        if len(pool) > 1 and (owner is not None or (source, collection) not in owned):
            yield sorted(pool, key=lambda fact: (written_at(fact), fact.id))


def written_at(fact: Fact) -> float:
    """When its text was last set, in seconds; 0 if that is unknown."""
    moment = fact.updated_at or fact.created_at
    return moment.timestamp() if moment else 0
