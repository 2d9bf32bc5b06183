"""Match stored metadata against what a user typed."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tierscope_core.facts import Fact


def metadata_matches(fact: "Fact", wanted: Mapping[str, Any]) -> bool:
    """Whether the fact has all these values. A key may be a dotted path; a list matches by any item."""
    return all(same_value(metadata_value(fact, key), value) for key, value in wanted.items())


def metadata_value(fact: "Fact", key: str) -> Any:
    value: Any = fact.metadata or {}
    for name in [key] if key in value else key.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def same_value(stored: Any, wanted: Any) -> bool:
    """Typed text has no type, so `42` matches the number and the text alike. Text is matched exactly."""
    if isinstance(stored, list) and not isinstance(wanted, list):
        return any(same_value(item, wanted) for item in stored)
    if isinstance(stored, bool) or isinstance(wanted, bool):
        return str(stored).lower() == str(wanted).lower()
    if isinstance(stored, str) == isinstance(wanted, str) or stored is None:
        return bool(stored == wanted)
    text, number = (stored, wanted) if isinstance(stored, str) else (wanted, stored)
    return text == str(number) or (isinstance(number, float) and f"{text}.0" == str(number))
