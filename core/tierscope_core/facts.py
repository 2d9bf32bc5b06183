"""Tier 3: long-term facts."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, Literal

from msgspec import Struct, field, structs

FactSort = Literal["age", "expiry", "owner", "collection"]
ExpiryState = Literal["none", "live", "soon", "expired", "unreadable"]

FactKey = tuple[str, str, str]
"""A fact's source, collection and id."""
EXPIRES_SOON = timedelta(days=7)
_ORDERED_AT_A_TIME = 5000
_MOST_TRIED = 6000

OwnerOrigin = Literal["recorded", "inferred"]
"""`recorded` if metadata or the settings name the owner."""
SourceFlag = Literal["tool-result", "other-owner", "assistant"]


class RunnerUp(Struct, frozen=True, kw_only=True):
    """Another message that may be a fact's source."""

    thread: str
    message: str | None
    snapshot: str
    text: str
    confidence: float


class Provenance(Struct, frozen=True, kw_only=True):
    origin: Literal["recorded", "inferred", "none"] = "none"
    thread: str | None = None
    message: str | None = None
    snapshot: str | None = None
    via: str | None = None
    """What else the metadata says of its origin, such as `tool:web_search` or a URL."""
    quote: str | None = None
    """The words that it was made from, where the store keeps those in place of a message's id."""
    confidence: float | None = None
    """From 0 to 1, where the message is inferred. It orders answers, and is not a probability."""
    runners_up: tuple[RunnerUp, ...] = ()
    flags: tuple[SourceFlag, ...] = ()
    """What makes the source doubtful, where it is not the owner's own message."""


class Fact(Struct, frozen=True, kw_only=True):
    id: str
    collection: str
    source: str
    """The location of the store that holds it."""
    text: str | None
    owner: str | None = None
    owner_origin: OwnerOrigin | None = None
    namespace: str | None = None
    """The namespace that holds it, if that may stand for a person whom tierscope does not know."""
    kind: str | None = None
    """`episodic`, `semantic` or `procedural` where the metadata means one of them; else as stored."""
    created_at: datetime | None = None
    created_from: Literal["metadata", "store"] | None = None
    """`store` means that the metadata gave no usable time, and this is when the row was inserted."""
    updated_at: datetime | None = None
    last_used_at: datetime | None = None
    expires_at: datetime | None = None
    expiry_unreadable: bool = False
    expiry_assumed: bool = False
    """Its TTL is counted from when the store inserted the row. Deletes by expiry pass over such a fact."""
    retired_at: datetime | None = None
    """When the store learned that it no longer holds. It is not an expiry."""
    valid_at: datetime | None = None
    invalid_at: datetime | None = None
    """With `valid_at`, the span in which it was true in the world."""
    entities: tuple[str, ...] = ()
    """The names of what it is about, where the store records them."""
    pinned: bool = False
    logged: bool = False
    """True for an event log's record, such as a message, which is listed only for its expiry."""
    metadata: dict[str, Any] | None = field(default_factory=dict)
    """As stored."""
    provenance: Provenance = Provenance()
    notes: tuple[str, ...] = ()
    """What was assumed or could not be read."""

    def __post_init__(self) -> None:
        if self.owner and not self.owner_origin:
            structs.force_setattr(self, "owner_origin", "recorded")

    @property
    def key(self) -> FactKey:
        return self.source, self.collection, self.id

    def expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def invalidated(self, moment: datetime) -> bool:
        """Whether by then it had stopped being true, and the store knew so."""
        if self.invalid_at is None and self.retired_at is None:
            return False
        return all(end <= moment for end in (self.invalid_at, self.retired_at) if end)

    def is_history(self, now: datetime) -> bool:
        """True if it no longer holds, and the store keeps it only as a record."""
        return self.invalidated(max(now, self.retired_at or now))

    def believed(self, moment: datetime) -> bool:
        """Whether the store then held it to be true. An unknown time rules nothing out."""
        begun = all(start <= moment for start in (self.created_at, self.valid_at) if start)
        return begun and not (self.expired(moment) or self.invalidated(moment))

    def expiry_state(self, now: datetime) -> ExpiryState:
        if self.expires_at is None:
            return "unreadable" if self.expiry_unreadable else "none"
        if self.expired(now):
            return "expired"
        return "soon" if self.expires_at - now <= EXPIRES_SOON else "live"


class FactEvent(Struct, frozen=True, kw_only=True):
    """One entry of the history that a store keeps of a fact."""

    action: Literal["add", "change", "remove"]
    at: datetime | None = None
    before: str | None = None
    after: str | None = None
    actor: str | None = None


class Collection(Struct, frozen=True, kw_only=True):
    name: str
    source: str
    facts: int
    dimension: int | None = None
    notes: tuple[str, ...] = ()


