"""What people deleted or forgot, as salted hashes, so that no rule brings it back."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import TYPE_CHECKING

import sqlalchemy as sa

from tierscope.state.database import StateDatabase
from tierscope.state.schema import secrets, tombstones
from tierscope_core.forgetting import Forgetting
from tierscope_core.plans import Tombstone
from tierscope_core.util.letter_case import caseless

if TYPE_CHECKING:
    from tierscope_rules.decisions import Evidence

_LITERAL, _RETIRED = "literal", "retired"
_SALT = sa.select(secrets.c.value).where(secrets.c.name == "salt")


def fact_tombstone(owner: str | None, text: str) -> Tombstone:
    """For a fact that a person deleted. It ignores letter case and punctuation."""
    return Tombstone("fact", "\n".join([owner or "", *re.findall(r"\w+", caseless(text))]))


def retired_tombstone(owner: str | None, text: str, at: datetime) -> Tombstone:
    """For a fact that a rule removed."""
    return Tombstone(_RETIRED, fact_tombstone(owner, text).value, at)


def evidence_tombstone(evidence: "Evidence") -> Tombstone:
    """For a sentence or an episode that already led to a fact, or to a rejected candidate."""
    place = evidence.fact or f"{evidence.thread}\n{evidence.message}"
    return Tombstone("evidence", fact_tombstone(place, evidence.text).value)


def forgotten_tombstone(forgetting: Forgetting) -> Tombstone:
    if forgetting.text:
        return Tombstone(_LITERAL, caseless(forgetting.text))
    return Tombstone("owner", forgetting.owner or "")


def operations_that_left(connection: sa.Connection, tombstone: Tombstone) -> list[str]:
    """The ids of the operations that left this tombstone."""
    digest = _hash(_salt(connection), tombstone.value)
    return list(
        connection.scalars(sa.select(tombstones.c.operation).filter_by(kind=tombstone.kind, hash=digest))
    )


def add_tombstones(
    connection: sa.Connection, operation: str, stores: Iterable[str], added: Iterable[Tombstone]
) -> None:
    salt = _salt(connection)
    hashed = [
        {
            "kind": t.kind,
            "hash": _hash(salt, t.value),
            "length": len(t.value),
            "at": t.at and t.at.isoformat(),
        }
        for t in set(added)
    ]
    if rows := [{**row, "store": store, "operation": operation} for store in set(stores) for row in hashed]:
        connection.execute(tombstones.insert(), rows)


class Graveyard:
    """The tombstones of some stores, read once."""

    def __init__(self, state: StateDatabase, stores: Collection[str]) -> None:
        self._salt = b""
        rows: list[sa.Row[str, bytes, int, str | None]] = []
        if state.exists:
            with state.transaction(write=False) as connection:
                self._salt = connection.scalar(_SALT) or b""
                query = sa.select(tombstones.c.kind, tombstones.c.hash, tombstones.c.length, tombstones.c.at)
                rows += connection.execute(query.where(tombstones.c.store.in_(stores)))
        self._hashes = {(kind, digest) for kind, digest, _, _ in rows}
        self._literal_lengths = {length for kind, _, length, _ in rows if kind == _LITERAL}
        retired = sorted((datetime.fromisoformat(at), digest) for _, digest, _, at in rows if at)
        self._last_retired = {digest: at for at, digest in retired}

    def __contains__(self, tombstone: Tombstone) -> bool:
        return (tombstone.kind, _hash(self._salt, tombstone.value)) in self._hashes

    def retired_at(self, owner: str | None, text: str) -> datetime | None:
        """When a rule last removed a fact with these words."""
        return self._last_retired.get(_hash(self._salt, fact_tombstone(owner, text).value))

    def holds_forgotten(self, text: str) -> bool:
        """True if the text contains a literal that `forget --text` erased."""
        folded = caseless(text)
        return any(
            Tombstone(_LITERAL, folded[start : start + length]) in self
            for length in self._literal_lengths
            for start in range(len(folded) - length + 1)
        )


def _salt(connection: sa.Connection) -> bytes:
    connection.execute(secrets.insert().prefix_with("OR IGNORE").values(name="salt", value=os.urandom(32)))
    salt: bytes = connection.execute(_SALT).scalar_one()
    return salt


def _hash(salt: bytes, value: str) -> bytes:
    return hashlib.blake2b(value.encode(errors="surrogatepass"), key=salt, digest_size=16).digest()
