"""The second half of `forget`: clear out old bytes and tierscope's own copies, then check."""

import re
from collections.abc import Iterator
from functools import partial

from tierscope.attached import Attached
from tierscope.state.operations import Operation, OperationLog
from tierscope.state.shelves import Shelf, shelves_in_use
from tierscope.writes.byte_search import files_holding
from tierscope.writes.targets import Writers
from tierscope_core.backend import Store
from tierscope_core.errors import Incomplete, TierscopeError
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.forgetting import BLANK, Forgetting
from tierscope_core.plain import to_plain
from tierscope_core.progress import Progress
from tierscope_core.threads import ThreadQuery


def holds(fact: Fact, forgetting: Forgetting) -> bool:
    if forgetting.owner is not None:
        return fact.owner == forgetting.owner
    return forgetting.found_in([fact.id, fact.text, fact.metadata])


def unnamed(forgetting: Forgetting, text: str) -> str:
    """Blank the literal, or the owner's name where it stands as a word."""
    if forgetting.owner is None:
        return forgetting.blanked(text)
    return re.sub(rf"(?<![^\W_]){re.escape(forgetting.owner)}(?![^\W_])", BLANK, text, flags=re.IGNORECASE)


class Erasure:
    def __init__(self, attached: Attached, log: OperationLog, writers: Writers) -> None:
        self._attached = attached
        self._log = log
        self._writers = writers

    def operations_holding(self, forgetting: Forgetting) -> list[Operation]:
        """Earlier operations whose undo would bring it back."""
        # A literal is erased from the whole journal. An owner's name means something in these stores alone.
        stores = None if forgetting.text is not None else self._writers.identities
        return [o for o in self._log.read(stores) if not o.no_undo and self._mentions(o, forgetting)]

    def shelves(self, forgetting: Forgetting) -> list[Shelf]:
        """The archives and review queues that it reaches: like the journal, all of them for a literal."""
        found = shelves_in_use(self._log.state)
        return [s for s in found if forgetting.text is not None or s.target.store in self._writers.identities]

    def finish(self, forgetting: Forgetting, progress: Progress) -> list[str]:
        """Return what cannot be checked. Raises `Incomplete`, naming each place where something is left."""
        progress("Clearing the journal", 0, None)
        self._clear_own_state(forgetting)
        notes, left = [], []
        writers = self._writers.all().values()
        for done, writer in enumerate(writers):
            progress("Dropping old bytes", done, len(writers))
            try:
                notes += writer.scrub(forgetting)
                left += writer.leftovers(forgetting)
            except TierscopeError as error:
                left.append(str(error))
        progress("Checking", 0, None)
        left += [place for store in self._attached.stores for place in _still_read(store, forgetting)]
        left += [f"Not checked: {gap}" for store in self._attached.stores for gap in store.gaps()]
        if forgetting.text is not None and not left:
            stores = dict.fromkeys(path for writer in writers for path in writer.sqlite_files)
            files = [
                file for path in stores for file in path.parent.iterdir() if _is_part_of(file.name, path.name)
            ]
            files += [file for file in self._log.state.home.glob("*.db*") if file.is_file()]
            for file in files_holding(forgetting.text, files):
                # Old pages wait in a log. The database itself has been rebuilt, and its rows checked.
                if forgetting.is_short and not file.endswith(("-wal", "-journal")):
                    notes.append(f"No record in {file} holds it, but field names or ids spell it by chance.")
                else:
                    left.append(f"{file}: its raw bytes hold the text")
        if left:
            places = "".join(f"\n  {forgetting.blanked(place)}" for place in dict.fromkeys(left))
            raise Incomplete(
                f"Not everything could be forgotten. The rest was erased. It is left in:{places}"
            )
        return list(dict.fromkeys(notes))

    def _clear_own_state(self, forgetting: Forgetting) -> None:
        held = {operation.id for operation in self.operations_holding(forgetting)}
        self._log.drop_rows(held, "it held something that was forgotten since")
        named = Forgetting(text=forgetting.text or forgetting.owner)
        for operation in self._log.read(None if forgetting.text is not None else self._writers.identities):
            self._log.blank(
                operation, named.blanked if operation.id in held else partial(unnamed, forgetting)
            )
        for shelf in self.shelves(forgetting):
            shelf.erase(forgetting)
        self._log.state.vacuum()
        self._attached.index.clear()

    def _mentions(self, operation: Operation, forgetting: Forgetting) -> bool:
        effects = self._log.effects(operation.id)
        if forgetting.owner is not None and any(effect.owner == forgetting.owner for effect in effects):
            return True
        if forgetting.found_in([list(to_plain(effect).values()) for effect in effects]):
            return True
        writers = self._writers.all()
        for part in operation.parts:
            change, writer = self._log.change(part), writers.get(part.target)
            if writer.mentions(change, forgetting) if writer else any(map(forgetting.found_in, change.data)):
                return True
        return False


def _still_read(store: Store, forgetting: Forgetting) -> Iterator[str]:
    """What the store's readers still show. A writer has checked its own threads more deeply than they can."""
    for fact in store.facts.scan(FactQuery(owner=forgetting.owner)) if store.facts else ():
        if holds(fact, forgetting):
            yield f"{store.location}: fact {fact.id} in {fact.collection}"
    if store.threads is None or (store.thread_writer and forgetting.owner is None):
        return
    for thread in store.threads.threads(ThreadQuery(owner=forgetting.owner)):
        said = (message.full_text for step in store.threads.steps(thread.id) for message in step.tail)
        if forgetting.owner is not None or any(map(forgetting.found_in, said)):
            yield f"{store.location}: thread {thread.id}"


def _is_part_of(name: str, database: str) -> bool:
    return name in (database, f"{database}-wal", f"{database}-journal")