class VectorSpace(Struct, frozen=True, kw_only=True):
    """What an embedder must match before it may be used for a collection."""

    dimension: int | None
    distance: Literal["l2", "cosine", "ip"]
    samples: list[tuple[str, list[float]]]
    """A few embedded texts, old and new, each with its stored vector."""
    embedder: dict[str, Any] | None = None
    """The `name` and `config` of the embedder that the store records. It is stored data, and may be wrong."""


class FactQuery(Struct, frozen=True, kw_only=True):
    collection: str | None = None
    owner: str | None = None
    kind: str | None = None
    expired_at: datetime | None = None
    """Keeps the facts that had expired by then."""
    as_of: datetime | None = None
    """Keeps the facts that were believed then."""
    entity: str | None = None
    """Keeps the facts about the entity of this name, in any letter case."""
    text: str | None = None
    """Part of the text, in any letter case."""
    thread: str | None = None
    """Keeps the facts whose metadata names this thread as their origin."""
    metadata: tuple[tuple[str, str | float | bool], ...] = ()
    """Keeps the facts that have each of these keys with that value, as `metadata_matches` compares them."""
    sort: FactSort = "age"
    reverse: bool = False

    def matches(self, fact: Fact) -> bool:
        return (
            self.collection in (None, fact.collection)
            and self.owner in (None, fact.owner)
            and self.thread in (None, fact.provenance.thread)
            and (self.kind is None or self.kind.casefold() == (fact.kind or "").casefold())
            and (self.expired_at is None or fact.expired(self.expired_at))
            and (self.as_of is None or fact.believed(self.as_of))
            and (self.entity is None or self.entity.casefold() in map(str.casefold, fact.entities))
            and (not self.text or self.text.casefold() in (fact.text or "").casefold())
            and all(metadata_matches(fact, {key: value}) for key, value in self.metadata)
        )

    def ordered(self, facts: Iterable[Fact]) -> list[Fact]:
        """Youngest or soonest first. Ties go by age, collection and id; a missing key sorts last."""
        return sorted(facts, key=self.place, reverse=self.reverse)

    def first(self, facts: Iterable[Fact], count: int | None) -> "FactPage":
        """The first `count` facts in order, without holding all the others in memory."""
        kept, total, rest = list[Fact](), 0, iter(facts)
        while batch := list(islice(rest, None if count is None else max(count, _ORDERED_AT_A_TIME))):
            kept, total = self.ordered([*kept, *batch])[:count], total + len(batch)
        return FactPage(kept, total)

    def place(self, fact: Fact) -> tuple[Any, ...]:
        """The key that `ordered` sorts by."""
        return _SORT_KEYS[self.sort](fact), _age(fact), fact.collection, fact.id


class FactPage(Struct, frozen=True):
    facts: list[Fact]
    total: int
    """How many match in all."""


def first_holding(facts: Iterable[Fact], words: Iterable[str], limit: int) -> list[Fact]:
    """The first `limit` of these facts whose text has each word, youngest first. The rest are not read.

    A database may match a word inside a key, as "tent" is in "content", and so offer every row. So only
    several thousand are tried.
    """
    queries = [FactQuery(text=word) for word in words]
    found = (fact for fact in islice(facts, _MOST_TRIED) if all(query.matches(fact) for query in queries))
    return FactQuery().ordered(islice(found, limit))


def metadata_matches(fact: Fact, wanted: Mapping[str, Any]) -> bool:
    """Whether the fact has all these values. A key may be a dotted path; a list matches by any item."""
    return all(same_value(metadata_value(fact, key), value) for key, value in wanted.items())


def metadata_value(fact: Fact, key: str) -> Any:
    value: Any = fact.metadata or {}
    for name in [key] if key in value else key.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def same_value(stored: Any, wanted: Any) -> bool:
    """Compare a stored value with one that a user typed: `42` matches both the number and the text."""
    if isinstance(stored, list) and not isinstance(wanted, list):
        return any(same_value(item, wanted) for item in stored)
    if isinstance(stored, bool) or isinstance(wanted, bool):
        return str(stored).lower() == str(wanted).lower()
    if isinstance(stored, str) == isinstance(wanted, str) or stored is None:
        return bool(stored == wanted)
    text, number = (stored, wanted) if isinstance(stored, str) else (wanted, stored)
    return text == str(number) or (isinstance(number, float) and f"{text}.0" == str(number))


def _age(fact: Fact) -> float:
    return -fact.created_at.timestamp() if fact.created_at else float("inf")


_SORT_KEYS: dict[FactSort, Callable[[Fact], Any]] = {
    "age": _age,
    "expiry": lambda fact: fact.expires_at.timestamp() if fact.expires_at else float("inf"),
    "owner": lambda fact: (fact.owner is None, (fact.owner or "").casefold()),
    "collection": lambda fact: fact.collection,
}
