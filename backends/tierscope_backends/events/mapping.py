"""What an event means: a message of a thread, a fact, or neither."""

import re
from datetime import datetime
from typing import Any

from msgspec import Struct, structs

from tierscope_backends.events.fields import USUAL_NAMES, EventFields, EventRecord, Field, at_path, event_time
from tierscope_core.facts import Fact
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.messages import Message
from tierscope_core.metadata.conventions import Conventions, owner_name
from tierscope_core.settings import Settings
from tierscope_core.util.times import stored_number

_FACT_KINDS = frozenset({"fact", "memory", "preference", "semantic", "episodic", "procedural"})
_ROLE_ALIASES = {"customer": "user", "end_user": "user", "tool_result": "tool"}
_ASSISTANT = re.compile(r"\s*(assistant|ai|model|agent|bot)(message)?(chunk)?\s*", re.IGNORECASE)


class Event(Struct, kw_only=True):
    place: str
    """Unique in its store, such as a line's number. It is the id of the snapshot."""
    record: EventRecord
    id: str | None
    thread: str | None
    owner: str | None
    at: datetime | None
    text: str | None
    message: Message | None
    is_fact: bool
    fault: str | None = None
    """Why it is left out, though it looks like a message."""
    odd_time: str | None = None
    """A time that cannot be read."""
    odd_role: str | None = None
    """A role that is taken for the assistant's only because it is not known."""


class EventMapping:
    def __init__(self, settings: Settings) -> None:
        self._events, self._owner = settings.events, settings.owner
        keys = structs.replace(settings.keys, expires=settings.events.expiry or settings.keys.expires)
        self.conventions = Conventions(structs.replace(settings, keys=keys))

    def read(self, record: EventRecord, place: str, thread: str | None = None) -> Event:
        """`thread` is the one that an event belongs to if it names none."""
        fields = EventFields(record, self._events)
        thread = _name(fields, "thread") or thread
        contents = fields.values("text")
        content = next((value for value in contents if value is not None), None)
        role, own_id = _name(fields, "role"), _name(fields, "id")
        message = _message(fields, role, content, own_id or place, has_text=bool(contents))
        text = message.full_text if message else content if isinstance(content, str) else None
        if self._events.facts:
            is_fact = _fits(record, self._events.facts)
        else:
            is_fact = not message and bool(text) and (_name(fields, "kind") or "").casefold() in _FACT_KINDS
        times = [value for value in fields.values("time") if value not in (None, "")]
        at = next(filter(None, map(event_time, times)), None)
        is_other_speaker = message and message.role == "assistant" and not _ASSISTANT.fullmatch(role or "")
        fault = None
        if not (message or is_fact) and (role or text):
            fault = f"it has no {self._wanted('text' if role else 'role')}"
        return Event(
            place=place,
            record=record,
            id=own_id,
            thread=thread,
            owner=self._owner_of(fields, record, thread),
            at=at,
            text=text,
            message=None if is_fact else message,
            is_fact=is_fact,
            fault=fault,
            odd_role=role[:40] if role and is_other_speaker and not is_fact else None,
            odd_time=str(times[0])[:40] if times and not at and stored_number(times[0]) is None else None,
        )

    def fact(self, event: Event, *, id: str, collection: str, source: str) -> Fact:
        """Read the event as a fact. Fields that the settings name win over the usual keys."""
        fields = EventFields(event.record, self._events)
        metadata = event.record
        if self._events.expiry:
            metadata = metadata | {self._events.expiry: next(iter(fields.values("expiry")), None)}
        fact = self.conventions.fact(
            id=id, collection=collection, source=source, text=event.text, metadata=metadata
        )
        origin = structs.replace(fact.provenance, via=_name(fields, "source") or fact.provenance.via)
        if event.thread:
            origin = structs.replace(origin, origin="recorded", thread=event.thread)
        if event.message:
            origin = structs.replace(origin, message=event.message.id, snapshot=event.place)
        kind = _name(fields, "kind")
        return structs.replace(
            fact,
            metadata=event.record,
            owner=event.owner,
            kind=kind if self._events.kind else fact.kind or kind,
            created_at=event.at,
            created_from="metadata" if event.at else None,
            provenance=origin,
        )

    def shape(self) -> str:
        """What a message looks like, for an error."""
        thread, role, text = (self._path(field) for field in ("thread", "role", "text"))
        return (
            f'A message has "{thread}", "{role}" and "{text}". If yours have other names, set '
            "events.thread, events.role and events.text in tierscope.yaml."
        )

    def _path(self, field: Field) -> str:
        return getattr(self._events, field) or USUAL_NAMES[field][0]

    def _wanted(self, field: Field) -> str:
        return f'"{self._path(field)}" (see events.{field} in the settings)'

    def _owner_of(self, fields: EventFields, record: EventRecord, thread: str | None) -> str | None:
        where = self._owner
        if not self._events.owner:
            paths = filter(None, (where.metadata_key, where.state_key, self.conventions.preferred("owner")))
            for value in (value for path in paths for value in at_path(record, path)):
                if owner := owner_name(value):
                    return owner
        match = where.thread_pattern and thread and re.search(where.thread_pattern, thread)
        in_id = match[min(1, match.re.groups)] if match else None
        return (_name(fields, "owner") or in_id) if self._events.owner else (in_id or _name(fields, "owner"))


def _name(fields: EventFields, field: Field) -> str | None:
    return next(filter(None, map(owner_name, fields.values(field))), None)


def _message(
    fields: EventFields, role: str | None, content: Any, id: str, *, has_text: bool
) -> Message | None:
    # With no role, LangChain's `type` may name the speaker. Any other word there is another kind of event.
    data = fields.of_a_message()
    if role is not None:
        data["role"] = _ROLE_ALIASES.get(role.strip().casefold(), role.strip())
    if has_text:
        data["content"] = content
    message = read_message(data | {"id": id})
    if message and message.role == "assistant" and isinstance(model := data.get("model"), str):
        return structs.replace(message, model=model)
    return message


def _fits(record: EventRecord, wanted: dict[str, tuple[str, ...]]) -> bool:
    return all(
        any(str(found).casefold() in map(str.casefold, values) for found in at_path(record, path))
        for path, values in wanted.items()
    )
