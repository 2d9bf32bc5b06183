"""Search every attached store, and tierscope's own state, for what is to be forgotten. It only reads."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from msgspec import structs

from tierscope.sources.stores import Stores
from tierscope.state.database import StateDatabase
from tierscope.state.entries import ArchivedFact, Entry
from tierscope.state.operations import Operation, OperationLog
from tierscope.state.shelves import ARCHIVE, Shelf, shelves_in_use
from tierscope.writes.forget.byte_search import files_holding
from tierscope.writes.forget.ownership import Ownership
from tierscope.writes.forget.receipt import Receipt, is_accepted
from tierscope.writes.writers import Writers, writers_of
from tierscope_core.backend import Store
from tierscope_core.errors import TierscopeError
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.forgetting import Forgetting, Leftover
from tierscope_core.metadata.scopes import owners_named
from tierscope_core.progress import Progress
from tierscope_core.recordings import ContextReader
from tierscope_core.threads import ThreadQuery
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted
from tierscope_core.util.to_json import to_plain

_IDS_NAMED = 5
_NAME_THE_OWNER = "Look at them. Delete any that are theirs, or say in the settings where the owner stands."


class TraceSearch:
    def __init__(self, stores: Stores, state: StateDatabase, log: OperationLog, writers: Writers) -> None:
        self._stores = stores
        self._state = state
        self._log = log
        self._writers = writers

    def archived(self) -> Iterator[Fact]:
        shelves = (self._writers.shelf(store, ARCHIVE) for store in self._writers.fact_stores)
        records = (entry.read() for shelf in shelves for entry in shelf.entries().values())
        return (record.fact for record in records if isinstance(record, ArchivedFact))

    def operations(self, forgetting: Forgetting) -> list[Operation]:
        """Earlier operations whose undo would bring it back."""
        # A text is erased from the whole journal. An owner's id only means something in the attached stores.
        operations = self._log.read(all_stores=forgetting.text is not None)
        return [o for o in operations if not o.no_undo and self._mentions(o, forgetting)]

    def shelved(self, forgetting: Forgetting) -> Iterator[tuple[Shelf, dict[bytes, Entry]]]:
        """The entries of archives and review queues that hold it. A text is looked for in every store's."""
        for shelf in shelves_in_use(self._state):
            if forgetting.text is not None or shelf.target.store in self._stores.identities:
                yield shelf, shelf.holding(forgetting)

    def unowned(self, ownership: Ownership, forgetting: Forgetting) -> list[Leftover]:
        """The records that may be the owner's, but cannot be tied to the owner alone."""
        left = []
        if threads := [t.id for t in self._stores.threads() if ownership.of_thread(t) == "unknown"]:
            left.append(_no_owner("threads", "thread", threads, _NAME_THE_OWNER))
        unknown, misfiled, in_their_place = [], [], []
        may_be_their_place = cache(ownership.may_be_their_place)
        for fact in self._stores.facts():
            if (whose := ownership.of_fact(fact)) == "unknown":
                unknown.append((fact.collection, fact.id))
            elif whose != "theirs" and fact.provenance.thread in ownership.thread_ids:
                misfiled.append(fact.id)
            elif whose != "theirs" and may_be_their_place(fact.collection):
                in_their_place.append((fact.collection, fact.id))
        for collection, found in grouped(unknown, lambda pair: pair[0]).items():
            left.append(_no_owner(collection, "fact", [id for _, id in found], _NAME_THE_OWNER))
        for collection, found in grouped(in_their_place, lambda pair: pair[0]).items():
            listed = _listed("fact", [id for _, id in found])
            reason = f"{collection} may be theirs by its name, but holds {listed} of another owner."
            way_out = "If that is the same person, forget that owner too. Else delete any that are theirs."
            left.append(Leftover(name=f"namespace:{collection}", reason=reason, way_out=way_out))
        if misfiled:
            reason = f"Filed under others, but made from their threads: {_listed('fact', misfiled)}."
            left.append(Leftover(name="misfiled", reason=reason, way_out="Delete any that are theirs."))
        for thread in ownership.shared_threads():
            reason = f"They also spoke in thread {thread.id}, which is not theirs alone."
            way_out = "Delete the thread, or forget what they said with --text."
            left.append(Leftover(name=f"shared:{thread.id}", reason=reason, way_out=way_out, certain=True))
        return [*left, *self._unowned_in_own_state(ownership, forgetting)]

    def search(
        self, forgetting: Forgetting, known: Iterable[Leftover], accepted: Sequence[str], progress: Progress
    ) -> Receipt:
        """`known` are leftovers that were found earlier. `accepted` names those that may stay."""
        left, notes = list(known), list[str]()
        for done, store in enumerate(self._stores):
            progress("Checking", done, len(self._stores))
            left += self._in_store(store, forgetting)
        left += self._in_own_state(forgetting)
        unread = self._stores.unread()
        way_out = "Erase it there with its own tools, or name the stores with -s."
        paths = [Path(each.location) for each in unread]
        traced = files_holding(forgetting.text, paths) if forgetting.text else ()
        for each in unread:
            is_traced = each.location in traced and not forgetting.is_short
            reason = f"{each.location}: {each.reason}" + " Its bytes hold the text." * is_traced
            left.append(Leftover(name=each.location, reason=reason, way_out=way_out, certain=is_traced))
        searched = [*(store.location for store in self._stores), str(self._state.home)]
        if forgetting.text is not None:
            # Skip the files of stores that are already known to hold it.
            files = self._files(skipping={each.name for each in left if each.certain})
            searched += (f"the raw bytes of {file}" for file in files)
            unchecked = {each.name for each in left}
            for file in files_holding(forgetting.text, [*files]):
                name = files[Path(file)]
                # A log may hold old pages, so it counts. A database's readable rows were checked above.
                if not forgetting.is_short or file.endswith(("-wal", "-journal")):
                    reason = f"{file}: its raw bytes hold the text."
                    left.append(Leftover(name=name, reason=reason, certain=True))
                elif name in unchecked or any(s.location == name and _hides_steps(s) for s in self._stores):
                    reason = f"{file}: its raw bytes hold the text, perhaps in a record that cannot be read."
                    left.append(Leftover(name=name, reason=reason))
                elif name == str(self._state.home) and Path(file).name.startswith("index"):
                    notes.append(f"The index {file} has it, as a copy or by chance. A forget empties it.")
                else:
                    notes.append(f"No record in {file} holds it, but field names or ids spell it by chance.")
        found = [
            structs.replace(each, reason=forgetting.blanked(each.reason)) for each in dict.fromkeys(left)
        ]
        left = [each for each in found if not is_accepted(each, accepted)]
        return Receipt(
            complete=not left,
            searched=tuple(searched),
            left=tuple(left),
            accepted=tuple(each for each in found if each not in left),
            notes=tuple(notes),
        )

    def _in_store(self, store: Store, forgetting: Forgetting) -> Iterator[Leftover]:
        writers = writers_of(store).values()
        try:
            places = [place for writer in writers for place in writer.leftovers(forgetting)]
            for place in dict.fromkeys([*places, *_still_visible(store, forgetting)]):
                yield Leftover(name=store.location, reason=f"{place.rstrip('.')}.", certain=True)
            yield from (doubt for writer in writers for doubt in writer.doubts(forgetting))
        except TierscopeError as error:
            yield Leftover(name=store.location, reason=str(error))
        yield from (Leftover(name=store.location, reason=f"Not checked: {gap}") for gap in store.gaps())
        if store.unsearchable:
            yield Leftover(name=store.location, reason=f"Not checked: {store.unsearchable}")

    def _in_own_state(self, forgetting: Forgetting) -> Iterator[Leftover]:
        home = str(self._state.home)
        if held := [operation.id for operation in self.operations(forgetting)]:
            yield Leftover(name=home, reason=f"The journal: {_listed('operation', held)}.", certain=True)
        for shelf, entries in self.shelved(forgetting):
            if entries:
                store = self._writers.location(shelf.target)
                reason = f"The {shelf.target.part} of {store}: {counted(len(entries), 'item')}."
                yield Leftover(name=home, reason=reason, certain=True)

    def _unowned_in_own_state(self, ownership: Ownership, forgetting: Forgetting) -> Iterator[Leftover]:
        if archived := [fact.id for fact in self.archived() if ownership.of_fact(fact) == "unknown"]:
            yield _no_owner("archive", "archived fact", archived, "Forget any that are theirs with --text.")
        held = self.operations(forgetting)
        operations = [
            operation.id
            for operation in self._log.read()
            if operation not in held
            if any(
                effect.before and effect.owner is None and ownership.of_place(effect.where) == "unknown"
                for effect in self._log.effects(operation.id)
            )
        ]
        if operations:
            yield _no_owner("journal", "operation", operations, "`tierscope journal clear` drops their rows.")

    def _files(self, skipping: set[str]) -> dict[Path, str]:
        """The local files of the stores and of tierscope's own state, each with the name of its leftover."""
        home = self._state.home
        files = dict.fromkeys(home.glob("*.db*"), str(home))
        for store in self._stores:
            writers = writers_of(store).values()
            for path in {Path(store.location), *(file for each in writers for file in each.sqlite_files)}:
                files |= {Path(f"{path}{ending}"): store.location for ending in ("", "-wal", "-journal")}
        return {file: name for file, name in sorted(files.items()) if name not in skipping and file.is_file()}

    def _mentions(self, operation: Operation, forgetting: Forgetting) -> bool:
        effects, owner = self._log.effects(operation.id), forgetting.owner
        owners = {owner, *forgetting.longer_ids}
        for effect in effects if owner is not None else ():
            is_linked = effect.owner is None and (
                (effect.where, effect.id) in forgetting.facts or owner in owners_named(effect.where, owners)
            )
            if is_linked or forgetting.is_theirs(effect.owner, effect.where):
                return True
        if forgetting.found_in([list(to_plain(effect).values()) for effect in effects]):
            return True
        for part in operation.parts:
            change, writer = self._log.change(part), self._writers.find(part.target)
            if writer.mentions(change, forgetting) if writer else any(map(forgetting.found_in, change.data)):
                return True
        return False


