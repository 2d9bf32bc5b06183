"""The `FactWriter` of a Chroma server. It has no transactions, so each batch is checked before and after."""

from collections.abc import Sequence

from msgspec import structs

from tierscope_backends.chroma.server.connection import Rejected
from tierscope_backends.chroma.server.requests import batches, recreates, send
from tierscope_backends.chroma.server.source import ServerSource
from tierscope_backends.mem0.history_writes import (
    history_files,
    history_written,
    write_history,
    writing_history,
)
from tierscope_backends.vector_store.edits import FORMAT, VectorEdit, edits_in, packed, stale, unwritten
from tierscope_backends.vector_store.writer import VectorWriter, named, refuse
from tierscope_core.errors import Incomplete, Refused, TierscopeError
from tierscope_core.forgetting import Forgetting
from tierscope_core.plans import Change
from tierscope_core.requests import FactRequest
from tierscope_core.writers import ChangeStatus, Embed

_VISIBLE = "The agent sees it at once."
_SINCE_THE_PLAN = "since the plan was made"


class ServerWriter(VectorWriter):
    _source: ServerSource

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        drafted = self._draft(requests, embed)
        if not drafted.edits:
            return None
        if bare := [
            e.id for e in drafted.edits if not e.vector_after and (recreates(e) or recreates(e.reversed()))
        ]:
            refuse(f"A server cannot add or remove the document of {named(bare)} alone. Delete it first.")
        replaced = {edit.collection for edit in drafted.edits if edit.vector_before}
        if any(self._source.embedding(c)[0] == "cosine" for c in self._source.catalog() if c.id in replaced):
            rounding = "Under cosine the server rounds a vector, so an undo restores it to about 7 digits."
            return drafted.change(_VISIBLE, "roughly", [rounding])
        return drafted.change(_VISIBLE, "at-once")

    def apply(self, change: Change) -> None:
        edits = edits_in(change)
        history_files(edits)
        written: list[VectorEdit] = []
        if change.cut_short:
            edits, written, _ = self._sorted(edits)
        self._require_fresh(self._source, edits, _SINCE_THE_PLAN)
        # A forgotten history goes first: once its memory is gone, nothing says whose it was.
        self._log([*written, *(edit for edit in edits if edit.history and edit.history.row is None)])
        started = False
        try:
            for batch in batches(edits, self._source.batch_size()):
                if started:
                    self._require_fresh(self._source, batch, _SINCE_THE_PLAN)
                try:
                    send(self._source, batch)
                except Rejected as error:
                    if not (started or written or recreates(batch[0])):
                        refuse(str(error))
                    raise
                started = True
                lost = {edit.id for edit in unwritten(self._source, batch)}
                self._log([edit for edit in batch if edit.id not in lost])
                if lost:
                    raise Incomplete(f"The server does not give back {named(sorted(lost))} as written.")
        except TierscopeError as error:
            if isinstance(error, Refused) and not started:
                raise
            raise Incomplete(
                f"{error.reason}\nThe write was cut short. "
                "`tierscope journal` says how far it got, and how to finish or undo it."
            ) from None

    def status(self, change: Change) -> ChangeStatus:
        edits = edits_in(change)
        waiting, written, changed = self._sorted(edits)
        logged = history_written(edits)
        if not (waiting or changed) and all(logged):
            return "after"
        if waiting == edits:
            return "partly" if any(logged) else "before"
        return "neither" if changed and not (written and change.cut_short) else "partly"

    def reverse(self, change: Change) -> Change:
        edits = self._reversed(change)
        history_files(edits)
        warnings = []
        if not change.cut_short:
            self._require_fresh(self._source, edits, "since that operation, and an undo would lose that")
        elif changed := {(edit.collection, edit.id) for edit in self._sorted(edits)[2]}:
            edits = [edit for edit in edits if (edit.collection, edit.id) not in changed]
            ids = sorted(id for _, id in changed)
            warnings.append(f"The agent has changed {named(ids)} since. That stays as it is now.")
        return Change(
            format=FORMAT,
            data=packed(edits),
            visible=_VISIBLE,
            warnings=tuple(warnings),
            cut_short=change.cut_short,
        )

    def scrub(self, forgetting: Forgetting) -> list[str]:
        mem0 = self._mem0(forgetting)
        mem0.erase_histories()
        self._delete_entities(mem0)
        return [
            f"{self._reader.location} no longer serves it, but can still hold it in its write-ahead log, its "
            "full-text and vector indexes, free pages and backups. Where you can reach the server's folder, "
            "run the same forget on that.",
        ]

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        named_so = [c.name for c in self._source.catalog() if forgetting.found_in(c.name)]
        return [
            *(f"{self._reader.location}: the name of the collection {name}" for name in named_so),
            *super().leftovers(forgetting),
        ]

    def _sorted(
        self, edits: Sequence[VectorEdit]
    ) -> tuple[list[VectorEdit], list[VectorEdit], list[VectorEdit]]:
        """Return the edits still to write, those written, and those whose row someone else has changed."""
        missing = {(edit.collection, edit.id) for edit in unwritten(self._source, edits)}
        rest = [edit for edit in edits if (edit.collection, edit.id) in missing]
        odd = {(edit.collection, edit.id): edit for edit in stale(self._source, rest)}
        waiting = [edit for edit in rest if (edit.collection, edit.id) not in odd]
        # A row that is deleted and added can be caught in between.
        halves = [
            structs.replace(edit, before=None, vector_before=None)
            for edit in odd.values()
            if recreates(edit) or recreates(edit.reversed())
        ]
        taken = {(edit.collection, edit.id) for edit in stale(self._source, halves)}
        for half in halves:
            if (half.collection, half.id) not in taken:
                waiting.append(half)
                del odd[half.collection, half.id]
        return waiting, [e for e in edits if (e.collection, e.id) not in missing], list(odd.values())

    def _log(self, edits: Sequence[VectorEdit]) -> None:
        for file in history_files(edits):
            with writing_history(file) as connection:
                write_history(connection, "main", file, edits)
