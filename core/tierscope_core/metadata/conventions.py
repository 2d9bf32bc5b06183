"""What a fact's metadata means, in whichever store it is kept.

Each role, such as the owner or the time of creation, has a list of usual keys. They match in any letter
case and with or without `_`. The key that the settings name goes first, and the first usable value wins.
"""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import lru_cache, partial
from typing import Any, Literal

from tierscope_core.facts import Fact, Provenance
from tierscope_core.forgetting import BLANK
from tierscope_core.metadata.expiry import Expiry, is_unset, lifetime, read_expiry
from tierscope_core.settings import Settings
from tierscope_core.util.key_names import folded_key
from tierscope_core.util.times import is_date, lacks_zone, named_zone, stored_period, stored_time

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
    "owner": (
        "user_id",
        "owner",
        "user",
        "customer_id",
        "owner_id",
        "langgraph_user_id",
        "langgraph_auth_user_id",
    ),
    "kind": ("kind", "memory_type", "type", "category", "tags"),
    "thread": ("thread_id", "source_thread_id", "source_thread", "session_id", "conversation_id", "run_id"),
    "message": ("message_id", "source_message_id"),
    "snapshot": ("checkpoint_id",),
    "via": ("source", "tool", "url"),
    "pinned": ("pinned",),
    "text": ("data", "text", "content", "memory"),
}

_KINDS = {
    word: kind
    for kind, words in {
        "episodic": "episodic episode event experience interaction",
        "semantic": "semantic fact factual preference profile knowledge",
        "procedural": "procedural procedure skill instruction workflow howto playbook",
    }.items()
    for word in words.split()
}
_NO_EXPIRY = Expiry()
_TIME_ROLES = frozenset({"created", "updated", "used"})


def owner_in(metadata: Mapping[str, Any], preferred: str | None = None) -> str | None:
    """Return the owner that the metadata names, under `preferred` or else a usual key."""
    owners = (owner_name(metadata[key]) for key in _ranked("owner", preferred, tuple(metadata)))
    return next((owner for owner in owners if owner is not None), None)


class Conventions:
    def __init__(self, settings: Settings) -> None:
        self._keys = settings.keys
        self.zone = named_zone(settings.timezone)
        self._read_time = partial(stored_time, zone=self.zone) if self.zone else stored_time
        # Rows mostly share a few sets of keys, so each set is matched to the roles once.
        self._layout = lru_cache(maxsize=1024)(self._find_layout)

    def readers(self, role: Role, keys: Iterable[str]) -> list[tuple[str, Reader]]:
        """Return those of `keys` that can play the role, best first, each with how its value is read."""
        return [(key, self._reader(role, key)) for key in _ranked(role, self.preferred(role), tuple(keys))]

    def key_in(self, role: Role, metadata: Mapping[str, Any]) -> str | None:
        """Return the key that plays the role in this row, so that a writer can keep to it.

        That is the one whose value is used or, if none is usable, the best that is there.
        """
        readers = self._layout(tuple(metadata)).get(role, [])
        usable = (key for key, read in readers if read(metadata[key]) is not None)
        return next(usable, readers[0][0] if readers else None)

    def meaning(self, role: Role, metadata: Mapping[str, Any]) -> Any:
        """Return what `fact` would take from this row for one role, or None."""
        for key, read in self._layout(tuple(metadata)).get(role, ()):
            if (meaning := read(metadata[key])) is not None:
                return meaning
        return None

    def outranks_document(self, key: str) -> bool:
        """True if the settings name this key for the text. It then wins over the store's own document."""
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
        layout = self._layout(tuple(stored))
        for role, readers in layout.items():
            if role in ("expires", "ttl"):
                continue
            for key, read in readers:
                value = stored[key]
                if role == "text" and text is not None and not self.outranks_document(key):
                    break
                if (meaning := read(value)) is not None:
                    found[role] = meaning
                    if role in _TIME_ROLES and type(value) is str and self._zone_is_unknown(value):
                        notes.append(f"{key} has no time zone: UTC is assumed.")
                    break
                if role in _TIME_ROLES and not is_unset(value):
                    notes.append(f"{key} is not a time.")

        created_at = found.get("created", inserted_at)
        if inserted_at and "created" not in found:
            notes.append("The age counts from when the store inserted the row.")
        expiry = self.expiry(stored, inserted_at) if "expires" in layout or "ttl" in layout else _NO_EXPIRY
        if expiry.fault:
            notes.append(expiry.fault)
        elif expiry.key and self._zone_is_unknown(stored[expiry.key]) and not self.enforced_expiry(stored):
            notes.append(f"{expiry.key} has no time zone, so it lasts until it has passed in every zone.")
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
            expires_at=expiry.at,
            expiry_unreadable=expiry.fault is not None,
            expiry_assumed=expiry.from_insert_time,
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

    def expiry(self, metadata: Mapping[str, Any], inserted_at: datetime | None) -> Expiry:
        if enforced := self.enforced_expiry(metadata):
            return enforced
        layout = self._layout(tuple(metadata))
        moments, lifetimes = ([key for key, _ in layout.get(role, ())] for role in ("expires", "ttl"))
        created = self.key_in("created", metadata)
        return read_expiry(
            metadata, moments, lifetimes, created and metadata[created], inserted_at, self.zone
        )

    def enforced_expiry(self, metadata: Mapping[str, Any]) -> Expiry | None:
        """Override it for a store that acts on an expiry itself: its key and its meaning then win."""
        return None

    def latest(self, role: Role, metadata: Mapping[str, Any]) -> datetime | None:
        """Return the last moment that the role's time can mean, so that an age is never overstated."""
        key = self.key_in(role, metadata)
        period = stored_period(metadata[key], self.zone) if key else None
        return period[1] if period else None

    def preferred(self, role: Role) -> str | None:
        """Return the key that the settings name for the role."""
        return getattr(self._keys, role, None)

    def _find_layout(self, keys: tuple[str, ...]) -> dict[Role, list[tuple[str, Reader]]]:
        return {role: readers for role in USUAL_KEYS if (readers := self.readers(role, keys))}

    def _reader(self, role: Role, key: str) -> Reader:
        return self._read_time if role in _TIME_ROLES or role == "expires" else _reader(role, key)

    def _zone_is_unknown(self, value: object) -> bool:
        # Most times end in Z or +00:00, and need not be parsed again.
        if self.zone or not isinstance(value, str) or value.endswith(("Z", "+00:00")):
            return False
        return lacks_zone(value) or is_date(value)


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
        case "ttl", _:
            return partial(lifetime, key)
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


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _name(value: object) -> str | None:
    if isinstance(value, str):
        return value if value.strip() else None
    # Clients in JavaScript store every number as a float.
    whole = type(value) is int or (isinstance(value, float) and value.is_integer())
    return str(int(value)) if whole and isinstance(value, int | float) else None


def owner_name(value: object) -> str | None:
    """The value as an owner's id. An id that `forget` has blanked names nobody, since two may look alike."""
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
