"""Write memories and entities in PostgreSQL, and Mem0's history beside them."""

import json
from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from tierscope_backends.mem0.writer import Mem0BatchWriter
from tierscope_backends.pgvector.source import MEM0_TYPES, UUID, TableSource
from tierscope_backends.vector_store.drafter import VectorDrafter
from tierscope_backends.vector_store.edits import IndexImpact, VectorEdit
from tierscope_backends.vector_store.rows import StoredCollection, unpacked
from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.batches import batched
from tierscope_core.kit.metadata_writer import changed_keys
from tierscope_core.kit.row_writer import conflict
from tierscope_core.plans import Change
from tierscope_core.requests import FactRequest
from tierscope_core.util.groups import grouped

_ROWS_IN_A_TRANSACTION = 1000
"""The agent's own writes wait for each."""
_ROW = "WHERE id = CAST(:id AS uuid)"
_MERGE = "payload = (payload - CAST(:removed AS text[])) || CAST(:changed AS jsonb)"
_STATEMENTS = {
    IndexImpact.METADATA: f"UPDATE {{}} SET {_MERGE} {_ROW}",
    IndexImpact.VECTOR: f"UPDATE {{}} SET {_MERGE}, vector = :vector {_ROW}",
    IndexImpact.DELETE: f"DELETE FROM {{}} {_ROW}",
    IndexImpact.ADD: "INSERT INTO {} (id, vector, payload) VALUES (:id, :vector, CAST(:changed AS jsonb))",
}


class TableWriter(Mem0BatchWriter):
    _source: TableSource

    def refusal(self, collection: str, request: type[FactRequest]) -> str | None:
        if not self._source.types:
            self._source.catalog()
        return self._why_not_written(collection)

    def drafter(self, collection: StoredCollection) -> VectorDrafter:
        self._require_writable([collection.name])
        return super().drafter(collection)

    def explained(self, change: Change, edits: Sequence[VectorEdit]) -> Change:
        for edit in edits:
            if not UUID.fullmatch(edit.id):
                raise InvalidInput(
                    f'Mem0\'s table does not take the id "{edit.id}". Give a UUID in lower case.'
                )
            if edit.after and edit.after.document is not None:
                raise Refused(
                    f"No row in the table of fact {edit.id} shows which key holds the text. "
                    "Let the agent save a memory there first."
                )
        return change

    def batches(self, edits: list[VectorEdit]) -> Iterable[list[VectorEdit]]:
        return batched(edits, _ROWS_IN_A_TRANSACTION)

    def apply(self, change: Change) -> None:
        self._require_writable(self._tables(self.edits_in(change)).values())
        super().apply(change)

    def send(self, batch: Sequence[VectorEdit]) -> None:
        tables = self._tables(batch)
        with self._source.database.writing(list(tables.values())) as connection:
            self.require_unchanged(batch)
            for (oid, impact), alike in grouped(batch, lambda edit: (edit.collection, edit.impact)).items():
                name = '"' + tables[oid].replace('"', '""').replace(":", r"\:") + '"'
                connection.execute(sa.text(_STATEMENTS[impact].format(name)), list(map(_values, alike)))

    def scrub(self, forgetting: Forgetting) -> list[str]:
        super().scrub(forgetting)
        self.reclaim()
        return list(self._source.database.residue)

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        named_so = [found.name for found in self._source.catalog() if forgetting.named_by(found.name)]
        return [
            *(f"{self._reader.location}: the name of the table {name}" for name in named_so),
            *super().leftovers(forgetting),
            *self._source.database.foreign_tables_holding(forgetting),
        ]

    def reclaim(self) -> int:
        return self._source.database.compact([found.name for found in self._source.catalog()])

    def _tables(self, edits: Iterable[VectorEdit]) -> dict[str, str]:
        names = {found.id: found.name for found in self._source.catalog()}
        if dropped := [self.label(edit) for edit in edits if edit.collection not in names]:
            raise conflict(dropped)
        return {edit.collection: names[edit.collection] for edit in edits}

    def _why_not_written(self, table: str) -> str | None:
        if self._source.types.get(table, MEM0_TYPES) == MEM0_TYPES:
            return None
        return (
            f"The table {table} has other columns or types than Mem0 gives it, so an undo could not put "
            "a row back. Make the change with the agent."
        )

    def _require_writable(self, tables: Iterable[str]) -> None:
        for table in tables:
            if why := self._why_not_written(table):
                raise Refused(why)
            self._source.database.require_writable([table])


def _values(edit: VectorEdit) -> dict[str, object]:
    """An update sends only the keys that change, so the others keep their very digits."""
    old, new = ((row and row.metadata) or {} for row in (edit.before, edit.after))
    keys = changed_keys(old, new) if edit.before else new
    return {
        "id": edit.id,
        "vector": edit.vector_after and json.dumps(unpacked(edit.vector_after)),
        "removed": [key for key in old if key not in new],
        "changed": json.dumps({key: new[key] for key in {*keys, *new.keys() - old.keys()} if key in new}),
    }
