"""What a fact's metadata means, in whichever store it is kept.

Each role, such as the owner or the time of creation, has a list of usual keys. They match in any letter
case and with or without `_`. The key that the settings name goes first, and the first usable value wins.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Any, Literal

from tierscope_core.errors import InvalidInput
from tierscope_core.facts import Fact, Provenance
from tierscope_core.forgetting import BLANK
from tierscope_core.key_names import folded_key
from tierscope_core.settings import MetadataKeys
from tierscope_core.times import lacks_zone, stored_number, stored_time, typed_duration

Role = Literal[
    "created",
    "updated",
    "used",
    "expires",
    "ttl",
    "owner",
    "kind",
    "thread",
    "message",
    "snapshot",
    "via",
    "pinned",
    "text",
]
Reader = Callable[[Any], Any]
"""Gives what a stored value means, or None if it is of no use."""

USUAL_KEYS: dict[Role, tuple[str, ...]] = {
    "created": ("created_at", "timestamp", "ts", "created", "creation_date", "added_at", "time", "date"),
    "updated": ("updated_at", "modified_at", "last_modified"),
    "used": ("last_accessed_at", "last_accessed", "last_used_at"),
    "expires": ("expires_at", "expiration_date", "expires", "expiry", "expire_at", "valid_until"),
    "ttl": ("ttl_seconds", "ttl", "ttl_days", "ttl_hours", "ttl_minutes"),
    # Never agent_id, actor_id or role: many customers share those.
    "owner": ("user_id", "owner", "user", "customer_id", "owner_id"),
    "kind": ("kind", "memory_type", "type", "category", "tags"),
    "thread": ("thread_id", "source_thread_id", "source_thread", "session_id", "conversation_id", "run_id"),
    "message": ("message_id", "source_message_id"),
    "snapshot": ("checkpoint_id",),
    "via": ("source", "tool", "url"),
    "pinned": ("pinned",),
    "text": ("data", "text", "content", "memory"),
}
TTL_IS_A_MOMENT_ABOVE = 1e9

_KINDS = {
    word: kind
    for kind, words in {
        "episodic": "episodic episode event experience interaction",
        "semantic": "semantic fact factual preference profile knowledge",
        "procedural": "procedural procedure skill instruction workflow howto playbook",
    }.items()
    for word in words.split()
}
_TTL_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "ms": 0.001}
_TIME_ROLES = frozenset({"created", "updated", "used", "expires", "ttl"})
_MEANS_UNSET = {"", "0", "never", "none", "null"}
_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d\s*")


def owner_in(metadata: Mapping[str, Any], preferred: str | None = None) -> str | None:
    """Return the owner that the metadata names, under `preferred` or else a usual key."""
    owners = (owner_name(metadata[key]) for key in _ranked("owner", preferred, tuple(metadata)))
    return next((owner for owner in owners if owner is not None), None)


def expiry_from(lifetime: timedelta | datetime, created_at: datetime | None) -> datetime | None:
    """Return when a fact expires, given what the role `ttl` read."""
    if isinstance(lifetime, datetime):
        return lifetime
    try:
        return created_at and created_at + lifetime
    except OverflowError:
        return None


class Conventions:
    def __init__(self, keys: MetadataKeys) -> None:
        self._keys = keys
        # Rows mostly share a few sets of keys, so each set is matched to the roles once.
        self._layout = lru_cache(maxsize=1024)(self._find_layout)

    def readers(self, role: Role, keys: Iterable[str]) -> list[tuple[str, Reader]]:
        """Return those of `keys` that can play the role, best first, each with how its value is read."""
        return [(key, _reader(role, key)) for key in _ranked(role, self.preferred(role), tuple(keys))]

    def key_in(self, role: Role, metadata: Mapping[str, Any]) -> str | None:
        """Return the key that plays the role in this row, so that a writer can keep to it.

        That is the one whose value is used or, if none is usable, the best that is there.
        """
        readers = self._layout(tuple(metadata)).get(role, [])
        usable = (key for key, read in readers if read(metadata[key]) is not None)
        return next(usable, readers[0][0] if readers else None)

    def outranks_document(self, key: str) -> bool:
        """Whether text under this key is shown even where the store has a text of its own."""
        return self._keys.text is not None and folded_key(key) == folded_key(self._keys.text)

    def fact(
        self,
        *,
        id: str,
        collection: str,
        source: str,
        text: str | None,
        metadata: dict[str, Any] | None,
        inserted_at: datetime | None = None,
    ) -> Fact:
        """Build a fact. `text` and `inserted_at` are what the store itself holds, apart from the metadata."""
        stored = metadata or {}
        found: dict[Role, Any] = {}
        notes: list[str] = []
        expiry_given = False
        for role, readers in self._layout(tuple(stored)).items():
            for key, read in readers:
                value = stored[key]
                if role == "text" and text is not None and not self.outranks_document(key):
                    break
                if (meaning := read(value)) is not None:
                    found[role] = meaning
                    if role in _TIME_ROLES and type(value) is str and _assumes_utc(value):
                        notes.append(f"{key} has no time zone: UTC is assumed.")
                    break
                if role in _TIME_ROLES and not _unset(value):
                    expiry_given |= role in ("expires", "ttl")
                    notes.append(f"{key} is not a {'duration' if role == 'ttl' else 'time'}.")

        created_at = found.get("created", inserted_at)
        if inserted_at and "created" not in found:
            notes.append("The age counts from when the store inserted the row.")
        expires_at = found.get("expires")
        if expires_at is None and "ttl" in found:
            expires_at = expiry_from(found["ttl"], created_at)
        return Fact(
            id=id,
            collection=collection,
            source=source,
            text=found.get("text", text),
            owner=found.get("owner"),
            kind=found.get("kind"),
            created_at=created_at,
            created_from="metadata" if "created" in found else "store" if inserted_at else None,
            updated_at=found.get("updated"),
            last_used_at=found.get("used"),
            expires_at=expires_at,
            expiry_unreadable=expires_at is None and (expiry_given or "ttl" in found),
            pinned=found.get("pinned", False),
            metadata=metadata,
            provenance=Provenance(
                origin="recorded" if "thread" in found or "message" in found else "none",
                thread=found.get("thread"),
                message=found.get("message"),
                snapshot=found.get("snapshot"),
                via=found.get("via"),
            ),
            notes=tuple(notes),
        )

    def preferred(self, role: Role) -> str | None:
        """Return the key that the settings name for the role."""
        return getattr(self._keys, role, None)

    def _find_layout(self, keys: tuple[str, ...]) -> dict[Role, list[tuple[str, Reader]]]:
        return {role: readers for role in USUAL_KEYS if (readers := self.readers(role, keys))}


@lru_cache(maxsize=4096)
def _ranked(role: Role, preferred: str | None, keys: tuple[str, ...]) -> list[str]:
    names = USUAL_KEYS[role] if preferred is None else (preferred, *USUAL_KEYS[role])
    folded = [folded_key(name) for name in names]
    return sorted(
        (key for key in keys if folded_key(key) in folded),
        key=lambda key: (folded.index(folded_key(key)), key != preferred, key not in names, key),
    )


def _reader(role: Role, key: str) -> Reader:
    match role, folded_key(key):
        case "expires", "expirationdate":
            return _through_the_day
        case "created" | "updated" | "used" | "expires", _:
            return stored_time
        case "ttl", name:
            return partial(
                _lifetime, next((size for unit, size in _TTL_UNITS.items() if name.endswith(unit)), 1)
            )
        case "kind", "tags":
            return _kind_among_tags
        case "kind", _:
            return _kind
        case "via", "tool":
            return _tool
        case "pinned", _:
            return _flag
        case "text", _:
            return _text
        case "owner", _:
            return owner_name
    return _name


def _unset(value: object) -> bool:
    return value.strip().lower() in _MEANS_UNSET if isinstance(value, str) else not value


def _assumes_utc(time: str) -> bool:
    """Most times end in UTC's own mark, and need not be parsed a second time."""
    return not time.endswith(("Z", "+00:00")) and lacks_zone(time)


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _name(value: object) -> str | None:
    if isinstance(value, str):
        return value if value.strip() else None
    # Clients in JavaScript store every number as a float.
    whole = type(value) is int or (isinstance(value, float) and value.is_integer())
    return str(int(value)) if whole and isinstance(value, int | float) else None


