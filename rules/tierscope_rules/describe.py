"""A rule as people read it."""

from tierscope_core.util.times import exact_span
from tierscope_rules.schema import Expire, Retain, Rule, Where


def describe(rule: Rule) -> str:
    """What the rule does, in one sentence."""
    return rule.description or _action(rule) + _scope(rule.where) + "."


def _action(rule: Rule) -> str:
    if rule.expire:
        return f"{rule.expire.then.capitalize()} facts {_expiry(rule.expire)}"
    if rule.supersede:
        return f"Keep the newest fact for each {' and '.join(rule.supersede.key)}, and archive the others"
    if decay := rule.decay:
        half_life = exact_span(decay.half_life)
        return f"Archive facts that fade below {decay.below:g}, with a half-life of {half_life}"
    if promote := rule.promote:
        threads = f"{promote.min_threads} threads" if promote.min_threads > 1 else "a thread"
        within = f" within {exact_span(promote.within)}" if promote.within else ""
        verb = "Propose" if promote.review or promote.extractor else "Add"
        return f"{verb} a fact in {promote.to.collection} for what an owner says in {threads}{within}"
    if consolidate := rule.consolidate:
        return f"Make one {consolidate.to.kind} fact of {consolidate.min_facts} or more that say the same"
    return _retention(rule.retain or Retain())


def _expiry(expire: Expire) -> str:
    conditions = [f"older than {exact_span(expire.after)}"] if expire.after else []
    conditions += [f"unused for {exact_span(expire.unused_for)}"] if expire.unused_for else []
    return " and ".join(conditions) or "past their own expiry"


def _retention(retain: Retain) -> str:
    parts = [f"prune {pruned_snapshots(retain)}"] if retain.older_than or retain.keep_last else []
    if retain.delete_idle_after:
        parts.append(f"delete threads idle for {exact_span(retain.delete_idle_after)}")
    return ", and ".join(parts).capitalize()


def pruned_snapshots(retain: Retain) -> str:
    older = f" older than {exact_span(retain.older_than)}" if retain.older_than else ""
    return f"snapshots{older}" + (f" beyond the last {retain.keep_last}" if retain.keep_last else "")


def choices(wanted: object) -> str:
    return " or ".join(map(str, wanted)) if isinstance(wanted, list) else str(wanted)


def _scope(where: Where) -> str:
    named = {"collection": where.collection, "owner": where.owner, "kind": where.kind} | where.metadata
    conditions = [f"{name} is {choices(value)}" for name, value in named.items() if value is not None]
    patterns = {"text": where.text, "thread": where.thread}
    conditions += [f"{name} matches '{pattern.source}'" for name, pattern in patterns.items() if pattern]
    return f", where {' and '.join(conditions)}" if conditions else ""
