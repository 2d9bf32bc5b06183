"""Facts that say the same."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from math import inf

from tierscope.facts.consistency.pools import LONGEST_TEXT, pools, written_at
from tierscope.facts.consistency.results import FactGroup
from tierscope_core.facts import Fact
from tierscope_core.metadata.scopes import may_differ_in_scope
from tierscope_core.progress import Progress, silent
from tierscope_core.text import vocabulary
from tierscope_core.text.claims import statement, stems
from tierscope_core.text.grouping import close_groups, loose_groups
from tierscope_core.text.terms import framing_terms, is_number, wording
from tierscope_core.text.wordwise import terms_in
from tierscope_core.util.key_names import is_bookkeeping

_FEWEST_TERMS_TO_EXTEND = 3
_ONE_OCCASION_SECONDS = 3600


def find_duplicates(facts: Iterable[Fact], now: datetime, progress: Progress = silent) -> list[FactGroup]:
    groups: list[FactGroup] = []
    done = 0
    for pool in pools(facts, now):
        progress("Looking for duplicates", done, None)
        groups += (group for alike in _alike(pool) for group in _groups(alike))
        done += len(pool)
    return sorted(groups, key=lambda group: (not group.sure, -len(group.facts), group.facts[0].id))


def _alike(pool: Sequence[Fact]) -> Iterator[list[Fact]]:
    """Sets of facts with the same terms, or one more. It is far cheaper than reading each as a claim."""
    idle = framing_terms(pool[0].owner) | stems(vocabulary.FILLERS) | stems(vocabulary.LIKING)
    by_terms: dict[frozenset[str] | str, list[Fact]] = defaultdict(list)
    for fact in pool:
        text = fact.text or ""
        found = terms_in(text) - idle if len(text) <= LONGEST_TEXT else None
        by_terms[found or " ".join(text.split())].append(fact)
    totals = {sum(map(hash, key)) for key in by_terms if isinstance(key, frozenset)}
    for key in list(by_terms):
        if isinstance(key, frozenset) and len(key) > _FEWEST_TERMS_TO_EXTEND:
            total = sum(map(hash, key))
            for term in sorted(term for term in key if total - hash(term) in totals):
                if not is_number(term) and (base := key - {term}) in by_terms:
                    by_terms[base] += by_terms.pop(key)
                    break
    return (alike for alike in by_terms.values() if len(alike) > 1)


def _groups(alike: list[Fact]) -> Iterator[FactGroup]:
    texts = [" ".join((fact.text or "").split()) for fact in alike]
    if len(set(texts)) == 1:
        close = loose = [list(range(len(alike)))]
    else:
        read = {text: statement(text, alike[0].owner) for text in set(texts)}
        statements = [read[text] for text in texts]
        close, loose = close_groups(statements), loose_groups(statements)
    classes = {position: number for number, members in enumerate(close) for position in members}
    for members in loose:
        occasions: dict[object, list[int]] = defaultdict(list)
        for position in members:
            occasions[_occasion(alike[position])].append(position)
        for same in occasions.values():
            if len(same) > 1:
                same.sort(key=lambda position: _worth(alike[position]), reverse=True)
                yield _group([alike[at] for at in same], [classes[at] for at in same])


def _group(facts: list[Fact], classes: list[int]) -> FactGroup:
    kept: dict[int, Fact] = {}
    copies = []
    for fact, its_class in zip(facts, classes, strict=True):
        first = kept.setdefault(its_class, fact)
        if first is not fact and not _may_recur(first, fact):
            copies.append((first, fact))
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
    """Episodes about different orders are different episodes. With no owner, metadata may stand for one."""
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