def _still_visible(store: Store, forgetting: Forgetting) -> Iterator[str]:
    """The facts and threads that still hold it. A thread writer searches for a text itself, more deeply."""
    for fact in store.facts.scan(FactQuery()) if store.facts else ():
        if forgetting.is_in(fact):
            yield f"{store.location}: fact {fact.id} in {fact.collection}"
    if store.contexts and not (store.threads or store.context_writer):
        yield from (f"{store.location}: thread {id}" for id in _recorded_with(store.contexts, forgetting))
    if store.threads is None or (store.thread_writer and forgetting.owner is None):
        return
    for thread in store.threads.threads(ThreadQuery()):
        if forgetting.owner is None:
            said = (message.full_text for step in store.threads.steps(thread.id) for message in step.tail)
            is_held = any(map(forgetting.found_in, said)) or any(
                map(forgetting.found_in, store.threads.metadata(thread.id).values())
            )
        else:
            is_held = forgetting.is_theirs(thread.owner, thread.id)
        if is_held:
            yield f"{store.location}: thread {thread.id}"


def _hides_steps(store: Store) -> bool:
    """Whether a snapshot cannot be read, in a store that has no writer to search its rows more deeply."""
    if (reader := store.threads) is None or store.thread_writer:
        return False
    steps = (step for thread in reader.threads(ThreadQuery()) for step in reader.steps(thread.id))
    return any(step.snapshot.unreadable for step in steps)


def _recorded_with(reader: ContextReader, forgetting: Forgetting) -> Iterator[str]:
    for recorded in reader.threads():
        thread = recorded.thread
        if forgetting.owner is None:
            messages = (m for sent in reader.requests(thread.id) for m in (*sent.messages, sent.reply) if m)
            is_held = any(map(forgetting.found_in, {message.full_text for message in messages}))
        else:
            is_held = any(forgetting.is_theirs(thread.owner, id) for id in (thread.id, *recorded.aliases))
        if is_held:
            yield thread.id


def _no_owner(place: str, noun: str, ids: Sequence[str], way_out: str) -> Leftover:
    reason = f"No owner is known for {_listed(noun, ids)}" + f" in {place}" * (noun == "fact") + "."
    return Leftover(name=f"no-owner:{place}", reason=reason, way_out=way_out)


def _listed(noun: str, ids: Sequence[str]) -> str:
    return f"{counted(len(ids), noun)} ({', '.join(ids[:_IDS_NAMED])}{', …' * (len(ids) > _IDS_NAMED)})"
