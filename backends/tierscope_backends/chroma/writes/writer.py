"""The `FactWriter` of a Chroma folder."""

import time
from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from tierscope_backends.chroma.reader import ChromaFacts
from tierscope_backends.chroma.source import FolderSource
from tierscope_backends.chroma.writes import policy
from tierscope_backends.chroma.writes.agents import AgentFinder, RunningAgent
from tierscope_backends.chroma.writes.index_residue import slack_leftovers
from tierscope_backends.chroma.writes.reminders import VECTORS, Reminders
from tierscope_backends.chroma.writes.scrubber import FolderScrubber, is_chromas_table
from tierscope_backends.chroma.writes.transaction import writable, write_edits
from tierscope_backends.mem0.scrubber import Mem0Scrubber
from tierscope_backends.mem0.writer import Mem0Writer, history_files, write_history
from tierscope_backends.vector_store.drafter import VectorDrafter
from tierscope_backends.vector_store.edits import IndexImpact, VectorEdit
from tierscope_backends.vector_store.rows import StoredCollection
from tierscope_core.errors import Refused
from tierscope_core.forgetting import Forgetting, Leftover
from tierscope_core.kit.sqlite import tables_holding
from tierscope_core.plans import Change, Effect
from tierscope_core.requests import AddFact, DeleteFact, FactRequest
from tierscope_core.settings import Settings
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted
from tierscope_core.writers import Embed

_PENDING_SECONDS = 3.0
_AGENT_CACHE_SECONDS = 2.0
_IMPACTS = {AddFact: IndexImpact.ADD, DeleteFact: IndexImpact.DELETE}


