"""`supersede`: of the facts with one key, the newest stays."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from tierscope_core.facts import Fact, metadata_value
from tierscope_core.metadata.scopes import may_differ_in_scope, scope_of
from tierscope_core.metadata.slots import SLOT_KEYS, has_one_value
from tierscope_core.text.terms import wording
from tierscope_core.util.times import iso_moment, later
from tierscope_rules.actions.candidates import candidate_id
from tierscope_rules.decisions import Candidate, Evidence
from tierscope_rules.fact_times import FactTimes
from tierscope_rules.schema import Supersede, Where
from tierscope_rules.skips import NO_OWNER, PINNED

CLOCK_SKEW = timedelta(days=1)


class Verdict(NamedTuple):
    fact: Fact
    outcome: Literal["stays", "skipped", "replaced", "doubtful"]
    reason: str
    newer: Fact | None = None
    doubt: str | None = None


class _Member(NamedTuple):
    at: datetime
    fact: Fact


class Superseding:
    def __init__(self, supersede: Supersede, where: Where, times: FactTimes, now: datetime) -> None:
        # A rule that picks its slots by name vouches that each has one value.
        self._slot_keys = [
            key for key in SLOT_KEYS if f"metadata.{key}" in supersede.key and key not in where.metadata
        ]
        self._supersede = supersede
        self._times = times
        self._now = now
        self._key = " and ".join(supersede.key)

    def verdicts(self, facts: Iterable[Fact], leaving: Callable[[Fact], bool]) -> Iterator[Verdict]:
        """One for each fact. `leaving` tells which of them a later rule would remove."""
        groups: dict[Hashable, list[_Member]] = {}
        for fact in facts:
            key, at = self._key_of(fact), self._time_of(fact)
            if isinstance(key, str):
                yield Verdict(fact, "skipped", key)
            elif isinstance(at, str):
                yield Verdict(fact, "skipped", at)
            else:
                groups.setdefault(key, []).append(_Member(at, fact))
        for group in groups.values():
            group.sort(key=lambda member: (member.at, member.fact.collection, member.fact.id), reverse=True)
            yield from self._settle(group, leaving)

    def _settle(self, group: list[_Member], leaving: Callable[[Fact], bool]) -> Iterator[Verdict]:
        newest = group[0]
        heir = next((m for m in group if not leaving(m.fact) and self._may_replace(m.fact)), None)
        tied = len(group) > 1 and group[1].at == newest.at
        for member in group:
            fact = member.fact
            # What leaves anyway needs no heir that stays: this rule merely comes first.
            winner = heir if heir and heir.at > member.at else newest if leaving(fact) else None
            if member.at == newest.at:
                if tied:
                    yield Verdict(fact, "skipped", "another fact with its key is just as new")
                else:
                    yield Verdict(fact, "stays", f"it is the newest with its {self._key}")
            elif fact.pinned:
                yield Verdict(fact, "skipped", PINNED)
            elif winner is None:
                yield Verdict(fact, "skipped", "every newer fact is expired, leaving, or made by a rule")
            elif self._changed_after(fact, winner):
                yield Verdict(fact, "skipped", "it was changed after the newer fact was written")
            else:
                written = iso_moment(winner.at)
                reason = f"replaced by {winner.fact.id} of {written}, with the same {self._key}"
                doubt = self._doubt(fact, winner.fact)
                yield Verdict(fact, "doubtful" if doubt else "replaced", reason, winner.fact, doubt)

    def _doubt(self, fact: Fact, newer: Fact) -> str | None:
        if may_differ_in_scope(fact, newer):
            return "they differ in an id, which may say whose or where each is"
        # Two facts under `key: allergies` are two allergies.
        is_single = all(has_one_value(key, str(metadata_value(fact, key))) for key in self._slot_keys)
        if is_single or wording(fact.text or "") == wording(newer.text or ""):
            return None
        return "their key may name a list, and then both are true"

    def _may_replace(self, fact: Fact) -> bool:
        # A fact that a rule made is new in the store, but its words may be old.
        made_by_rule = fact.provenance.via in ("promote", "consolidate") and "rule" in (fact.metadata or {})
        return not made_by_rule and (fact.pinned or not fact.expired(self._now))

    def _changed_after(self, fact: Fact, winner: _Member) -> bool:
        written = max(winner.at, winner.fact.updated_at or winner.at)
        return fact.updated_at is not None and fact.updated_at > written

    def _time_of(self, fact: Fact) -> datetime | str:
        at = (self._supersede.by == "updated" and self._times.updated(fact)) or self._times.created(fact)
        if isinstance(at, datetime) and at > later(self._now, CLOCK_SKEW):
            return "its time is in the future"
        return at

    def _key_of(self, fact: Fact) -> tuple[Hashable, ...] | str:
        """The key, or why the fact has none."""
        values: list[Hashable] = [fact.source, scope := scope_of(fact)]
        for part in self._supersede.key:
            field, _, name = part.partition(".")
            if field.lower() == "owner":
                continue
            value = metadata_value(fact, name) if name else getattr(fact, field.lower())
            if value in (None, [], {}) or (isinstance(value, str) and not value.strip()):
                return f"it has no {part}"
            if field.lower() == "text":
                value = " ".join(value.casefold().split())
            # Python takes True for 1, and cannot hash a list.
            plain = type(value) in (str, int, float)
            values.append(value if plain else (json.dumps(value, sort_keys=True, default=str),))
        return NO_OWNER if scope is None else tuple(values)


def for_review(rule: str, verdict: Verdict) -> Candidate:
    """Ask a person whether the newer fact replaces the older. Approving it archives the older one."""
    older, newer = verdict.fact, verdict.newer
    assert newer is not None
    return Candidate(
        id=candidate_id(older.text or "", "supersede", older.collection, older.id, newer.id),
        rule=rule,
        action="supersede",
        text=newer.text or "",
        owner=older.owner or "",
        collection=newer.collection,
        source=newer.source,
        kind=newer.kind or "",
        reason=f"fact {older.id} may be {verdict.reason}",
        evidence=tuple(Evidence(text=f.text or "", at=f.created_at, fact=f.id) for f in (older, newer)),
        waits_because=verdict.doubt,
        replaces=(older,),
    )
