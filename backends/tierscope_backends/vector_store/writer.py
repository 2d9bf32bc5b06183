"""What the writers of all vector stores share. Each adds its own `put`."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from tierscope_backends.vector_store.drafter import VectorDrafter
from tierscope_backends.vector_store.edits import IndexImpact, VectorEdit
from tierscope_backends.vector_store.matcher import RowMatcher
from tierscope_backends.vector_store.reader import VectorFacts
from tierscope_backends.vector_store.rows import StoredCollection, VectorRow
from tierscope_core.errors import NotFound, Refused
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.fact_writer import fact_name, require_distinct
from tierscope_core.kit.metadata_writer import fact_effect
from tierscope_core.kit.row_writer import SINCE_THE_PLAN, RowWriter, listed
from tierscope_core.plans import Change, Effect
from tierscope_core.requests import FactRequest
from tierscope_core.util.groups import grouped
from tierscope_core.writers import ChangeStatus, Embed, FactWriter


class VectorWriter(RowWriter[VectorEdit], FactWriter):
    edit_type = VectorEdit

    def __init__(self, reader: VectorFacts) -> None:
        self._reader = reader
        self._source = reader.source

    def drafter(self, collection: StoredCollection) -> VectorDrafter:
        return VectorDrafter(self._reader, collection)

    def require_allowed(self, impacts: set[IndexImpact]) -> None:
        """Raise `Refused` if such edits are not safe now. It is asked before any text is embedded."""

    def fitted(self, edits: list[VectorEdit], requests: Sequence[FactRequest]) -> list[VectorEdit]:
        """Return the edits of one collection's requests with whatever else this store needs in them."""
        return edits

    def explained(self, change: Change, edits: Sequence[VectorEdit]) -> Change:
        """Return the planned change with what this store has to say of it, such as a warning."""
        return change

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        edits, effects, warnings, notes = list[VectorEdit](), list[Effect](), list[str](), list[str]()
        require_distinct(requests)
        for name, its_requests in grouped(requests, lambda request: fact_name(request)[0]).items():
            collection = self._collection(name)
            drafter = self.drafter(collection)
            rows = drafter.rows(its_requests)
            self.require_allowed(set(map(drafter.impact, rows)))
            drafted = drafter.completed(drafter.with_vectors(rows, embed), its_requests)
            for edit in self.fitted(drafted, its_requests):
                edits.append(edit)
                if edit.collection == collection.id:
                    facts = (
                        self._reader.fact(row, name) if row else None for row in (edit.before, edit.after)
                    )
                    effects.append(fact_effect(*facts))
                    warnings += drafter.warnings(edit)
                    if collection.dimension is None and edit.vector_after:
                        warnings.append(
                            f'The first vector fixes the dimension of "{name}", also after an undo.'
                        )
            notes.append(drafter.visible())
        if not edits:
            return None
        change = self.explained(self.change(edits, effects, warnings), edits)
        visible = " ".join(filter(None, dict.fromkeys([change.visible, *notes])))
        change = structs.replace(change, visible=visible)
        if lost := self._lost_vectors(edits):
            warning = f"{self._source.product} has lost the vector of {lost}, so this cannot be undone."
            return structs.replace(change, undo="never", warnings=(*change.warnings, warning))
        return change

    def statuses(self, edits: Iterable[VectorEdit]) -> Iterator[ChangeStatus]:
        edits = list(edits)
        by_collection = grouped(edits, lambda edit: edit.collection)
        rows: dict[str, dict[str, VectorRow]] = {}
        vectors: dict[str, dict[str, bytes]] = {}
        for found in self._source.catalog() if edits else ():
            if its_edits := by_collection.get(found.id):
                rows[found.id] = self._source.named(found, [edit.id for edit in its_edits])
                touched = {edit.id for edit in its_edits if edit.impact != IndexImpact.METADATA}
                vectors[found.id] = self._source.vectors(found, touched & rows[found.id].keys())
        for edit in edits:
            if (id := edit.collection) in rows:
                yield self.status_of(edit, rows[id].get(edit.id), vectors[id].get(edit.id))
            else:
                yield "neither"  # the collection was dropped

    def status_of(self, edit: VectorEdit, row: VectorRow | None, vector: bytes | None) -> ChangeStatus:
        if edit.starts_from(row, vector):
            return "before"
        return "after" if edit.reversed().starts_from(row, vector) else "neither"

    def require_unchanged(self, edits: Iterable[VectorEdit], since: str = SINCE_THE_PLAN) -> None:
        edits = list(edits)
        super().require_unchanged(edits, since)
        sizes = {(edit.collection, len(edit.vector_after) // 4) for edit in edits if edit.vector_after}
        for found in self._source.catalog() if sizes else ():
            if any(id == found.id and found.dimension not in (None, size) for id, size in sizes):
                raise Refused(f'"{found.name}" now holds vectors of another dimension.')

    def reverse(self, change: Change) -> Change:
        if lost := self._lost_vectors(self.edits_in(change)):
            raise Refused(
                f"{self._source.product} had lost the vector of {lost}, so it cannot be put back. "
                "Add it anew."
            )
        return super().reverse(change)

    def holds(self, edit: VectorEdit, forgetting: Forgetting) -> bool:
        return any(self._matcher(forgetting).is_in(row) for row in (edit.before, edit.after) if row)

    def label(self, edit: VectorEdit) -> str:
        return f"fact {edit.id}"

    def _lost_vectors(self, edits: Iterable[VectorEdit]) -> str | None:
        lost = [self.label(edit) for edit in edits if not edit.reversible]
        return listed(lost) if lost else None

    def _matcher(self, forgetting: Forgetting) -> RowMatcher:
        return RowMatcher(forgetting, self._reader.conventions)

    def _collection(self, name: str) -> StoredCollection:
        collections = {found.name: found for found in self._reader.stored_collections()}
        if name not in collections:
            raise NotFound(
                f'{self._reader.location} has no collection "{name}". Create it with {self._source.product} '
                f"first, or use one of: {', '.join(collections) or 'none'}."
            )
        return collections[name]
