"""How alike two topics are.

This is the judge's only measure of topic, and so the one place for a sentence model. Values, denial and the
subject are compared apart from it, and overrule it.
"""

from collections.abc import Mapping

from tierscope_core.text.statements import NAME, Statement


def likeness(
    first: Statement,
    second: Statement,
    weights: Mapping[str, float] | None = None,
    found: Mapping[str, float] | None = None,
) -> float:
    """The share of the first statement's topic that the second covers, from 0 to 1.

    With `weights`, those are the terms of the topic, and `found` says how fully each stands in or near the
    second statement. Without them, every term counts alike.
    """
    if weights is None or found is None:
        # A name that both have is part of their topic, and not a value in which they differ.
        topic = first.topic | (first.of_kind(NAME) & second.terms)
        return len(topic & second.terms) / len(topic) if topic else float(not second.topic)
    covered = sum(weights.get(term, 0) * credit for term, credit in found.items())
    return covered / sum(weights.values()) if covered else 0.0
