"""Whether a fact meets a rule's `where`, and if not, which condition fails."""

from tierscope_core.facts import Fact, metadata_value, same_value
from tierscope_core.metadata.conventions import Conventions
from tierscope_rules.schema import Where


def failed_condition(where: Where, fact: Fact, conventions: Conventions) -> str | None:
    """The first condition that fails. The owner is last, so that facts without one can be counted."""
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


def _has_value(fact: Fact, key: str, wanted: object) -> bool:
    stored = metadata_value(fact, key)
    if isinstance(wanted, list):
        return any(same_value(stored, choice) for choice in wanted)
    return same_value(stored, wanted)


def _has_kind(fact: Fact, kind: str, conventions: Conventions) -> bool:
    """A stored `preference` is read as `semantic`, and matches either word."""
    if fact.kind is None or not fact.metadata or fact.kind.casefold() == kind:
        return (fact.kind or "").casefold() == kind
    if kind in ("episodic", "semantic", "procedural"):
        return False
    key = conventions.key_in("kind", fact.metadata)
    return key is not None and str(fact.metadata[key]).casefold() == kind
