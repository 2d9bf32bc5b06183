"""The second half of `forget`: clear out old bytes and tierscope's own copies, then search again."""

from collections import Counter
from dataclasses import dataclass

from msgspec import structs

from tierscope.index.index import Index
from tierscope.state.database import StateDatabase
from tierscope.state.operations import OperationLog
from tierscope.state.tombstones import forgotten_tombstone
from tierscope.writes.forget.receipt import Erased, NotForgotten, Receipt
from tierscope.writes.forget.traces import TraceSearch
from tierscope.writes.writers import Writers
from tierscope_core.errors import TierscopeError
from tierscope_core.forgetting import Forgetting, Leftover
from tierscope_core.plans import Work
from tierscope_core.progress import Progress


@dataclass(eq=False, repr=False)
class Cleanup:
    _state: StateDatabase
    _log: OperationLog
    _writers: Writers
    _traces: TraceSearch
    _index: Index

    def run(self, work: Work, operation: str | None, progress: Progress) -> Receipt:
        """Call it after the changes in `work` are written. Raises `NotForgotten` if anything may be left."""
        forgetting = work.forgetting
        assert forgetting is not None
        location = self._writers.location
        erased = Counter(
            (location(target), effect.what) for target, change in work.changes for effect in change.effects
        )
        progress("Clearing the journal", 0, None)
        erased[str(self._state.home), "journal entry"] += self._clear_own_state(forgetting)
        notes, failures = [], []
        writers = self._writers.all()
        for done, (target, writer) in enumerate(writers.items()):
            progress("Dropping old bytes", done, len(writers))
            try:
                remnants = writer.remnants(forgetting)
                notes += writer.scrub(forgetting)
                erased.update((location(target), effect.what) for effect in remnants)
            except TierscopeError as error:
                failures.append(Leftover(name=location(target), reason=str(error)))
        found = self._traces.search(forgetting, [*failures, *work.unowned], work.accepted, progress)
        self._log.complete_forget(forgotten_tombstone(forgetting))
        receipt = structs.replace(
            found,
            erased=tuple(Erased(where=where, what=what, count=n) for (where, what), n in erased.items() if n),
            notes=tuple(dict.fromkeys([*notes, *found.notes])),
        )
        if not receipt.complete:
            raise NotForgotten(receipt, operation)
        return receipt

    def _clear_own_state(self, forgetting: Forgetting) -> int:
        """Erase it from the journal, shelves and index. Return how many operations lost their undo data."""
        held = {operation.id for operation in self._traces.operations(forgetting)}
        self._log.drop_undo_data(held, "it held something that was forgotten since")
        named = Forgetting(text=forgetting.text or forgetting.owner)
        for operation in self._log.read(all_stores=forgetting.text is not None):
            self._log.redact(operation, named.blanked if operation.id in held else forgetting.unnamed)
        for shelf, _ in self._traces.shelved(forgetting):
            shelf.erase(forgetting)
        self._state.vacuum()
        self._index.clear()
        return len(held)
