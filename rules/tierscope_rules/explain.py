"""`rules explain`: why each rule does or does not claim one fact."""

from datetime import datetime
from functools import partial

from tierscope_core.facts import Fact, FactQuery, metadata_value
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.metadata.scopes import scope_of
from tierscope_core.util.times import NEVER
from tierscope_rules.actions.expire import age_rule
from tierscope_rules.decisions import Candidate, Explanation, Memory
from tierscope_rules.describe import choices
from tierscope_rules.planner import RulePlanner
from tierscope_rules.schema import Rule, RulesFile, Where, action_of
from tierscope_rules.skips import NO_OWNER, PINNED
from tierscope_rules.where import failed_condition


def explain(
    rules: RulesFile, fact: Fact, memory: Memory, now: datetime, conventions: Conventions
) -> list[Explanation]:
    """One explanation for each rule. At most one rule claims the fact."""
    planner = RulePlanner(rules, memory, now, conventions)
    # Owners never mix, so only the same owner's facts can bear on this one.
    compares = scope_of(fact) is not None and any(r.supersede or r.consolidate for r in planner.rules)
    planner.look_ahead(memory.facts(FactQuery(owner=fact.owner)) if compares else [fact])
    return [_explanation(rule, fact, planner, now, conventions) for rule in rules.rules]


def _explanation(
    rule: Rule, fact: Fact, planner: RulePlanner, now: datetime, conventions: Conventions
) -> Explanation:
    answer = partial(Explanation, rule=rule.name, action=action_of(rule), matched=False)
    if not rule.enabled:
        return answer(reason="the rule is turned off")
    if rule.promote or rule.retain:
        return answer(reason=f"{action_of(rule)} works on threads, and removes no fact")
    if failed := failed_condition(rule.where, fact, conventions):
        return answer(reason=_mismatch(rule.where, fact, failed))
    if fact.is_history(now):
        return answer(reason="it is invalidated already")
    if fact.pinned:
        return answer(reason=PINNED)
    claim, due = planner.claims.get(fact.key), planner.due.get(fact.key)
    if claim and claim.rule == rule.name:
        reason = _merged(claim) if isinstance(claim, Candidate) else claim.reason
        due_at = due.at if due else None
        return answer(matched=True, reason=reason, due_at=due_at, then=due.then if due else "archive")
    if earlier := planner.earlier_claim(fact, rule):
        return answer(reason=f'the earlier rule "{earlier}" claims it first')
    if by_age := age_rule(rule, conventions):
        at = by_age.due(fact)
        if not isinstance(at, datetime):
            return answer(reason=at or "it has no expiry of its own")
        return answer(
            reason=by_age.reason(fact, at, now), due_at=at if at < NEVER else None, then=by_age.then
        )
    if rule.supersede:
        kept = planner.kept_because.get((rule.name, fact.key))
        return answer(reason=kept or "it is no longer in the store")
    return answer(reason=_not_merged(rule, fact, planner))


def _mismatch(where: Where, fact: Fact, condition: str) -> str:
    if condition in ("text", "thread"):
        return f"its {condition} does not match '{getattr(where, condition).source}'"
    if (key := condition.removeprefix("metadata.")) != condition:
        found, wanted = metadata_value(fact, key), choices(where.metadata[key])
    else:
        found, wanted = getattr(fact, key), getattr(where, key)
    if found is None:
        return f'it has no {condition}, and the rule asks for "{wanted}"'
    return f'its {condition} is "{found}", not "{wanted}"'


def _merged(new: Candidate) -> str:
    waits = ", once that is approved" if new.waits_because else ""
    return f'it is one of {len(new.replaces)} facts that become "{new.text}"{waits}'


def _not_merged(rule: Rule, fact: Fact, planner: RulePlanner) -> str:
    for new in planner.candidates.values():
        if new.rule == rule.name and any(evidence.fact == fact.id for evidence in new.evidence):
            return f'it is cited by the new fact "{new.text}", and kept'
    for skipped in planner.skips.counted_elsewhere:
        if skipped.rule == rule.name and fact.id in skipped.ids:
            return skipped.reason
    return NO_OWNER if fact.owner is None else "too few other facts of its owner say the same"