class ChromaWriter(Mem0Writer):
    _source: FolderSource

    def __init__(self, reader: ChromaFacts, settings: Settings) -> None:
        self._database = database = reader.source.database
        super().__init__(reader, [database.path])
        self._agents = AgentFinder(database, agent_stopped=settings.agent_stopped)
        self._agent: RunningAgent | None = None
        """Who held the folder when the current plan or write last looked."""

    def refusal(self, collection: str, request: type[FactRequest]) -> str | None:
        """An edit is judged as one of metadata: a new text may still be refused."""
        impact = _IMPACTS.get(request, IndexImpact.METADATA)
        return policy.store_refusal(self._database) or policy.agent_refusal(
            self._database, self._agents.find(max_age=_AGENT_CACHE_SECONDS), {impact}
        )

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        _refuse(policy.store_refusal(self._database))
        self._agent = self._agents.find()
        change = super().prepare(requests, embed)
        if change and self._agent and any(isinstance(r, DeleteFact) and r.forget for r in requests):
            warning = "The vectors cannot be erased while the agent runs. Stop it first, if you can."
            return structs.replace(change, warnings=(*change.warnings, warning))
        return change

    def drafter(self, collection: StoredCollection) -> VectorDrafter:
        # A running agent's queue is ahead of its tables for a moment during each write.
        for _ in _tries():
            if not (pending := policy.pending_refusal(self._source, collection)):
                break
        _refuse(pending)
        return super().drafter(collection)

    def require_allowed(self, impacts: set[IndexImpact]) -> None:
        _refuse(policy.agent_refusal(self._database, self._agent, impacts))

    def explained(self, change: Change, edits: Sequence[VectorEdit]) -> Change:
        impacts = {edit.impact for edit in edits}
        return structs.replace(
            change,
            visible=policy.visibility(self._agent, impacts),
            warnings=(*change.warnings, *policy.agent_warnings(self._agent, impacts)),
            undo="agent-stopped" if self._agent and IndexImpact.DELETE in impacts else "at-once",
        )

    def put(self, edits: Iterable[VectorEdit]) -> None:
        database, edits = self._database, list(edits)
        by_collection = grouped(edits, lambda edit: edit.collection)
        _refuse(policy.store_refusal(database))
        histories = {f"mem0_{n}": file for n, file in enumerate(history_files(edits))}
        with writable(database) as connection:
            # Attached, so that the rows and Mem0's history are one transaction.
            for schema, file in histories.items():
                database.rows(f"ATTACH ? AS {schema}", f"{file.as_uri()}?mode=rw")
            for last_try in _tries():
                with database.transaction():
                    _refuse(policy.store_refusal(database))
                    collections = [found for found in self._source.catalog() if found.id in by_collection]
                    pending = next(
                        filter(None, (policy.pending_refusal(self._source, c) for c in collections)), None
                    )
                    if pending and not last_try:
                        continue
                    _refuse(pending)
                    self.require_unchanged(edits)
                    self._require_allowed_now(edits)
                    for collection in collections:
                        write_edits(database, collection, by_collection[collection.id])
                    for schema, file in histories.items():
                        write_history(connection, schema, file, edits)
                    # An agent may have started meanwhile, and loaded its index without these rows.
                    self._require_allowed_now(edits)
                    return

    def reverse(self, change: Change) -> Change:
        _refuse(policy.store_refusal(self._database))
        undo = super().reverse(change)
        edits = list(self.edits_in(undo))
        self._require_allowed_now(edits)
        return structs.replace(self.explained(undo, edits), undo="at-once")

    def remnants(self, forgetting: Forgetting) -> list[Effect]:
        scrubber = self._scrubber(forgetting)
        effects = [*super().remnants(forgetting), *scrubber.remnants()]
        # Old vectors are mostly of unknown owner, so alone they must not pass for a match.
        is_due = effects or VECTORS in Reminders(self._database, forgetting)
        if is_due and not self._index_obstacle() and (count := scrubber.count_old_vectors()):
            detail = f"{counted(count, 'old vector')} overwritten"
            effects.append(
                Effect(action="change", what="vector index", where=self._reader.location, detail=detail)
            )
        return effects

    def scrub(self, forgetting: Forgetting) -> list[str]:
        _refuse(policy.store_refusal(self._database))
        # Mem0 goes first, since the queue tells whose the rows of its history are.
        super().scrub(forgetting)
        with writable(self._database):
            # An agent that starts now cannot write, and so cannot flush, while this lock is kept.
            with self._database.transaction():
                scrubber, reminders = self._scrubber(forgetting), Reminders(self._database, forgetting)
                if not self._index_obstacle():
                    scrubber.scrub_indexes()
                    reminders.remove([VECTORS])
                elif self._owns_folder and (scrubber.held_a_vector() or scrubber.count_old_vectors()):
                    reminders.add([VECTORS])
                self._scrubber(forgetting).scrub_tables()
            self._database.vacuum()
        return []

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        scrubber = self._scrubber(forgetting)
        places = list(scrubber.leftovers())
        was_left = VECTORS in Reminders(self._database, forgetting) and not self._index_obstacle()
        if was_left and scrubber.count_old_vectors():
            places.append("the vectors that an agent held during an earlier forget. Forget again")
        return [
            *(f"{self._database.path}: {place}" for place in places),
            *tables_holding(self._database.path, forgetting, skip=is_chromas_table),
            *slack_leftovers(self._database.path.parent, forgetting),
            *super().leftovers(forgetting),
        ]

    def doubts(self, forgetting: Forgetting) -> list[Leftover]:
        doubts = super().doubts(forgetting)
        if obstacle := self._index_obstacle():
            scrubber = self._scrubber(forgetting)
            in_memory = scrubber.held_a_vector() or VECTORS in Reminders(self._database, forgetting)
            if (in_memory and self._owns_folder) or scrubber.count_old_vectors():
                why, way_out = obstacle
                reason = (
                    f"The index of {self._reader.location} keeps the vectors of deleted facts, since {why}."
                )
                doubts.append(Leftover(name="chroma-vectors", reason=reason, way_out=way_out))
        return doubts

    def _index_obstacle(self) -> tuple[str, str] | None:
        """Say why the index files cannot be written now, and the way out."""
        if not self._owns_folder:
            return "it belongs to the folder, and only a file in it was named", "Forget in the folder itself."
        if agent := self._agents.find():
            return agent.evidence, "Stop the agent, and forget again."
        return None

    @property
    def _owns_folder(self) -> bool:
        """A copy of the database under another name must leave the original's index files alone."""
        return self._reader.location == str(self._database.path.parent)

    def _scrubber(self, forgetting: Forgetting) -> FolderScrubber:
        return FolderScrubber(self._source, self._matcher(forgetting))

    def _mem0(self, forgetting: Forgetting) -> Mem0Scrubber:
        return Mem0Scrubber(
            self._reader,
            self._matcher(forgetting),
            self._forgotten,
            self._scrubber(forgetting).logged,
            Reminders(self._database, forgetting).__contains__,
        )

    def _erase_histories(self, mem0: Mem0Scrubber, forgetting: Forgetting) -> None:
        """Leave a reminder of each memory whose history cannot be reached now, for a later forget."""
        due, erased = mem0.out_of_reach(), mem0.erase_histories()
        with writable(self._database), self._database.transaction():
            reminders = Reminders(self._database, forgetting)
            reminders.remove(set(erased) - set(due))
            reminders.add(due)

    def _require_allowed_now(self, edits: Sequence[VectorEdit]) -> None:
        self._agent = self._agents.find()
        self.require_allowed({edit.impact for edit in edits})


def _refuse(why: str | None) -> None:
    if why:
        raise Refused(why)


def _tries() -> Iterator[bool]:
    """Yield whether this try is the last, with a pause between tries."""
    deadline = time.monotonic() + _PENDING_SECONDS
    while time.monotonic() < deadline:
        yield False
        time.sleep(0.013)
    yield True
