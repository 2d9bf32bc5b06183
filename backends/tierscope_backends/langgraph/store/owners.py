"""Whom a namespace belongs to. A wrong owner is worse than none."""

from collections.abc import Sequence

from tierscope_core.metadata.conventions import owner_name

_PEOPLE = set("user users user_id customer customers owner owners".split())
_MEMORIES = set(
    "memories memory facts preferences profile profiles episodes user_memories user_profile triples".split()
)
_NOBODY = set(
    """agent agents all app assistant cache chat common default docs documents episodic global instructions
    knowledge long_term org procedural project public semantic shared system team""".split()
) | _PEOPLE | _MEMORIES  # fmt: skip


def is_personal(prefix: str) -> bool:
    """Whether a namespace has a label that may stand for someone, and is not just a kind of memory."""
    labels = prefix.casefold().split(".")
    return len(labels) > 1 and not _NOBODY.issuperset(labels)


def owner_of(prefix: str, patterns: Sequence[str]) -> str | None:
    """With patterns such as `org.*.{owner}`, they alone decide. Each fits the start of a namespace."""
    labels = prefix.split(".")
    for pattern in (pattern.split(".") for pattern in patterns):
        pairs = zip(pattern, labels, strict=False)
        if len(pattern) <= len(labels) and all(want in ("*", "{owner}", label) for want, label in pairs):
            return owner_name(labels[pattern.index("{owner}")]) if "{owner}" in pattern else None
    words = [label.casefold() for label in labels]
    if patterns or words[0] == "cache":
        return None
    at = next((at + 1 for at, word in enumerate(words[:-1]) if word in _PEOPLE), None)
    # Among more labels, a user cannot be told from an organisation or an assistant.
    if at is None and len(words) == 2 and _MEMORIES.intersection(words):
        at = int(words[0] in _MEMORIES)
    return None if at is None or words[at] in _NOBODY else owner_name(labels[at])
