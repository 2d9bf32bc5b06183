"""Facts that cannot both hold.

An older fact is linked to a newer one by their metadata, by an attribute that both give a value, or by a
shared topic on which they clash. Linked facts then form groups. Two true facts can be worded like a conflict,
so only a link by metadata makes a fact removable.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from tierscope.facts.consistency.pools import LONGEST_TEXT, pools, written_at
from tierscope.facts.consistency.results import FactGroup
from tierscope_core.facts import Fact
from tierscope_core.metadata.slots import is_on_record, replaced_ids, slot_of, successor_ids
from tierscope_core.progress import Progress, silent
from tierscope_core.text import cues
from tierscope_core.text.attributes import Assignment, assignments
from tierscope_core.text.remarks import NAME, Remark, remarks
from tierscope_core.text.rivalry import POLAR, Clash, clash
from tierscope_core.text.terms import framing_terms, is_negated, term_set, terms

_RAREST_TERMS = 3
_NEIGHBOURS = 6
"""Under each of its rarest terms, a sentence meets this many older and this many newer ones."""
_LONGEST_HISTORY = 5
"""More sentences that differ only in a value are a log or a catalogue, not one value that changed."""
_REPORT_EVERY = 2000


class _Link(NamedTuple):
    older: int
    newer: int
    clash: Clash
    on_record: bool = False
    """Whether the metadata says that the newer one replaces the older."""


def find_conflicts(facts: Iterable[Fact], now: datetime, progress: Progress = silent) -> list[FactGroup]:
    groups: list[FactGroup] = []
    done = 0
    for pool in pools(facts, now):
        own = framing_terms(pool[0].owner)
        said: list[Remark] = []
        for position, fact in enumerate(pool):
            if (done := done + 1) % _REPORT_EVERY == 1:
                progress("Looking for conflicts", done, None)
            if len(fact.text or "") <= LONGEST_TEXT and not _is_passage(fact):
                said += remarks(position, fact.text or "", own)
        links = [*_by_id(pool), *_by_slot(pool, own), *_by_attribute(pool, said, own), *_by_topic(pool, said)]
        groups += _groups(pool, links, now)
    return sorted(groups, key=lambda group: (not group.sure, -written_at(group.facts[0]), group.facts[0].id))


def clash_between(older: str, newer: str, owner: str | None) -> Clash | None:
    """The surest reason why two texts cannot both hold."""
    pool = [Fact(id="", collection="", source="", text=text, owner=owner) for text in (older, newer)]
    own = framing_terms(owner)
    said = [*remarks(0, older[:LONGEST_TEXT], own), *remarks(1, newer[:LONGEST_TEXT], own)]
    links = [*_by_attribute(pool, said, own), *_by_topic(pool, said)]
    return max((link.clash for link in links), key=lambda found: found.sure, default=None)


def _is_passage(fact: Fact) -> bool:
    """A piece of an indexed document is nobody's claim."""
    return fact.owner is None and not {"page", "chunk", "chunk_index", "doc_id"}.isdisjoint(
        fact.metadata or ()
    )


def _by_id(pool: Sequence[Fact]) -> Iterator[_Link]:
    positions = {fact.id: position for position, fact in enumerate(pool)}
    found = Clash("The metadata records the replacement", True)
    for position, fact in enumerate(pool):
        pairs = [(positions[id], position) for id in replaced_ids(fact) if id in positions]
        pairs += [(position, positions[id]) for id in successor_ids(fact) if id in positions]
        yield from (_Link(older, newer, found, True) for older, newer in pairs if older < newer)


def _by_slot(pool: Sequence[Fact], own: frozenset[str]) -> Iterator[_Link]:
    newest: dict[object, tuple[int, frozenset[str]]] = {}
    for position, fact in reversed(list(enumerate(pool))):
        if fact.kind == "episodic" or not (slot := slot_of(fact)):
            continue
        key, name, sure = slot
        value = term_set(fact.text or "") - own - cues.IDLE - set(terms(name.replace("_", " ")))
        newer, current = newest.setdefault(key, (position, value))
        denied = is_negated(fact.text or "") != is_negated(pool[newer].text or "")
        if (value - current and current - value) or (denied and value & current):
            yield _Link(position, newer, Clash(f'Another value for the slot "{name}"', sure), sure)


