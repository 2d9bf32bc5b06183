"""Whether a fact meets a rule's `where`, and if not, which condition fails."""

from collections.abc import Iterator
from contextlib import contextmanager

from tierscope_core.errors import InvalidInput
from tierscope_core.facts import Fact, metadata_value, same_value
from tierscope_core.metadata.conventions import Conventions
from tierscope_rules.describe import choices
from tierscope_rules.patterns import PatternTimeout
from tierscope_rules.schema import Rule, Where


def failed_condition(where: Where, fact: Fact, conventions: Conventions) -> str | None:
    """The first condition that fails. The owner goes last, so that unknown ones can be counted."""
    if where.collection is not None and where.collection != fact.collection:
        return "collection"
    if where.kind is not None and not _has_kind(fact, where.kind.casefold(), conventions):
        return "kind"
    for key, wanted in where.metadata.items():
        if not _has_value(fact, key, wanted):
            return f"metadata.{key}"
    if where.text and (fact.text is None or not where.text.search(fact.text)):
        return "text"
    if where.thread and (fact.provenance.thread is None or not where.thread.search(fact.provenance.thread)):
        return "thread"
    if where.owner is not None and where.owner != fact.owner:
        return "owner"
    return None


def mismatch(where: Where, fact: Fact, condition: str) -> str:
    """Words for what `failed_condition` found."""
    if condition in ("text", "thread"):
        return f"its {condition} does not match '{getattr(where, condition).source}'"
    if (key := condition.removeprefix("metadata.")) != condition:
        found, wanted = metadata_value(fact, key), choices(where.metadata[key])
    else:
        found, wanted = getattr(fact, key), getattr(where, key)
    if found is None:
        return f'it has no {condition}, and the rule asks for "{wanted}"'
    return f'its {condition} is "{found}", not "{wanted}"'


def named_timeout(rule: Rule, error: PatternTimeout) -> InvalidInput:
    return InvalidInput(f'In the rule "{rule.name}", {error} No rule was run.')


@contextmanager
def blaming_timeouts_on(rule: Rule) -> Iterator[None]:
    """Say whose pattern it was that ran out of time."""
    try:
        yield
    except PatternTimeout as error:
        raise named_timeout(rule, error) from error


def _has_value(fact: Fact, key: str, wanted: object) -> bool:
    stored = metadata_value(fact, key)
    if isinstance(wanted, list):
        return any(same_value(stored, choice) for choice in wanted)
    return same_value(stored, wanted)


def _has_kind(fact: Fact, kind: str, conventions: Conventions) -> bool:
    """A stored `preference` is read as `semantic`, and answers to both."""
    if fact.kind is None or not fact.metadata or fact.kind.casefold() == kind:
        return (fact.kind or "").casefold() == kind
    if kind in ("episodic", "semantic", "procedural"):
        return False
    key = conventions.key_in("kind", fact.metadata)
    return key is not None and str(fact.metadata[key]).casefold() == kind
