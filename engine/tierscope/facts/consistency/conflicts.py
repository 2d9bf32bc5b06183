"""Facts that cannot both hold.

An older fact is linked to a newer one by their metadata or by their wording, and linked facts form groups.
Two true facts can be worded like a conflict, so only a link by metadata makes a fact removable.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from tierscope.facts.consistency.pools import pools, written_at
from tierscope.facts.consistency.results import FactGroup
from tierscope_core.facts import Fact
from tierscope_core.metadata.slots import is_on_record, replaced_ids, slot_of, successor_ids
from tierscope_core.progress import Progress, silent
from tierscope_core.text.groups import LONGEST_TEXT, conflicts_among
from tierscope_core.text.likeness import Meaning, alike
from tierscope_core.text.paraphrases import supersedes
from tierscope_core.text.relations import gives_other_value
from tierscope_core.text.statements import Statement, read
from tierscope_core.text.terms import sentences
from tierscope_core.text.thresholds import REWORDED, Certainty

_REPORT_EVERY = 2000
_SHORT = 7
"""In terms. Longer sentences share a topic far more often than they replace each other."""
_LARGEST_POOL, _SENTENCES_READ = 200, 2000
"""The sentence model reads only pools of so many sentences, and only so many in all."""


class _Link(NamedTuple):
    older: int
    newer: int
    reason: str
    sure: bool
    on_record: bool = False
    """Whether the metadata says that the newer one replaces the older."""


def find_conflicts(
    facts: Iterable[Fact],
    now: datetime,
    progress: Progress = silent,
    open_meaning: Callable[[], Meaning | None] = lambda: None,
) -> list[FactGroup]:
    groups: list[FactGroup] = []
    done, budget = 0, _SENTENCES_READ
    for pool in pools(facts, now):
        said: list[tuple[int, Statement]] = []
        for position, fact in enumerate(pool):
            if (done := done + 1) % _REPORT_EVERY == 1:
                progress("Looking for conflicts", done, None)
            if len(fact.text or "") <= LONGEST_TEXT and not _is_passage(fact):
                said += ((position, read(sentence, fact.owner)) for sentence in sentences(fact.text or ""))
        links = [*_by_id(pool), *_by_slot(pool), *_by_wording(pool, said)]
        if budget > 0 and len(said) <= _LARGEST_POOL and (pairs := [*_changes(pool, said)]):
            budget -= len(said)
            links += _by_meaning(pool, pairs, open_meaning())
        groups += _groups(pool, links, now)
    return sorted(groups, key=lambda group: (not group.sure, -written_at(group.facts[0]), group.facts[0].id))


def _is_passage(fact: Fact) -> bool:
    """A piece of an indexed document is nobody's claim."""
    return fact.owner is None and not {"page", "chunk", "chunk_index", "doc_id"}.isdisjoint(
        fact.metadata or ()
    )


def _by_id(pool: Sequence[Fact]) -> Iterator[_Link]:
    positions = {fact.id: position for position, fact in enumerate(pool)}
    reason = "The metadata records the replacement"
    for position, fact in enumerate(pool):
        pairs = [(positions[id], position) for id in replaced_ids(fact) if id in positions]
        pairs += [(position, positions[id]) for id in successor_ids(fact) if id in positions]
        yield from (_Link(older, newer, reason, True, True) for older, newer in pairs if older < newer)


def _by_slot(pool: Sequence[Fact]) -> Iterator[_Link]:
    newest: dict[object, tuple[int, Statement]] = {}
    for position, fact in reversed(list(enumerate(pool))):
        if fact.kind != "episodic" and (slot := slot_of(fact)):
            statement = read(fact.text or "", fact.owner)
            newer, current = newest.setdefault(slot.key, (position, statement))
            if gives_other_value(statement, current, slot.name):
                reason = f'Another value for the slot "{slot.name}"'
                yield _Link(position, newer, reason, slot.single, slot.single)


def _by_wording(pool: Sequence[Fact], said: Sequence[tuple[int, Statement]]) -> Iterator[_Link]:
    """`said` has each sentence, with the position of its fact."""
    for old, new, conflict in conflicts_among([statement for _, statement in said], Certainty.LIKELY):
        (older, _), (newer, statement) = said[old], said[new]
        was_episode = pool[older].kind == "episodic"
        # Two episodes are two occasions, unless the second says that something has changed.
        if older != newer and (statement.changes or not (was_episode and pool[newer].kind == "episodic")):
            yield _Link(
                older, newer, conflict.reason, conflict.certainty == Certainty.SURE and not was_episode
            )


def _changes(
    pool: Sequence[Fact], said: Sequence[tuple[int, Statement]]
) -> Iterator[tuple[int, str, int, str]]:
    """Each short sentence that gives a new name or number, with each older one that has another."""
    valued = [(at, each) for at, each in said if each.values and len(each.terms) <= _SHORT]
    for newer, new in valued:
        if new.changes and "new" not in new.spelled:
            older = ((at, old) for at, old in valued if at < newer and pool[at].kind != "episodic")
            yield from ((at, old.text, newer, new.text) for at, old in older)


def _by_meaning(
    pool: Sequence[Fact], pairs: Iterable[tuple[int, str, int, str]], meaning: Meaning | None
) -> Iterator[_Link]:
    for older, old, newer, new in pairs:
        # Any two names are alike enough for `supersedes`, which is asked about a text known to be wrong.
        has_numbers = all(any(map(str.isdigit, text)) for text in (old, new))
        if not (meaning and (has_numbers or alike(meaning, old, new, pool[newer].owner) >= REWORDED)):
            continue
        if (supersedes(new, old, pool[newer].owner, meaning) or 0) >= Certainty.LIKELY:
            yield _Link(older, newer, "A newer fact on the same topic says that it has changed", False)


def _strength(link: _Link) -> tuple[bool, bool, int]:
    return link.on_record, link.sure, link.newer


def _groups(pool: Sequence[Fact], links: Sequence[_Link], now: datetime) -> Iterator[FactGroup]:
    """Each fact joins the group of its surest and newest rival, so a history of values is one group."""
    best: dict[int, _Link] = {}
    for link in links:
        held = best.get(link.older)
        if held is None or _strength(link) > _strength(held):
            best[link.older] = link
    heads: dict[int, tuple[int, bool]] = {}
    members: dict[tuple[int, bool], list[_Link]] = defaultdict(list)
    for older in sorted(best, reverse=True):
        link = best[older]
        head = heads.get(link.newer)
        heads[older] = head if head and head[1] == link.sure else (link.newer, link.sure)
        members[heads[older]].append(link)
    for (newest, sure), its_links in members.items():
        yield FactGroup(
            reason=its_links[0].reason,
            sure=sure,
            owner=pool[newest].owner,
            collection=pool[newest].collection,
            facts=(pool[newest], *(pool[link.older] for link in its_links)),
            removable=tuple(
                pool[link.older].id
                for link in its_links
                if link.on_record and _is_superseded(pool[link.older], pool[link.newer], now)
            ),
        )


def _is_superseded(older: Fact, newer: Fact, now: datetime) -> bool:
    """The order must be known, and the newer one must neither expire first nor come from a tool."""
    outlived = newer.expires_at is not None and older.expires_at is None
    return (
        0 < written_at(older) < written_at(newer) <= now.timestamp()
        and is_on_record(older, newer)
        and older.created_from == newer.created_from
        and not (older.pinned or outlived or (newer.provenance.via or "").startswith(("tool", "http", "web")))
    )
