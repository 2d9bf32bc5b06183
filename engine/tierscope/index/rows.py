"""Messages and facts as rows of the index, and back."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import TypeVar

import msgspec

from tierscope.index.file import SKIMMED, PassageRow, storable
from tierscope.index.passages import Said
from tierscope_core.facts import Fact
from tierscope_core.text.terms import folded, terms

T = TypeVar("T", Said, Fact)

FACT = "fact"
OPENING_TERMS = 5
TERMS_FROM_CHARACTERS = 1_000_000


def message_row(said: Said) -> PassageRow:
    message, text = said.message, said.message.full_text
    kind = "summary" if message.summary else message.role
    found, key = terms(text[:TERMS_FROM_CHARACTERS]), message.id and id_key(message.id)
    return PassageRow(kind, said.owner, said.at, folded(text), found, encoded(said), key)


def skimmed_row(texts: Iterable[str]) -> PassageRow:
    """All of a thread's messages as one text. It can only show that the thread lacks a text."""
    return PassageRow(SKIMMED, None, None, folded("\n".join(texts)), (), b"")


def fact_row(fact: Fact, data: bytes) -> PassageRow:
    found = terms((fact.text or "")[:TERMS_FROM_CHARACTERS])
    opening = " ".join(found[:OPENING_TERMS]) or None
    return PassageRow(FACT, fact.owner, fact.created_at, joined(found), found, data, opening)


def thread_unit(thread: str) -> str:
    return "thread:" + storable(thread)


def fact_unit(collection: str, fact_id: str) -> str:
    return storable(f"{FACT}:{len(collection)}:{collection}{fact_id}")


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