def owner_name(value: object) -> str | None:
    """What `forget` left of a name is nobody's: two people may share it."""
    name = _name(value)
    return None if name and BLANK in name else name


def _tool(value: object) -> str | None:
    name = _name(value)
    return name and f"tool:{name.removeprefix('tool:')}"


def _flag(value: object) -> bool:
    return value.strip().lower() in ("true", "yes", "1") if isinstance(value, str) else value == 1


@lru_cache(maxsize=4096)
def _known_kind(word: str) -> str | None:
    stem = folded_key(word).removesuffix("memory").removeprefix("user")
    return _KINDS.get(stem) or _KINDS.get(stem.removesuffix("s"))


def _kind(value: object) -> str | None:
    name = _name(value)
    return name and (_known_kind(name) or name)


def _kind_among_tags(value: object) -> str | None:
    """Most tags are topics, so only one that means a kind counts."""
    tags = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
    return next((kind for tag in tags if isinstance(tag, str) and (kind := _known_kind(tag))), None)


def _through_the_day(value: object) -> datetime | None:
    """Mem0 hides a memory only once its `expiration_date` is before today in UTC."""
    moment = stored_time(value)
    if moment and isinstance(value, str) and _DATE.fullmatch(value):
        return expiry_from(timedelta(days=1), moment) or moment
    return moment


def _lifetime(unit_seconds: float, value: object) -> timedelta | datetime | None:
    number = stored_number(value)
    try:
        if number is None:
            return (typed_duration(value) or None) if isinstance(value, str) else None
        if unit_seconds == 1 and number > TTL_IS_A_MOMENT_ABOVE:
            return stored_time(number)
        return timedelta(seconds=number * unit_seconds) if number > 0 else None
    except (InvalidInput, OverflowError):
        return None
