"""Fit the fields that an agent once wrote into the shape that its stored facts have."""

from collections.abc import Mapping, Sequence
from typing import Any

from tierscope_core.facts import Fact


def wrapper_of(fields: Mapping[str, Any], like: Fact | None) -> str | None:
    """The key under which such fields are nested, as langmem nests a schema's under `content`."""
    metadata = (like.metadata if like else None) or {}
    nested = (
        key for key, value in metadata.items() if isinstance(value, dict) and value.keys() & fields.keys()
    )
    return next(nested, None) if metadata.keys().isdisjoint(fields) else None


def constants(facts: Sequence[Fact]) -> dict[str, Any]:
    """The metadata that these facts of different owners all have alike, such as `source: chat`."""
    if len({fact.owner for fact in facts}) < 2:
        return {}
    first, *rest = (fact.metadata or {} for fact in facts)
    alike = {key: value for key, value in first.items() if all(other.get(key) == value for other in rest)}
    return {key: value for key, value in alike.items() if isinstance(value, str) and not value[:1].isdigit()}
