"""What the writers of a folder and of a server share."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, structs

from tierscope_backends.chroma.catalog import StoredCollection
from tierscope_backends.chroma.rows import VectorRow
from tierscope_backends.chroma.source import RowSource
from tierscope_backends.chroma.writes.queue_log import without_text
from tierscope_backends.mem0.drafter import Mem0Drafter
from tierscope_backends.mem0.layout import holds_memories
from tierscope_backends.mem0.scrubber import ROWS_TO_TELL_MEM0, Mem0Scrubber
from tierscope_backends.vector_store.drafter import VectorDrafter
from tierscope_backends.vector_store.edits import FORMAT, IndexImpact, VectorEdit, edits_in, packed, stale
from tierscope_backends.vector_store.matcher import RowMatcher
from tierscope_backends.vector_store.reader import VectorFacts
from tierscope_core.errors import NotFound, Refused, SourceError
from tierscope_core.forgetting import Forgetting, Leftover
from tierscope_core.kit.metadata_writer import fact_effect
from tierscope_core.plans import Change, Effect, Undo
from tierscope_core.requests import AddFact, DeleteFact, FactRequest
from tierscope_core.writers import Embed, FactWriter


class DraftedChange(Struct):
    edits: list[VectorEdit] = []
    effects: list[Effect] = []
    warnings: list[str] = []
    visible: list[str] = []

    def change(self, visible: str, undo: Undo, warnings: Iterable[str] = ()) -> Change:
        said = [*self.warnings, *warnings]
        if lost := [edit.id for edit in self.edits if not edit.reversible]:
            undo = "never"
            said.append(f"Chroma has lost the vector of {named(lost)}, so this cannot be undone.")
        return Change(
            format=FORMAT,
            data=packed(self.edits),
            effects=tuple(self.effects),
            visible=" ".join(filter(None, dict.fromkeys([visible, *self.visible]))),
            undo=undo,
            warnings=tuple(dict.fromkeys(said)),
        )


class VectorWriter(FactWriter):
    def __init__(self, reader: VectorFacts, files: Sequence[Path] = ()) -> None:
        self._reader = reader
        self._source = reader.source
        self._files = files
        self._forgotten: dict[str, VectorRow] = {}
        """The Mem0 memories planned to be forgotten, without their text: they tell whose a history is."""

    @property
    def sqlite_files(self) -> Sequence[Path]:  # type: ignore[override]
        # Asked before a write to any store, which this one must not stop by being out of reach.
        with suppress(SourceError):
            return [*self._files, *(each.path for each in self._reader.all_histories() if not each.guessed)]
        return self._files

    def mentions(self, change: Change, forgetting: Forgetting) -> bool:
        if change.format != FORMAT:
            return True
        matcher = self._matcher(forgetting)
        return any(matcher.is_in(row) for e in edits_in(change) for row in (e.before, e.after) if row)

    def remnants(self, forgetting: Forgetting) -> list[Effect]:
        return list(self._mem0(forgetting).remnants())

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        return list(self._mem0(forgetting).leftovers())

    def doubts(self, forgetting: Forgetting) -> list[Leftover]:
        return list(self._mem0(forgetting).doubts())

    def _draft(
        self,
        requests: Sequence[FactRequest],
        embed: Embed,
        require_ready: Callable[[StoredCollection], None] | None = None,
        require_allowed: Callable[[set[IndexImpact]], None] | None = None,
    ) -> DraftedChange:
        grouped: dict[str, list[FactRequest]] = {}
        for request in requests:
            name = request.collection if isinstance(request, AddFact) else request.fact.collection
            grouped.setdefault(name, []).append(request)
        drafted = DraftedChange()
        for name, its_requests in grouped.items():
            collection = self._collection(name)
            if require_ready:
                require_ready(collection)
            is_mem0 = holds_memories(name, self._source.newest(collection, ROWS_TO_TELL_MEM0))
            draft = (Mem0Drafter if is_mem0 else VectorDrafter)(self._reader, collection)
            rows = draft.rows(its_requests)
            for request, edit in zip(its_requests, rows, strict=True):
                if is_mem0 and isinstance(request, DeleteFact) and request.forget and edit.before:
                    metadata = without_text(edit.before.metadata or {})
                    self._forgotten[edit.id] = structs.replace(edit.before, metadata=metadata)
            if require_allowed:
                # Before embedding, which can be slow or cost money.
                require_allowed(
                    {
                        max(e.impact, IndexImpact.VECTOR) if draft.moves_vector(e.id) else e.impact
                        for e in rows
                    }
                )
            for edit in draft.completed(draft.with_vectors(rows, embed), its_requests):
                drafted.edits.append(edit)
                if edit.collection != collection.id:
                    continue
                before, after = (self._reader.fact(r, name) if r else None for r in (edit.before, edit.after))
                drafted.effects.append(fact_effect(before, after))
                drafted.warnings += draft.warnings(edit)
                if collection.dimension is None and edit.vector_after:
                    drafted.warnings.append(
                        f'The first vector fixes the dimension of "{name}", also after an undo.'
                    )
            drafted.visible.append(draft.visible())
        return drafted

    def _reversed(self, change: Change) -> list[VectorEdit]:
        written = edits_in(change)
        if lost := [edit.id for edit in written if not edit.reversible]:
            refuse(f"Chroma had lost the vector of {named(lost)}, so it cannot be put back. Add it anew.")
        return [edit.reversed() for edit in written]

    def _require_fresh(self, source: RowSource, edits: Sequence[VectorEdit], since: str) -> None:
        if changed := list(dict.fromkeys(edit.id for edit in stale(source, edits))):
            refuse(f"The agent, or another write, has changed {named(changed)} {since}.")
        sizes = {(edit.collection, len(edit.vector_after) // 4) for edit in edits if edit.vector_after}
        for found in source.catalog():
            if any(id == found.id and found.dimension not in (None, size) for id, size in sizes):
                refuse(f'"{found.name}" now holds vectors of another dimension.')

    def _matcher(self, forgetting: Forgetting) -> RowMatcher:
        return RowMatcher(forgetting, self._reader.conventions)

    def _mem0(self, forgetting: Forgetting) -> Mem0Scrubber:
        return Mem0Scrubber(self._reader, self._matcher(forgetting), self._forgotten)

    def _delete_entities(self, mem0: Mem0Scrubber) -> None:
        if edits := mem0.entity_deletes():
            self.apply(Change(format=FORMAT, data=packed(edits)))

    def _collection(self, name: str) -> StoredCollection:
        collections = {found.name: found for found in self._source.catalog() if found.holds_facts}
        if name not in collections:
            raise NotFound(
                f'{self._reader.location} has no collection "{name}". Create it with Chroma first, '
                f"or use one of: {', '.join(collections) or 'none'}."
            )
        return collections[name]


def refuse(why: str | None) -> None:
    if why:
        raise Refused(why)


def named(ids: Sequence[str]) -> str:
    return f"fact {ids[0]}" + (f" and {len(ids) - 1:,} more" if len(ids) > 1 else "")