def _by_attribute(pool: Sequence[Fact], said: Sequence[Remark], own: frozenset[str]) -> Iterator[_Link]:
    newest: dict[object, tuple[Remark, Assignment]] = {}
    for remark in reversed(said):
        for assignment in assignments(remark, own):
            later, current = newest.setdefault(assignment.key, (remark, assignment))
            if later.position == remark.position or assignment.value <= current.value:
                continue
            kinds = {pool[remark.position].kind, pool[later.position].kind}
            if not current.value <= assignment.value and kinds != {"episodic"}:
                sure = assignment.sure and current.sure
                found = Clash(f"Another value for the {assignment.name}", sure)
                yield _Link(remark.position, later.position, found)


def _by_topic(pool: Sequence[Fact], said: Sequence[Remark]) -> Iterator[_Link]:
    shapes = Counter((remark.topic, *remark.values) for remark in said)
    said = [
        remark
        for remark in said
        if shapes[remark.topic, *remark.values] <= _LONGEST_HISTORY
        and (pool[remark.position].kind != "episodic" or not remark.event)
    ]
    for older, newer in _candidates(said):
        old, new = said[older], said[newer]
        if old.position != new.position and (found := clash(old, new, pool[0].owner)):
            episodes = [pool[each.position].kind == "episodic" for each in (old, new)]
            if not all(episodes) or new.changes or not cues.RUNNING_TOTAL.isdisjoint(new.spelled):
                found = found._replace(sure=found.sure and not episodes[0])
                yield _Link(old.position, new.position, found)


def _candidates(said: Sequence[Remark]) -> list[tuple[int, int]]:
    """Pairs that share a rare term, and enough besides. Their number grows as that of the sentences."""
    keys = [remark.topic | (remark.terms & POLAR) for remark in said]
    holders: dict[str, list[int]] = defaultdict(list)
    for number, its_keys in enumerate(keys):
        for term in its_keys:
            holders[term].append(number)
    pairs = set()
    for number, remark in enumerate(said):
        turns = remark.negated or remark.changes or not POLAR.isdisjoint(remark.terms)
        kinds = remark.values.keys() - {NAME}
        if not (turns or kinds):
            continue
        ours = keys[number]
        lists = sorted((count, term) for term in ours if (count := len(holders[term])) > 1)
        near = set()
        for _, term in lists[: _RAREST_TERMS + len(ours) // 4]:
            at = bisect_left(holders[term], number)
            near.update(holders[term][max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1])
        near.discard(number)
        for other in near:
            theirs = keys[other]
            shared = len(ours & theirs)
            much = 2 * shared >= len(ours) or 2 * shared >= len(theirs)
            if (turns and much) or ((much or shared > 1) and not kinds.isdisjoint(said[other].values)):
                pairs.add((other, number) if other < number else (number, other))
    return sorted(pairs)


def _strength(link: _Link) -> tuple[bool, bool, int]:
    return link.on_record, link.clash.sure, link.newer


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
        heads[older] = head if head and head[1] == link.clash.sure else (link.newer, link.clash.sure)
        members[heads[older]].append(link)
    for (newest, sure), its_links in members.items():
        yield FactGroup(
            reason=its_links[0].clash.reason,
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
    """The order must be known, and the newer one must not be a passing state or a tool's word."""
    outlived = newer.expires_at is not None and older.expires_at is None
    return (
        0 < written_at(older) < written_at(newer) <= now.timestamp()
        and is_on_record(older, newer)
        and older.created_from == newer.created_from
        and not (older.pinned or outlived or (newer.provenance.via or "").startswith(("tool", "http", "web")))
    )
