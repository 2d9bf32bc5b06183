"""The second half of `forget`: clear out old bytes and tierscope's own copies, then search again."""

from collections import Counter

from msgspec import structs

from tierscope.index.index import Index
from tierscope.state.operations import OperationLog
from tierscope.state.tombstones import forgotten_tombstone
from tierscope.writes.forget.receipt import Erased, Receipt
from tierscope.writes.forget.traces import Traces
from tierscope.writes.writers import Writers
from tierscope_core.errors import TierscopeError
from tierscope_core.forgetting import Forgetting, Leftover
from tierscope_core.plans import Work
from tierscope_core.progress import Progress


class Erasure:
    def __init__(self, log: OperationLog, writers: Writers, traces: Traces, index: Index) -> None:
        self._index = index
        self._log = log
        self._writers = writers
        self._traces = traces

    def finish(self, forgetting: Forgetting, work: Work, progress: Progress) -> Receipt:
        """`work` has been written."""
        erased = Counter(
            (target.store, effect.what) for target, change in work.changes for effect in change.effects
        )
        progress("Clearing the journal", 0, None)
        erased[str(self._log.state.home), "journal entry"] += self._clear_own_state(forgetting)
        notes, failures = [], []
        writers = self._writers.all()
        for done, (target, writer) in enumerate(writers.items()):
            progress("Dropping old bytes", done, len(writers))
            try:
                remnants = writer.remnants(forgetting)
                notes += writer.scrub(forgetting)
                erased.update((target.store, effect.what) for effect in remnants)
            except TierscopeError as error:
                failures.append(Leftover(name=target.store, reason=str(error)))
        found = self._traces.search(forgetting, [*failures, *work.unowned], work.accepted, progress)
        self._log.complete(self._writers.stores.identities, forgotten_tombstone(forgetting))
        return structs.replace(
            found,
            erased=tuple(Erased(where=where, what=what, count=n) for (where, what), n in erased.items() if n),
            notes=tuple(dict.fromkeys([*notes, *found.notes])),
        )

    def _clear_own_state(self, forgetting: Forgetting) -> int:
        """Return how many operations lose their rows."""
        held = {operation.id for operation in self._traces.operations(forgetting)}
        self._log.drop_rows(held, "it held something that was forgotten since")
        named = Forgetting(text=forgetting.text or forgetting.owner)
        for operation in self._log.read(
            None if forgetting.text is not None else self._writers.stores.identities
        ):
            self._log.blank(operation, named.blanked if operation.id in held else forgetting.unnamed)
        for shelf, _ in self._traces.shelved(forgetting):
            shelf.erase(forgetting)
        self._log.state.vacuum()
        self._index.clear()
        return len(held)
