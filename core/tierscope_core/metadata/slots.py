"""What metadata says about one fact replacing another. A fact is never removed on its wording alone."""

from typing import NamedTuple

from tierscope_core.facts import Fact
from tierscope_core.metadata.scopes import may_differ_in_scope, scope_of
from tierscope_core.text import vocabulary
from tierscope_core.text.terms import stems, terms
from tierscope_core.util.key_names import folded_key, is_bookkeeping

SLOT_KEYS = ("slot", "attribute", "key", "field", "property", "predicate")
"""Metadata that names the thing of which a fact gives the value."""

_KEYS_OF_ONE_VALUE = ("slot", "attribute")
_SUBJECT_KEYS = ("subject", "entity")
_VALUE_KEYS = frozenset({"value", "object", "text_lemmatized"})
_REPLACES, _REPLACED_BY = ("replaces", "supersedes"), ("replaced_by", "superseded_by")
_CHOICE, _SINGLE, _SEVERAL = map(stems, (vocabulary.CHOICE, vocabulary.SINGLE, vocabulary.SEVERAL))


class Slot(NamedTuple):
    key: tuple[object, ...]
    """Equal for facts that give a value to the same thing."""
    name: str
    single: bool
    """Whether it surely has one value at a time."""


def slot_of(fact: Fact) -> Slot | None:
    """Return None if the metadata names no slot, or names a list."""
    metadata = fact.metadata or {}
    for key in filter(metadata.__contains__, SLOT_KEYS):
        if isinstance(name := metadata[key], str) and terms(name):
            subject = [str(metadata.get(each)) for each in _SUBJECT_KEYS]
            # Small words count in a name: `from_city` is not `to_city`.
            same = (key, folded_key(name), *subject)
            return None if _is_list(name) else Slot(same, name, has_one_value(key, name))
    return None


def has_one_value(key: str, name: str) -> bool:
    """Whether this slot surely has one value at a time. A key such as `field` may only name a topic."""
    named = terms(name)
    is_known = not _CHOICE.isdisjoint(named[:-1]) or not _SINGLE.isdisjoint(named[-1:])
    return (is_known or key in _KEYS_OF_ONE_VALUE) and not _is_list(name)


def replaced_ids(fact: Fact) -> set[str]:
    """The ids of the facts that its metadata says it replaces."""
    return _ids(fact, _REPLACES)


def successor_ids(fact: Fact) -> set[str]:
    """The ids of the facts that its metadata says replace it."""
    return _ids(fact, _REPLACED_BY)


def is_on_record(older: Fact, newer: Fact) -> bool:
    """Whether a shared slot, or the metadata of either, says that `newer` replaces `older`."""
    scope, slot = scope_of(older), slot_of(older)
    if scope is None or scope != scope_of(newer) or may_differ_in_scope(older, newer):
        return False
    is_named = older.id in replaced_ids(newer) or newer.id in successor_ids(older)
    shares_slot = bool(slot and slot.single and (other := slot_of(newer)) and other.key == slot.key)
    return is_named or (shares_slot and not _are_told_apart(older, newer))


def _are_told_apart(first: Fact, second: Fact) -> bool:
    """Two addresses are both true if one has `label: home` and the other `label: work`."""
    ours, theirs = first.metadata or {}, second.metadata or {}
    return any(
        isinstance(ours[key], str)
        and ours[key] != first.text
        and folded_key(ours[key]) != folded_key(theirs[key])
        for key in (ours.keys() & theirs.keys()) - _VALUE_KEYS
        if not is_bookkeeping(key)
    )


def _is_list(name: str) -> bool:
    named, last = terms(name), name.strip().lower()
    is_plural = last.endswith("s") and not last.endswith(("ss", "us", "is")) and len(last) > 3
    return is_plural or (_CHOICE.isdisjoint(named[:-1]) and not _SEVERAL.isdisjoint(named))


def _ids(fact: Fact, keys: tuple[str, ...]) -> set[str]:
    values = [(fact.metadata or {}).get(key) for key in keys]
    return {str(id) for value in values if value for id in (value if isinstance(value, list) else [value])}
