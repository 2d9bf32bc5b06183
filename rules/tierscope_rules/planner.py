"""What the rules make of a memory at one moment. Nothing here writes."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from tierscope_core.facts import Fact, FactQuery
from tierscope_core.progress import Progress, silent
from tierscope_core.settings import MetadataKeys
from tierscope_core.text.terms import wording
from tierscope_rules.claims import Address, Claims, address, ageing_of
from tierscope_rules.creating import promote
from tierscope_rules.decisions import Candidate, Decisions, Due, Explanation, Memory, Removal
from tierscope_rules.fact_times import NEVER
from tierscope_rules.retaining import retentions
from tierscope_rules.schema import Rule, RulesFile, action_of
from tierscope_rules.selecting import failed_condition, mismatch, naming
from tierscope_rules.skips import NO_OWNER, PINNED
from tierscope_rules.wording import describe

__all__ = ["action_of", "decide", "describe", "due_dates", "explain"]

_REPORT_EVERY = 2000


def decide(
    rules: RulesFile,
    memory: Memory,
    now: datetime,
    keys: MetadataKeys,
    progress: Progress = silent,
    *,
    folders: Sequence[Path] = (),
) -> Decisions:
    """Extractors are looked for in `folders`. Raises `InvalidInput` if a pattern runs out of time."""
    claims = Claims(rules.rules, memory, now, keys)
    claims.settle(_scan(memory, now, progress))
    removals = claims.removals()
    for rule in claims.rules:
        if rule.promote:
            with naming(rule):
                known = [fact for fact in claims.staying() if not fact.logged]
                found, skipped = promote(rule, memory, now, known, progress, folders=folders)
            claims.propose(_not_retired(found, removals), skipped)
    threads = list(retentions(claims.rules, memory, now, claims.skips, progress))
    order = [rule.name for rule in rules.rules]
    return Decisions(
        removals=removals,
        candidates=list(claims.candidates.values()),
        retentions=threads,
        skipped=sorted(claims.skips.listed() + claims.skipped_elsewhere, key=lambda s: order.index(s.rule)),
    )


def due_dates(rules: RulesFile, memory: Memory, now: datetime, keys: MetadataKeys) -> dict[Address, Due]:
    """For each fact that a rule will remove if nothing changes, by its source, collection and id."""
    claims = Claims(rules.rules, memory, now, keys, look_ahead=True)
    claims.settle(_scan(memory, now, silent))
    dates = claims.upcoming
    for place, claim in claims.claimed.items():
        if isinstance(claim.by, Removal):
            dates[place] = Due(rule=claim.by.rule, at=claim.at, then=claim.by.then)
        elif claim.by.waits_because:
            dates.pop(place, None)
        else:
            dates[place] = Due(rule=claim.by.rule, at=claim.at, then="archive")
    return dates


def explain(
    rules: RulesFile, fact: Fact, memory: Memory, now: datetime, keys: MetadataKeys
) -> list[Explanation]:
    """Why each rule does or does not claim the fact. At most one does."""
    claims = Claims(rules.rules, memory, now, keys, look_ahead=True)
    # Owners never mix, so no other owner's facts can bear on this one.
    compares = fact.owner is not None and any(rule.supersede or rule.consolidate for rule in claims.rules)
    facts = memory.facts(FactQuery(owner=fact.owner)) if compares else [fact]
    claims.settle(each for each in facts if not each.is_history(now))
    return [_explanation(rule, fact, claims, now) for rule in rules.rules]


def _scan(memory: Memory, now: datetime, progress: Progress) -> Iterator[Fact]:
    for done, fact in enumerate(memory.facts(FactQuery())):
        if done % _REPORT_EVERY == 0:
            progress("Judging facts", done, None)
        if not fact.is_history(now):
            yield fact


def _not_retired(candidates: list[Candidate], removals: list[Removal]) -> list[Candidate]:
    """A run does not bring back the words that it removes. `Memory` knows those of earlier runs."""
    owners = {new.owner for new in candidates}
    retired = {(r.fact.owner, wording(r.fact.text or "")) for r in removals if r.fact.owner in owners}
    return [new for new in candidates if (new.owner, wording(new.text)) not in retired]


def _explanation(rule: Rule, fact: Fact, claims: Claims, now: datetime) -> Explanation:
    action = action_of(rule)

    def no(reason: str) -> Explanation:
        return Explanation(rule=rule.name, action=action, matched=False, reason=reason)

    if not rule.enabled:
        return no("the rule is turned off")
    if rule.promote or rule.retain:
        return no(f"{action} works on threads, and removes no fact")
    if failed := failed_condition(rule.where, fact, claims.conventions):
        return no(mismatch(rule.where, fact, failed))
    if fact.is_history(now):
        return no("it is invalidated already")
    if fact.pinned:
        return no(PINNED)
    claim = claims.claimed.get(address(fact))
    if claim and claim.by.rule == rule.name:
        if isinstance(claim.by, Removal):
            reason, then = claim.by.reason, claim.by.then
        else:
            reason, then = _merged(claim.by), "archive"
        waits = isinstance(claim.by, Candidate) and claim.by.waits_because
        due_at = None if waits else claim.at
        return Explanation(
            rule=rule.name, action=action, matched=True, reason=reason, due_at=due_at, then=then
        )
    if claim and claim.place < claims.rules.index(rule):
        return no(f'the earlier rule "{claim.by.rule}" claims it first')
    if ageing := ageing_of(rule, claims.conventions):
        due = ageing.due(fact)
        if not isinstance(due, datetime):
            return no(due or "it has no expiry of its own")
        reason, due_at = ageing.reason(fact, due, now), None if due == NEVER else due
        return Explanation(
            rule=rule.name, action=action, matched=False, reason=reason, due_at=due_at, then=ageing.then
        )
    if rule.supersede:
        return no(claims.passed_over.get((rule.name, address(fact)), "it is no longer in the store"))
    return no(_not_merged(rule, fact, claims))


def _merged(new: Candidate) -> str:
    waits = ", once that is approved" if new.waits_because else ""
    return f'it is one of {len(new.replaces)} facts that become "{new.text}"{waits}'


def _not_merged(rule: Rule, fact: Fact, claims: Claims) -> str:
    for new in claims.candidates.values():
        if new.rule == rule.name and any(evidence.fact == fact.id for evidence in new.evidence):
            return f'it is cited by the new fact "{new.text}", and kept'
    for skipped in claims.skipped_elsewhere:
        if skipped.rule == rule.name and fact.id in skipped.ids:
            return skipped.reason
    return NO_OWNER if fact.owner is None else "too few other facts of its owner say the same"
