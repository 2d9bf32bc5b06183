"""Facts that say the same."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from math import inf

from tierscope.facts.consistency.pools import pools, written_at
from tierscope.facts.consistency.results import FactGroup
from tierscope_core.facts import Fact
from tierscope_core.metadata.scopes import may_differ_in_scope
from tierscope_core.progress import Progress, silent
from tierscope_core.text.groups import same_groups
from tierscope_core.text.terms import wording
from tierscope_core.text.thresholds import Certainty
from tierscope_core.util.groups import grouped
from tierscope_core.util.key_names import is_bookkeeping

_ONE_OCCASION_SECONDS = 3600


def find_duplicates(facts: Iterable[Fact], now: datetime, progress: Progress = silent) -> list[FactGroup]:
    groups: list[FactGroup] = []
    done = 0
    for pool in pools(facts, now):
        progress("Looking for duplicates", done, None)
        groups += _groups(pool)
        done += len(pool)
    return sorted(groups, key=lambda group: (not group.sure, -len(group.facts), group.facts[0].id))


def _groups(pool: Sequence[Fact]) -> Iterator[FactGroup]:
    for positions in same_groups(_texts(pool), pool[0].owner, Certainty.LIKELY):
        if len(positions) > 1:
            occasions = grouped((pool[at] for at in positions), _occasion).values()
            yield from (_group(sorted(same, key=_worth, reverse=True)) for same in occasions if len(same) > 1)


def _texts(facts: Sequence[Fact]) -> list[str]:
    return [" ".join((fact.text or "").split()) for fact in facts]


def _group(facts: list[Fact]) -> FactGroup:
    """`facts` say nearly the same, and the one to keep comes first."""
    kept = same_groups(_texts(facts), facts[0].owner, Certainty.SURE)
    pairs = sorted((at, first) for first, *rest in kept for at in rest)
    copies = [(facts[first], facts[at]) for at, first in pairs if not _may_recur(facts[first], facts[at])]
    if len({fact.text for fact in facts}) == 1:
        reason = "The same text" if copies else "The same episode, stored at different times"
    else:
        reason = "The same statement in other words" if len(kept) == 1 else "Nearly the same statement"
    return FactGroup(
        reason=reason,
        sure=bool(copies),
        owner=facts[0].owner,
        collection=facts[0].collection,
        facts=tuple(facts),
        removable=tuple(
            copy.id
            for first, copy in copies
            if not copy.pinned
            and _spelling(copy) == _spelling(first)
            and not _is_fetched_by_key(copy)
            and not may_differ_in_scope(copy, first)
            and _details(copy).items() <= _details(first).items()
        ),
    )


def _spelling(fact: Fact) -> tuple[str, list[str]]:
    """A symbol, such as a thumb up or down, may be all that differs."""
    text = fact.text or ""
    return wording(text), [sign for sign in text if unicodedata.category(sign) == "So"]


def _is_fetched_by_key(fact: Fact) -> bool:
    """An agent gets `shipping_address` or a file by its name, and would not look for a copy elsewhere."""
    return fact.id.startswith("/") or bool(fact.namespace and re.fullmatch(r"\D{4,}", fact.id))


def _occasion(fact: Fact) -> object:
    """Episodes about different orders differ. So do facts with no owner and other metadata."""
    return tuple(sorted(_details(fact).items())) if fact.kind == "episodic" or fact.owner is None else None


def _may_recur(first: Fact, second: Fact) -> bool:
    return first.kind == "episodic" and abs(written_at(first) - written_at(second)) > _ONE_OCCASION_SECONDS


def _details(fact: Fact) -> dict[str, str]:
    return {
        key: str(value)
        for key, value in (fact.metadata or {}).items()
        if value != fact.text and not is_bookkeeping(key)
    }


def _worth(fact: Fact) -> tuple[bool, float, int, float]:
    """The copy to keep is pinned, lives longest, has the most metadata, or else is the newest."""
    lifetime = fact.expires_at.timestamp() if fact.expires_at else inf
    return fact.pinned, lifetime, len(_details(fact)), written_at(fact)
