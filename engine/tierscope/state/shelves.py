"""The archive and the review queue of one store, changed like a store: through a writer and the journal."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Literal

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from tierscope.state.database import StateDatabase
from tierscope.state.entries import Entry
from tierscope.state.schema import shelved
from tierscope_core.errors import Refused
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.spool import Spool
from tierscope_core.plans import Change, Effect, Target
from tierscope_core.writers import ChangeStatus, Writer

ARCHIVE, REVIEW = "archive", "review queue"

_FORMAT = 1
_BATCH = 200


class _Move(Struct, frozen=True, array_like=True):
    key: bytes
    before: Entry | None
    after: Entry | None


class Shelf(Writer):
    def __init__(self, state: StateDatabase, target: Target) -> None:
        self.target = target
        self._state = state
        self._own = (shelved.c.store == target.store) & (shelved.c.shelf == target.part)

    def entries(self) -> dict[bytes, Entry]:
        """Oldest first, without their vectors."""
        query = sa.select(shelved.c.key, shelved.c.owner, shelved.c.record).where(self._own)
        if not self._state.exists:
            return {}
        with self._state.transaction(write=False) as connection:
            rows = connection.execute(query.order_by(shelved.c.number))
            return {key: Entry(owner, record) for key, owner, record in rows}

    def whole(self, keys: Iterable[bytes]) -> dict[bytes, Entry]:
        if not self._state.exists:
            return {}
        with self._state.transaction(write=False) as connection:
            return self._read(connection, keys)

    def prepare(self, wanted: Mapping[bytes, Entry | None], effects: Iterable[Effect] = ()) -> Change | None:
        """None under a key takes its entry away."""
        held = self.whole(wanted)
        moves = [_Move(key, held.get(key), entry) for key, entry in wanted.items() if held.get(key) != entry]
        return Change(format=_FORMAT, data=_packed(moves), effects=tuple(effects)) if moves else None

    def apply(self, change: Change) -> None:
        with self._state.transaction() as connection:
            for moves in _batches(change):
                if not self._holds(connection, moves, "before"):
                    raise Refused(f"The {self.target.part} has changed since the plan was made.")
                self._remove(connection, [move.key for move in moves])
                place = {"store": self.target.store, "shelf": self.target.part}
                if rows := [
                    {**place, "key": m.key, **msgspec.structs.asdict(m.after)} for m in moves if m.after
                ]:
                    connection.execute(shelved.insert(), rows)

    def status(self, change: Change) -> ChangeStatus:
        if not self._state.exists:
            return "neither" if any(move.before for moves in _batches(change) for move in moves) else "before"
        with self._state.transaction(write=False) as connection:
            if all(self._holds(connection, moves, "before") for moves in _batches(change)):
                return "before"
            done = all(self._holds(connection, moves, "after") for moves in _batches(change))
        return "after" if done else "neither"

    def reverse(self, change: Change) -> Change:
        if self.status(change) != "after":
            raise Refused(
                f"A later operation has changed the same entries of the {self.target.part}. "
                "Undo that one first."
            )
        moves = (_Move(move.key, move.after, move.before) for moves in _batches(change) for move in moves)
        return Change(format=_FORMAT, data=_packed(moves))

    def mentions(self, change: Change, forgetting: Forgetting) -> bool:
        return change.format != _FORMAT or any(
            entry.holds(forgetting)
            for moves in _batches(change)
            for move in moves
            for entry in (move.before, move.after)
            if entry
        )

    def holding(self, forgetting: Forgetting) -> dict[bytes, Entry]:
        return {key: entry for key, entry in self.entries().items() if entry.holds(forgetting)}

    def erase(self, forgetting: Forgetting) -> None:
        if keys := self.holding(forgetting):
            with self._state.transaction() as connection:
                for key in keys:
                    self._remove(connection, [key])

    def _holds(self, connection: sa.Connection, moves: list[_Move], side: Literal["before", "after"]) -> bool:
        held = self._read(connection, (move.key for move in moves))
        return all(held.get(move.key) == getattr(move, side) for move in moves)

    def _read(self, connection: sa.Connection, keys: Iterable[bytes]) -> dict[bytes, Entry]:
        query = sa.select(shelved.c.key, shelved.c.owner, shelved.c.record, shelved.c.vector).where(self._own)
        found, rest = {}, iter(keys)
        while batch := list(islice(rest, _BATCH)):
            rows = connection.execute(query.where(shelved.c.key.in_(batch)))
            found.update({key: Entry(*columns) for key, *columns in rows})
        return found

    def _remove(self, connection: sa.Connection, keys: list[bytes]) -> None:
        connection.execute(shelved.delete().where(self._own, shelved.c.key.in_(keys)))


def shelves_in_use(state: StateDatabase) -> list[Shelf]:
    """Those of every store, attached or not."""
    if not state.exists:
        return []
    with state.transaction(write=False) as connection:
        places = connection.execute(sa.select(shelved.c.store, shelved.c.shelf).distinct())
        return [Shelf(state, Target(*place)) for place in places]


def _packed(moves: Iterable[_Move]) -> Spool:
    spool, rest = Spool(), iter(moves)
    while batch := list(islice(rest, _BATCH)):
        spool.append(msgspec.msgpack.encode(batch))
    return spool


def _batches(change: Change) -> Iterator[list[_Move]]:
    return (msgspec.msgpack.decode(chunk, type=list[_Move]) for chunk in change.data)
