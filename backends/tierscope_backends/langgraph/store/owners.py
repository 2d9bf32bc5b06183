"""Whom a namespace belongs to. A wrong owner is worse than none."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from tierscope_core.backend import People
from tierscope_core.metadata.conventions import owner_name
from tierscope_core.metadata.scopes import is_small_number, owners_named

Shape = tuple[str | None, ...]
"""A namespace's labels, with None where the owner stands."""

_PEOPLE = set("user users user_id customer customers owner owners".split())
_MEMORIES = set(
    """memories memory facts preferences profile profiles episodes user_memories user_profile triples
    filesystem""".split()
)
_SHARED = set(
    """agent agents all app assistant cache common default docs documents global instructions knowledge org
    project public shared system team""".split()
)
_NOBODY = _SHARED | _PEOPLE | _MEMORIES | set("chat episodic long_term notes procedural semantic".split())
_GROUPS = frozenset("org project team tenant workspace".split())
"""The label after one of these names no person."""


def is_personal(prefix: str) -> bool:
    """Whether a namespace has a label that may stand for someone, and is not just a kind of memory."""
    labels = prefix.casefold().split(".")
    return len(labels) > 1 and not _NOBODY.issuperset(labels)


def owner_by_pattern(prefix: str, patterns: Sequence[str]) -> str | None:
    """Each pattern, such as `org.*.{owner}`, fits the start of a namespace."""
    labels = prefix.split(".")
    for pattern in (pattern.split(".") for pattern in patterns):
        pairs = zip(pattern, labels, strict=False)
        if len(pattern) <= len(labels) and all(want in ("*", "{owner}", label) for want, label in pairs):
            return owner_name(labels[pattern.index("{owner}")]) if "{owner}" in pattern else None
    return None


@lru_cache(maxsize=2**13)
def owner_by_wording(prefix: str) -> str | None:
    """The label after `users`, or beside `memories`."""
    words = prefix.casefold().split(".")
    if _PEOPLE.isdisjoint(words) and _MEMORIES.isdisjoint(words):
        return None
    labels = prefix.split(".")
    at = next((at + 1 for at, word in enumerate(words[:-1]) if word in _PEOPLE), None)
    # Among more labels, a user cannot be told from an organisation or an assistant.
    if at is None and len(words) == 2 and _MEMORIES.intersection(words):
        at = int(words[0] in _MEMORIES)
    return None if at is None or words[at] in _NOBODY or words[0] == "cache" else owner_name(labels[at])


def personal_shapes(prefixes: Iterable[str], people: Callable[[], People]) -> set[Shape]:
    """The shapes in which one label differs between people, among namespaces whose wording does not say."""
    open_ = [prefix for prefix in prefixes if not (owner_by_wording(prefix) or prefix.startswith("cache"))]
    labels: dict[Shape, set[str]] = defaultdict(set)
    for prefix in open_:
        for shape, label in _shapes(prefix):
            labels[shape].add(label)
    if not labels:
        return set()
    known = people()
    owners = named = frozenset(each for each in known.owners if not is_small_number(each))
    if known.thread_ids:
        every = {
            each for its in labels.values() for each in its if len(each) > 1 and not is_small_number(each)
        }
        named = owners.union(*(owners_named(thread, every) for thread in known.thread_ids))
    # A word in a thread's id may be the name of the agent, which does not differ between namespaces.
    found = {
        shape
        for shape, its in labels.items()
        if len(shape) > 1 and (its & owners or (its & named and (len(its) > 1 or len(open_) == 1)))
    }
    found |= {(label,) for label in labels.get((None,), ()) if label in named}
    if found or known.owners:
        return found
    return {
        shape
        for shape, its in labels.items()
        if len(shape) > 1
        and len(its) > 1
        and _SHARED.isdisjoint(label.casefold() for label in shape if label)
    }


def owner_by_shape(prefix: str, shapes: set[Shape]) -> str | None:
    """None where two labels could each be the owner. A lone label is listed as it is."""
    if (prefix,) in shapes:
        return owner_name(prefix)
    found = [label for shape, label in _shapes(prefix) if shape in shapes]
    return owner_name(found[0]) if len(found) == 1 else None


def _shapes(prefix: str) -> Iterator[tuple[Shape, str]]:
    labels, before = prefix.split("."), ""
    for at, word in enumerate(prefix.casefold().split(".")):
        if word not in _NOBODY and before.rstrip("s") not in _GROUPS:
            yield (*labels[:at], None, *labels[at + 1 :]), labels[at]
        before = word
