"""`rules explain`: why each rule does or does not claim one fact."""

from datetime import datetime

from tierscope_core.facts import Fact, FactQuery
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.metadata.scopes import scope_of
from tierscope_core.util.times import NEVER
from tierscope_rules.claims import Claims, address, ageing_of
from tierscope_rules.decisions import Candidate, Explanation, Memory, Removal
from tierscope_rules.schema import Rule, RulesFile, action_of
from tierscope_rules.skips import NO_OWNER, PINNED
from tierscope_rules.where import failed_condition, mismatch


def explain(
    rules: RulesFile, fact: Fact, memory: Memory, now: datetime, conventions: Conventions
) -> list[Explanation]:
    """Why each rule does or does not claim the fact. At most one does."""
    claims = Claims(rules.rules, memory, now, conventions, look_ahead=True)
    # Owners never mix, so no other owner's facts can bear on this one.
    compares = scope_of(fact) is not None and any(rule.supersede or rule.consolidate for rule in claims.rules)
    facts = memory.facts(FactQuery(owner=fact.owner)) if compares else [fact]
    claims.settle(each for each in facts if not each.is_history(now))
    return [_explanation(rule, fact, claims, now) for rule in rules.rules]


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
