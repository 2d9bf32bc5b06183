"""What the index holds, as rows: each wording of each message, each summary, and each fact."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TypeVar

import msgspec
from msgspec import Struct, structs

from tierscope.index.calls import Call, calls_in
from tierscope.index.file import PassageRow, storable
from tierscope_core.facts import Fact
from tierscope_core.history import History, MessageStatus
from tierscope_core.messages import Message
from tierscope_core.text.terms import folded, terms

_CONTEXT_CHARACTERS = 400
T = TypeVar("T", "Said", "AllSaid", Fact, Call)

FACT, CALL = "fact", "call"
OPENING_TERMS = 5
HUGE = "is:huge"
"""The term of a message of which only the opening is indexed, so that it may hold any word."""
_HUGE_CHARACTERS = 1_000_000
_OPENING_OF_A_HUGE_TEXT = 20_000


class Said(Struct, frozen=True, kw_only=True):
    """A message, or a summary kept in a state key."""

    source: str
    thread: str
    owner: str | None
    """The owner that the message's own run named, or else the thread's."""
    message: Message
    snapshot: str
    """The first snapshot that has the message."""
    at: datetime | None
    step_began: datetime | None = None
    """When the snapshot before that one was saved."""
    turn: int | None
    status: MessageStatus
    went: str | None = None
    """The first snapshot that lacks it again."""
    state_key: str | None = None
    follows: str = ""
    """The end of the message before it, from which a short reply takes its topic."""


class AllSaid(Struct, frozen=True):
    said: list[Said]


def said_in(history: History) -> Iterator[Said]:
    thread, previous = history.thread, ""
    handed_on: list[str] = []
    times: dict[str | None, datetime | None] = {each.id: each.created_at for each in history.snapshots}
    for life in history.lives:
        message = life.message
        handed_on += (str(call.args) for call in message.tool_calls)
        if life.status == "subgraph" and message.starts_turn and _is_in(message.text, handed_on):
            message = structs.replace(message, role="assistant")  # A subagent's task is the agent's words.
        yield Said(
            source=thread.source,
            thread=thread.id,
            owner=history.owner_at(life.came),
            message=message,
            snapshot=life.came.id,
            at=life.came.created_at,
            step_began=times.get(life.came.parent),
            turn=life.turn or None,
            status=life.status,
            went=life.went.id if life.went else None,
            follows=previous,
        )
        if life.message.role != "tool" and life.message.text:
            previous = life.message.text[-_CONTEXT_CHARACTERS:]
    current = history.summaries_at(history.head) if history.head in history else {}
    seen: set[tuple[str, str]] = set()
    for snapshot in history.snapshots:
        for key, text in sorted(history.summaries_at(snapshot.id).items() - seen):
            seen.add((key, text))
            gone: MessageStatus = "abandoned" if snapshot.abandoned else "removed"
            yield Said(
                source=thread.source,
                thread=thread.id,
                owner=thread.owner,
                message=Message(id=None, role="system", text=text, summary=True),
                snapshot=snapshot.id,
                at=snapshot.created_at,
                turn=snapshot.turn,
                status="present" if current.get(key) == text else gone,
                state_key=key,
            )


def _is_in(text: str, arguments: Sequence[str]) -> bool:
    opening = text.strip().partition("\n")[0][:_CONTEXT_CHARACTERS].replace("'", "")
    return any(opening in each.replace("\\'", "").replace("'", "") for each in arguments)


def thread_rows(history: History) -> list[PassageRow]:
    calls = (
        PassageRow(CALL, call.owner, call.began, "", (), encoded(call), storable(f"{CALL}:{call.tool}"))
        for call in calls_in(history)
    )
    return [*map(message_row, said_in(history)), *calls]


def message_row(said: Said) -> PassageRow:
    message, text = said.message, said.message.full_text
    kind = "summary" if message.summary else message.role
    found = terms(indexed_part(text)) + [HUGE] * (len(text) > _HUGE_CHARACTERS)
    key = message.id and id_key(message.id)
    return PassageRow(kind, said.owner, said.at, folded(text), found, encoded(said), key)


def indexed_part(text: str) -> str:
    return text if len(text) <= _HUGE_CHARACTERS else text[:_OPENING_OF_A_HUGE_TEXT]


def fact_row(fact: Fact, data: bytes) -> PassageRow:
    found = terms((fact.text or "")[:_HUGE_CHARACTERS])
    opening = " ".join(found[:OPENING_TERMS]) or None
    return PassageRow(
        FACT, fact.owner, fact.created_at, joined(found), found, data, opening, id_term(fact.id)
    )


def fact_unit(collection: str, fact_id: str) -> str:
    return storable(f"{FACT}:{len(collection)}:{collection}{fact_id}")


def id_term(fact_id: str) -> str:
    return "id:" + digest(encoded(fact_id))


def id_key(message_id: str) -> str:
    return "#" + digest(encoded(message_id))


def joined(found: Sequence[str]) -> str:
    return f" {' '.join(found)} "


def encoded(value: object) -> bytes:
    try:
        return msgspec.msgpack.encode(value)
    except (UnicodeEncodeError, OverflowError):
        # MessagePack holds neither a lone surrogate nor a huge integer.
        return json.dumps(msgspec.to_builtins(value)).encode()


def decoded(shape: type[T], data: bytes) -> T:
    if data[:1] == b"{":
        return msgspec.convert(json.loads(data), shape)
    return msgspec.msgpack.decode(data, type=shape)


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()
