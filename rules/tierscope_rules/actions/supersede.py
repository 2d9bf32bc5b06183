"""`supersede`: of the facts with one key, the newest stays."""

import json
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from tierscope_core.facts import Fact, metadata_value
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.metadata.scopes import may_differ_in_scope, scope_of
from tierscope_core.metadata.slots import SLOT_KEYS, has_one_value
from tierscope_core.text.terms import wording
from tierscope_core.util.times import iso_moment, later
from tierscope_rules.actions.candidates import candidate_id
from tierscope_rules.decisions import Candidate, Evidence, RuleAction
from tierscope_rules.fact_times import FactTimes
from tierscope_rules.schema import Rule
from tierscope_rules.skips import NO_OWNER, PINNED, Skips

CLOCK_SKEW = timedelta(days=1)


class _Dated(NamedTuple):
    at: datetime
    fact: Fact


class SupersedeRule:
    def __init__(self, rule: Rule, conventions: Conventions, now: datetime, skips: Skips) -> None:
        assert rule.supersede
        self._name = rule.name
        self._key, self._by = rule.supersede.key, rule.supersede.by
        self._times = FactTimes(conventions, rule.use_insert_time)
        self._now = now
        self._skips = skips
        # A rule that names a slot under `where` declares that the slot has a single value.
        self._slot_keys = [
            key for key in SLOT_KEYS if f"metadata.{key}" in self._key and key not in rule.where.metadata
        ]

    def decide(
        self, facts: Iterable[Fact], is_removed: Callable[[Fact], bool]
    ) -> list[tuple[Fact, RuleAction | Candidate | str]]:
        """Each fact with its removal, a candidate for review, or the reason that it stays.

        `is_removed` tells whether a later rule removes a fact.
        """
        decided: list[tuple[Fact, RuleAction | Candidate | str]] = []
        groups: dict[Hashable, list[_Dated]] = {}
        for fact in facts:
            key, at = self._key_of(fact), self._time_of(fact)
            if isinstance(key, str):
                decided.append((fact, self._skip(fact, key)))
            elif isinstance(at, str):
                decided.append((fact, self._skip(fact, at)))
            else:
                groups.setdefault(key, []).append(_Dated(at, fact))
        for group in groups.values():
            group.sort(key=lambda each: (each.at, each.fact.collection, each.fact.id), reverse=True)
            survivor = next((m for m in group if not is_removed(m.fact) and self._may_replace(m.fact)), None)
            for each in group:
                # A fact that a later rule removes anyway can be replaced by one that does not stay either.
                fallback = group[0] if is_removed(each.fact) else None
                winner = survivor if survivor and survivor.at > each.at else fallback
                decided.append((each.fact, self._decide_one(each, group, winner)))
        return decided

    def _decide_one(
        self, each: _Dated, group: list[_Dated], winner: _Dated | None
    ) -> RuleAction | Candidate | str:
        fact, key = each.fact, " and ".join(self._key)
        if each.at == group[0].at:
            if len(group) > 1 and group[1].at == each.at:
                return self._skip(fact, "another fact with its key is just as new")
            return f"it is the newest with its {key}"
        if fact.pinned:
            return self._skip(fact, PINNED)
        if winner is None:
            return self._skip(fact, "every newer fact is expired, leaving, or made by a rule")
        if fact.updated_at and fact.updated_at > max(winner.at, winner.fact.updated_at or winner.at):
            return self._skip(fact, "it was changed after the newer fact was written")
        reason = f"replaced by {winner.fact.id} of {iso_moment(winner.at)}, with the same {key}"
        if doubt := self._doubt(fact, winner.fact):
            return _for_review(self._name, fact, winner.fact, reason, doubt)
        return RuleAction.on(fact, self._name, "supersede", "archive", reason, winner.fact.id)

    def _skip(self, fact: Fact, reason: str) -> str:
        self._skips.add(self._name, reason, fact.id)
        return reason

    def _doubt(self, fact: Fact, newer: Fact) -> str | None:
        """Why a person should decide whether the newer fact replaces this one."""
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

    def _time_of(self, fact: Fact) -> datetime | str:
        at = (self._by == "updated" and self._times.updated(fact)) or self._times.created(fact)
        if isinstance(at, datetime) and at > later(self._now, CLOCK_SKEW):
            return "its time is in the future"
        return at

    def _key_of(self, fact: Fact) -> tuple[Hashable, ...] | str:
        """The key, or why the fact has none."""
        values: list[Hashable] = [fact.source, scope := scope_of(fact)]
        for part in self._key:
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


def _for_review(rule: str, older: Fact, newer: Fact, reason: str, doubt: str) -> Candidate:
    """Ask a person whether the newer fact replaces the older. Approving it archives the older one."""
    return Candidate(
        id=candidate_id(older.text or "", "supersede", older.collection, older.id, newer.id),
        rule=rule,
        action="supersede",
        text=newer.text or "",
        owner=older.owner or "",
        collection=newer.collection,
        source=newer.source,
        kind=newer.kind or "",
        reason=f"fact {older.id} may be {reason}",
        evidence=tuple(Evidence(text=f.text or "", at=f.created_at, fact=f.id) for f in (older, newer)),
        waits_because=doubt,
        replaces=(older,),
    )
