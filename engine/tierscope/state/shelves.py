"""The archive and the review queue of one store, changed like a store: through a writer and the journal."""

from collections.abc import Iterable, Iterator, Mapping

import sqlalchemy as sa
from msgspec import structs

from tierscope.state.database import StateDatabase
from tierscope.state.entries import Entry
from tierscope.state.schema import shelved
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.batches import batched
from tierscope_core.kit.row_writer import RowEdit, RowWriter, conflict
from tierscope_core.plans import Change, Effect, Target
from tierscope_core.writers import ChangeStatus

ARCHIVE, REVIEW = "archive", "review queue"

_BATCH = 200


class ShelfEdit(RowEdit[Entry], frozen=True, array_like=True):
    key: bytes


class Shelf(RowWriter[ShelfEdit]):
    edit_type = ShelfEdit
    visible = ""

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
        edits = [ShelfEdit(key, before=held.get(key), after=entry) for key, entry in wanted.items()]
        edits = [edit for edit in edits if edit.before != edit.after]
        return self.change(edits, effects) if edits else None

    def statuses(self, edits: Iterable[ShelfEdit]) -> Iterator[ChangeStatus]:
        for batch in batched(edits, _BATCH):
            held = self.whole(edit.key for edit in batch)
            yield from (edit.status(held.get(edit.key)) for edit in batch)

    def put(self, edits: Iterable[ShelfEdit]) -> None:
        place = {"store": self.target.store, "shelf": self.target.part}
        with self._state.transaction() as connection:
            for batch in batched(edits, _BATCH):
                held = self._read(connection, (edit.key for edit in batch))
                if changed := [self.label(edit) for edit in batch if held.get(edit.key) != edit.before]:
                    raise conflict(changed)
                self._remove(connection, [edit.key for edit in batch])
                if rows := [{**place, "key": e.key, **structs.asdict(e.after)} for e in batch if e.after]:
                    connection.execute(shelved.insert(), rows)

    def holds(self, edit: ShelfEdit, forgetting: Forgetting) -> bool:
        return any(entry.holds(forgetting) for entry in (edit.before, edit.after) if entry)

    def label(self, edit: ShelfEdit) -> str:
        return f"an entry of the {self.target.part}"

    def holding(self, forgetting: Forgetting) -> dict[bytes, Entry]:
        return {key: entry for key, entry in self.entries().items() if entry.holds(forgetting)}

    def erase(self, forgetting: Forgetting) -> None:
        if keys := self.holding(forgetting):
            with self._state.transaction() as connection:
                for key in keys:
                    self._remove(connection, [key])

    def _read(self, connection: sa.Connection, keys: Iterable[bytes]) -> dict[bytes, Entry]:
        query = sa.select(shelved.c.key, shelved.c.owner, shelved.c.record, shelved.c.vector).where(self._own)
        found = {}
        for batch in batched(keys, _BATCH):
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
