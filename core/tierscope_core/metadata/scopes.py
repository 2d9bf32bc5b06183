"""A fact's scope: its owner, agent, project and so on. Only facts of one scope can repeat or conflict."""

import re
from collections.abc import Container
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

from tierscope_core.facts import Fact
from tierscope_core.metadata.conventions import owner_name
from tierscope_core.util.key_names import key_words

_SCOPE_WORDS = frozenset(
    """
    account actor agent app assistant bot channel client customer group member namespace org organisation
    organization owner person project run scope session team tenant user workspace
    """.split()
)
"""The things that agents file facts under, as in the keys `agent`, `agent_id` or `agentName`."""
_ORIGIN_WORDS = frozenset(
    """
    call checkpoint chunk conversation doc document event fact memory message msg parent request response
    source span thread trace turn
    """.split()
)
"""An id of one of these says where a fact came from, and not whose it is."""
_ID_WORDS = ("id", "ids", "uuid")


class Scope(NamedTuple):
    owner: str | None
    namespace: str | None
    """Set only where there is no owner: one person's facts may lie in several namespaces."""
    keys: tuple[tuple[str, str], ...]
    """What else the metadata says of whose it is, such as `("agent", "coach")`."""


def scope_of(fact: Fact) -> Scope | None:
    """Return None if nothing says whose the fact is. It then shares a scope with no other."""
    keys = _named(scope_metadata(fact))
    if fact.owner is not None:
        return Scope(fact.owner, None, keys)
    return Scope(None, fact.namespace, keys) if fact.namespace or keys else None


def scope_metadata(fact: Fact) -> dict[str, object]:
    """Return the metadata that narrows the fact's scope beyond its owner."""
    return _values(fact, _keys(tuple(fact.metadata or ()), known=True))


def may_differ_in_scope(first: Fact, second: Fact) -> bool:
    """True if they differ in an id such as `clinic_id`, which may or may not be a scope."""
    ours, theirs = (_values(fact, _keys(tuple(fact.metadata or ()), known=False)) for fact in (first, second))
    return _named(ours) != _named(theirs) or _nested_ids(first) != _nested_ids(second)


def names_owner(name: str, owner: str) -> bool:
    """Whether the owner's id is a whole part of a collection's name, as in `memories.ana` or `user_ana`."""
    return owner in name and with_placeholder(name, owner) != name


def is_small_number(label: str) -> bool:
    """Such a part of a name may just count threads or projects, so it is no sign of an owner."""
    return label.isdigit() and len(label) < 4


def owners_named(name: str, owners: Container[str | None]) -> set[str]:
    """The owners that a collection's name mentions. `notes-ana-maria` names `ana-maria`, and not `ana`."""
    spans = combinations_with_replacement(re.finditer(r"[^\W_]+", name), 2)
    parts = {*name.split("."), *(name[first.start() : last.end()] for first, last in spans)}
    found = {part for part in parts if part in owners and names_owner(name, part)}
    return {
        each
        for each in found
        if all(
            names_owner(with_placeholder(name, longer), each) for longer in found - {each} if each in longer
        )
    }


def with_placeholder(name: str, owner: str) -> str:
    """Return a collection's name with `{owner}` where it names the owner."""
    edge = "[^.]" if "." in name else r"[^\W_]"
    prefix = r"(?:(?<=user[_:-])|(?<=customer[_:-]))|" if "." in name else ""
    return re.sub(rf"(?:{prefix}(?<!{edge})){re.escape(owner)}(?!{edge})", "{owner}", name, count=1)


def _nested_ids(fact: Fact) -> tuple[tuple[str, str], ...]:
    """The ids one level down, as in `{"text": …, "metadata": {"agent_id": "coach"}}`."""
    inner = (value for value in (fact.metadata or {}).values() if isinstance(value, dict))
    return _named({key: value for each in inner for key, value in each.items() if _scope_name(key)})


def _values(fact: Fact, keys: list[str]) -> dict[str, object]:
    metadata = fact.metadata or {}
    return {
        key: value
        for key in keys
        if (value := metadata[key]) not in (None, "", [], {})
        and (owner_name(value) or "") not in (fact.owner, fact.id)
    }


def _named(values: dict[str, object]) -> tuple[tuple[str, str], ...]:
    return tuple(
        sorted((_scope_name(key), owner_name(value) or repr(value)) for key, value in values.items())
    )


@lru_cache(maxsize=1024)
def _keys(keys: tuple[str, ...], known: bool) -> list[str]:
    return [key for key in keys if (scope := _scope_name(key)) and (scope in _SCOPE_WORDS) == known]


@lru_cache(maxsize=1024)
def _scope_name(key: str) -> str:
    """The scope that a key names, such as `agent` for `agent_id` or `agentId`. Empty if it names none."""
    words = key_words(key)
    is_id = bool(words) and words[-1] in _ID_WORDS
    named = words[:-1] if is_id or words[-1:] == ["name"] else words
    if len(named) == 1 and named[0] in _SCOPE_WORDS:
        return named[0]
    return "_".join(named) if is_id and _ORIGIN_WORDS.isdisjoint(named) else ""
