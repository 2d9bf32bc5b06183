"""What every fact writer shares: metadata in the store's own keys and spellings, and the diff of a fact."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from typing import Any

from msgspec import UNSET

from tierscope_core.facts import Fact, Provenance
from tierscope_core.metadata.conventions import USUAL_KEYS, Conventions, Role
from tierscope_core.plans import Effect
from tierscope_core.requests import AddFact, EditFact
from tierscope_core.util.times import (
    email_time,
    exact_span,
    is_date,
    lacks_zone,
    stored_number,
    stored_time,
    ticks_in_a_second,
)

Metadata = dict[str, Any]

_SECOND = timedelta(seconds=1)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?P<gap>.)[\d:]+(?:[.,](?P<fraction>\d+))?(?P<zone>.*)")


class MetadataWriter:
    """Keeps to the key and spelling of the row or, failing that, of its collection.

    `examples` gives the metadata of some of the collection's rows, and is called at most once.
    """

    def __init__(self, conventions: Conventions, examples: Callable[[], Sequence[Mapping[str, Any]]]) -> None:
        self._conventions = conventions
        self._load_examples = examples
        self._key_counts: dict[Role, Counter[str]] = {}

    def added(self, request: AddFact) -> Metadata:
        """Return the whole metadata of a new fact. What the request's own metadata says wins."""
        metadata = {key: value for key, value in (request.metadata or {}).items() if value is not None}
        origin = request.provenance or Provenance()
        names: dict[Role, str | None] = {
            "owner": request.owner,
            "kind": request.kind,
            "thread": origin.thread,
            "message": origin.message,
            "snapshot": origin.snapshot,
            "via": origin.via,
        }
        for role, name in names.items():
            if name is not None and not self._keys(role, metadata):
                key = self._key(role, name if role == "via" else None)
                numbered = type(self._example(role, key)) is int and re.fullmatch(r"[1-9]\d{0,17}", name)
                metadata[key] = int(name) if numbered else name
        if request.created_at and not self._keys("created", metadata):
            key = self._key("created")
            metadata[key] = self._spelled(request.created_at, self._time_example("created", key, metadata))
        if request.expires_at and not (self._keys("expires", metadata) or self._keys("ttl", metadata)):
            self._set_expiry(metadata, request.expires_at, request.created_at, request.created_at)
        return metadata

    def edited(self, request: EditFact) -> Metadata:
        """Return the whole metadata after the edit. The caller puts the new text in its place."""
        fact = request.fact
        merged = {**(fact.metadata or {}), **request.metadata}
        metadata = {key: value for key, value in merged.items() if value is not None}
        if request.expires_at is None:
            for key in self._keys("expires", metadata) + self._keys("ttl", metadata):
                del metadata[key]
        elif request.expires_at is not UNSET:
            inserted_at = fact.created_at if fact.created_from == "store" else None
            self._set_expiry(metadata, request.expires_at, inserted_at, request.at)
        if request.pinned is not UNSET and request.pinned != fact.pinned:
            keys = self._keys("pinned", metadata)
            for key in keys:
                del metadata[key]
            if request.pinned:
                metadata[keys[0] if keys else "pinned"] = True
        if request.text not in (UNSET, fact.text) or changed_keys(fact.metadata, metadata):
            for key in self._keys("updated", metadata):
                if key not in request.metadata:
                    metadata[key] = self._spelled(request.at, self._time_example("updated", key, metadata))
        return metadata

    def _set_expiry(
        self, metadata: Metadata, moment: datetime, inserted_at: datetime | None, now: datetime | None
    ) -> None:
        moments, lifetimes = self._keys("expires", metadata), self._keys("ttl", metadata)
        if not (moments or lifetimes):
            named = self._conventions.preferred("ttl") and not self._conventions.preferred("expires")
            if named or self._keys_in_use("ttl").total() > self._keys_in_use("expires").total():
                lifetimes = [self._key("ttl")]
        created_at = self._read(metadata, inserted_at).created_at
        for key in lifetimes:
            if created_at:
                metadata[key] = self._lifetime(key, metadata, moment, created_at)
            elif isinstance(self._reader("ttl", key)(metadata.get(key)), datetime):
                metadata[key] = spelled_like(moment, metadata[key])
        read = self._conventions.expiry(metadata, inserted_at)
        at_once = now is not None and moment <= now
        # A lifetime cannot say everything, such as a moment before the fact was made.
        is_early = read.at is None or read.at <= moment - _SECOND
        is_late = at_once and read.at is not None and (read.at > moment or read.from_insert_time)
        if not moments and (is_early or is_late):
            moments = [self._key("expires")]
        for key in moments:
            example = self._time_example("expires", key, metadata)
            # A date lasts to its end, so a moment at midnight is the end of the day before.
            metadata[key] = self._spelled(moment - timedelta(microseconds=is_date(example)), example)
            # A date, or a time with no zone, is read as later than the moment. To expire now, go back.
            for hours in (12, 24, 36, 48) if at_once else ():
                reads_as = self._conventions.expiry(metadata, inserted_at).at
                if reads_as is None or reads_as <= moment:
                    break
                metadata[key] = self._spelled(moment - timedelta(hours=hours), example)

    def _spelled(self, moment: datetime, example: Any) -> Any:
        return spelled_like(moment, example, self._conventions.zone)

    def _lifetime(self, key: str, metadata: Metadata, moment: datetime, created_at: datetime) -> Any:
        read = self._reader("ttl", key)
        example = metadata[key] if read(metadata.get(key)) else self._example("ttl", key)
        if isinstance(read(example), datetime):
            return spelled_like(moment, example)
        span = timedelta(seconds=max((moment - created_at) // _SECOND, 1))
        if isinstance(example, str) and stored_number(example) is None:
            return exact_span(span)
        amount = span / read(1)
        number = int(amount) if amount.is_integer() and not isinstance(example, float) else amount
        return str(number) if isinstance(example, str) else number

    def _time_example(self, role: Role, key: str, metadata: Metadata) -> Any:
        """Find a stored time whose spelling to copy: one under this key, or else a creation time."""
        if stored_time(own := metadata.get(key)):
            return own
        if (usual := self._example(role, key)) is not None:
            return usual
        if type(own) in (int, float):
            return own
        created = [metadata[found] for found in self._keys("created", metadata)]
        created.append(self._example("created", self._key("created")))
        return next((value for value in created if stored_time(value) and not is_date(value)), None)

    def _key(self, role: Role, value: str | None = None) -> str:
        """Choose the key for a role that the row lacks. Reading `value` under it must give `value` back."""
        usual = (
            key for key, _ in self._keys_in_use(role).most_common() if self._reader(role, key)(value) == value
        )
        return self._conventions.preferred(role) or next(usual, USUAL_KEYS[role][0])

    def _keys_in_use(self, role: Role) -> Counter[str]:
        if role not in self._key_counts:
            keys = (self._conventions.key_in(role, example) for example in self._examples)
            # Tags hold topics too, so a kind is never written there.
            self._key_counts[role] = Counter(key for key in keys if key and key.casefold() != "tags")
        return self._key_counts[role]

    def _example(self, role: Role, key: str) -> Any:
        read = self._reader(role, key)
        return next((row[key] for row in self._examples if read(row.get(key)) is not None), None)

    def _keys(self, role: Role, metadata: Metadata) -> list[str]:
        found = self._conventions.readers(role, metadata)
        return [key for key, read in found if role != "kind" or read(metadata[key]) is not None]

    def _reader(self, role: Role, key: str) -> Callable[[Any], Any]:
        return self._conventions.readers(role, [key])[0][1]

    def _read(self, metadata: Metadata, inserted_at: datetime | None) -> Fact:
        return self._conventions.fact(
            id="", collection="", source="", text=None, metadata=metadata, inserted_at=inserted_at
        )

    @cached_property
    def _examples(self) -> Sequence[Mapping[str, Any]]:
        return self._load_examples()


def spelled_like(moment: datetime, example: Any, local_zone: tzinfo | None = None) -> Any:
    """Write a time as `example` is written. With none, as epoch seconds, which any filter can compare.

    Where the example names no zone, the time is given in `local_zone`, or else in UTC.
    """
    moment = moment.astimezone(local_zone if local_zone and lacks_zone(example) else UTC)
    text = example.strip() if isinstance(example, str) else ""
    if is_date(text):
        return moment.strftime("%Y%m%d" if text.isdigit() else "%Y-%m-%d")
    if model := email_time(text):
        from email.utils import format_datetime

        in_gmt = text.upper().endswith("GMT")
        return format_datetime(moment if in_gmt else moment.astimezone(model.tzinfo or UTC), usegmt=in_gmt)
    number = stored_number(example)
    if text and number is None:
        shape = _ISO.fullmatch(text)
        if shape is None:
            return moment.isoformat(timespec="seconds")
        digits = len(shape["fraction"] or "")
        precision = "seconds" if not digits else "milliseconds" if digits <= 3 else "microseconds"
        if shape["zone"].lstrip().startswith(("+", "-")):
            zone = datetime.fromisoformat(text).tzinfo if shape["zone"][-1].isdigit() else UTC
            return moment.astimezone(zone).isoformat(shape["gap"], precision)
        return moment.replace(tzinfo=None).isoformat(shape["gap"], precision) + shape["zone"]
    epoch = moment.timestamp() * ticks_in_a_second(number or 0)
    value = epoch if isinstance(example, float) or "." in text else int(epoch)
    return str(value) if text else value


def changed_keys(before: Mapping[str, Any] | None, after: Mapping[str, Any] | None) -> list[str]:
    """Name the keys that differ, also in type alone: True is not 1, and 1 is not 1.0."""
    old, new = before or {}, after or {}
    return [key for key in {**old, **new} if repr(old.get(key)) != repr(new.get(key))]


def fact_effect(before: Fact | None, after: Fact | None) -> Effect:
    """Describe a fact that is added, changed or removed. `detail` lists the metadata that is written."""
    fact = after or before
    if fact is None:
        raise ValueError("An effect needs a fact before or after.")
    old, new = (before and before.metadata) or {}, (after and after.metadata) or {}
    changes = [
        f"{key}: {_shown(old.get(key))} → {_shown(new.get(key))}" if before else f"{key}: {_shown(new[key])}"
        for key in (changed_keys(old, new) if after else ())
    ]
    if after and after.expires_at and after.expires_at != (before and before.expires_at):
        changes.append(f"expires {after.expires_at:%Y-%m-%d %H:%M} UTC")
    return Effect(
        action="change" if before and after else "add" if after else "remove",
        what="fact",
        id=fact.id,
        where=fact.collection,
        owner=fact.owner,
        before=before.text if before else None,
        after=after.text if after else None,
        detail="; ".join(changes) or None,
    )


def _shown(value: Any) -> str:
    return "(none)" if value is None else json.dumps(value, ensure_ascii=False, default=str)
