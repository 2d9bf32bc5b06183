"""The records in the archive and the review queue, and how they are stored."""

import hashlib
import json
import struct
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Self

import msgspec
from msgspec import Struct

from tierscope_core.facts import Fact
from tierscope_core.forgetting import Forgetting
from tierscope_core.plans import Effect
from tierscope_rules.decisions import Candidate


class ArchivedFact(Struct, frozen=True, kw_only=True, tag="archived"):
    fact: Fact
    stored: dict[str, Any]
    """What `FactReader.stored` returned, without the vector."""
    rule: str
    reason: str
    replaced_by: str | None
    at: datetime

    @property
    def key(self) -> bytes:
        """Covers the content, because an agent may reuse an id and each such fact must be kept."""
        return digest([self.fact.collection, self.fact.id, self.fact.text, self.fact.metadata])

    @property
    def content(self) -> list[Any]:
        return [*_content(self.fact), [*self.stored.values()], self.rule, self.reason, self.replaced_by]

    def removal(self) -> Effect:
        fact = self.fact
        return Effect(
            action="remove",
            what="archived fact",
            id=fact.id,
            where=fact.collection,
            owner=fact.owner,
            before=fact.text,
        )


class QueuedCandidate(Struct, frozen=True, kw_only=True, tag="queued"):
    candidate: Candidate
    at: datetime

    @property
    def key(self) -> bytes:
        return digest([self.candidate.collection, self.candidate.id])

    @property
    def content(self) -> list[Any]:
        c = self.candidate
        evidence = [[each.text, each.thread, each.message, each.fact] for each in c.evidence]
        episodes = [*map(_content, c.replaces)]
        return [c.id, c.text, c.owner, c.metadata, c.rule, c.reason, c.waits_because, evidence, episodes]

    def removal(self) -> Effect:
        c = self.candidate
        return Effect(
            action="remove", what="candidate", id=c.id, where="review queue", owner=c.owner, before=c.text
        )


Record = ArchivedFact | QueuedCandidate


class Entry(Struct, frozen=True, array_like=True):
    """A record as `state.db` holds it."""

    owner: bytes | None
    record: bytes
    vector: bytes | None = None
    """Packed as binary, so that `forget` never mistakes its digits for a forgotten text."""

    @classmethod
    def of(cls, owner: str | None, record: Record, vector: Sequence[float] | None = None) -> Self:
        # Not msgspec's encoder, which refuses the lone surrogates that stored text may hold.
        text = json.dumps(msgspec.to_builtins(record), separators=(",", ":"))
        packed = None if vector is None else struct.pack(f"<{len(vector)}d", *vector)
        return cls(None if owner is None else digest(owner), text.encode(), packed)

    def read(self) -> Record:
        record: Record = msgspec.convert(json.loads(self.record), Record)
        return record

    def floats(self) -> list[float] | None:
        return None if self.vector is None else [x for (x,) in struct.iter_unpack("<d", self.vector)]

    def holds(self, forgetting: Forgetting) -> bool:
        if forgetting.owner is None:
            return forgetting.found_in(self.read().content)
        if self.owner not in (None, digest("")):
            return self.owner == digest(forgetting.owner)
        record = self.read()
        facts = [record.fact] if isinstance(record, ArchivedFact) else record.candidate.replaces
        return any(map(forgetting.is_in, facts))


def digest(value: Any) -> bytes:
    return hashlib.blake2b(json.dumps(value, sort_keys=True, default=str).encode(), digest_size=16).digest()


def _content(fact: Fact) -> list[Any]:
    return [fact.id, fact.text, fact.owner, fact.metadata]
