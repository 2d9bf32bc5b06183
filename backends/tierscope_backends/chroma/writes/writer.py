"""The `FactWriter` of a Chroma folder."""

import time
from collections.abc import Iterator, Sequence

from tierscope_backends.chroma import DATABASE_NAME
from tierscope_backends.chroma.catalog import StoredCollection, read_catalog
from tierscope_backends.chroma.reader import ChromaFacts
from tierscope_backends.chroma.source import FolderSource
from tierscope_backends.chroma.writes import policy
from tierscope_backends.chroma.writes.agents import AgentFinder, RunningAgent
from tierscope_backends.chroma.writes.index_slack import slack_leftovers
from tierscope_backends.chroma.writes.reminders import VECTORS, Reminders
from tierscope_backends.chroma.writes.scrubber import FolderScrubber, is_chromas_table
from tierscope_backends.chroma.writes.transaction import writable, write_edits
from tierscope_backends.mem0.history_writes import history_files, write_history
from tierscope_backends.mem0.scrubber import Mem0Scrubber
from tierscope_backends.vector_store.edits import (
    FORMAT,
    IndexImpact,
    VectorEdit,
    by_collection,
    edits_in,
    packed,
    stale,
)
from tierscope_backends.vector_store.writer import VectorWriter, refuse
from tierscope_core.forgetting import Forgetting, Leftover
from tierscope_core.kit.sqlite import tables_holding
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.plans import Change, Effect, Undo
from tierscope_core.requests import AddFact, DeleteFact, FactRequest
from tierscope_core.settings import Settings
from tierscope_core.util.plurals import counted
from tierscope_core.writers import ChangeStatus, Embed

_PENDING_SECONDS = 3.0
_AGENT_CACHE_SECONDS = 2.0


class ChromaWriter(VectorWriter):
    def __init__(self, database: SqliteFile, reader: ChromaFacts, settings: Settings) -> None:
        super().__init__(reader, [database.path])
        self._database = database
        self._vectors = reader.vectors
        self._agents = AgentFinder(database, agent_stopped=settings.agent_stopped)

    def refusal(self, collection: str, request: type[FactRequest]) -> str | None:
        """An edit is judged as one of metadata: a new text may still be refused."""
        impact = (
            IndexImpact.ADD
            if request is AddFact
            else IndexImpact.DELETE
            if request is DeleteFact
            else IndexImpact.METADATA
        )
        return policy.store_refusal(self._database) or policy.agent_refusal(
            self._database, self._agents.find(max_age=_AGENT_CACHE_SECONDS), {impact}
        )

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        refuse(policy.store_refusal(self._database))
        agent = self._agents.find()

        def require_allowed(impacts: set[IndexImpact]) -> None:
            refuse(policy.agent_refusal(self._database, agent, impacts))

        drafted = self._draft(requests, embed, self._await_queue, require_allowed)
        if not drafted.edits:
            return None
        impacts = {edit.impact for edit in drafted.edits}
        undo: Undo = "agent-stopped" if agent and IndexImpact.DELETE in impacts else "at-once"
        warnings = list(policy.agent_warnings(agent, impacts))
        if agent and any(isinstance(request, DeleteFact) and request.forget for request in requests):
            warnings.append("The vectors cannot be erased while the agent runs. Stop it first, if you can.")
        return drafted.change(policy.visibility(agent, impacts), undo, warnings)

    def apply(self, change: Change) -> None:
        edits = edits_in(change)
        grouped = by_collection(edits)
        refuse(policy.store_refusal(self._database))
        histories = {f"mem0_{n}": file for n, file in enumerate(history_files(edits))}
        with writable(self._database.path) as database:
            # Attached, so that the rows and Mem0's history are one transaction.
            for schema, file in histories.items():
                database.rows(f"ATTACH ? AS {schema}", f"{file.as_uri()}?mode=rw")
            for last_try in _tries():
                with database.transaction():
                    refuse(policy.store_refusal(database))
                    collections = [found for found in read_catalog(database) if found.id in grouped]
                    pending = next(
                        filter(None, (policy.pending_refusal(database, c) for c in collections)), None
                    )
                    if pending and not last_try:
                        continue
                    refuse(pending)
                    self._require_safe(database, edits, "since the plan was made")
                    for collection in collections:
                        write_edits(database, collection, grouped[collection.id])
                    for schema, file in histories.items():
                        write_history(database.connection, schema, file, edits)
                    # An agent may have started meanwhile, and loaded its index without these rows.
                    self._require_allowed(database, edits)
                    return

    def status(self, change: Change) -> ChangeStatus:
        edits = edits_in(change)
        if not any(stale(self._source, map(VectorEdit.reversed, edits))):
            return "after"
        return "neither" if any(stale(self._source, edits)) else "before"

    def reverse(self, change: Change) -> Change:
        refuse(policy.store_refusal(self._database))
        edits = self._reversed(change)
        agent = self._require_safe(self._database, edits, "since that operation, and an undo would lose that")
        impacts = {edit.impact for edit in edits}
        return Change(
            format=FORMAT,
            data=packed(edits),
            visible=policy.visibility(agent, impacts),
            warnings=tuple(policy.agent_warnings(agent, impacts)),
        )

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
        refuse(policy.store_refusal(self._database))
        # The history goes first, since the entities and the queue tell whose its rows are.
        mem0 = self._mem0(forgetting)
        due, erased = mem0.out_of_reach(), mem0.erase_histories()
        with writable(self._database.path) as database, database.transaction():
            reminders = Reminders(database, forgetting)
            reminders.remove(database, set(erased) - set(due))
            reminders.add(database, due)
        self._delete_entities(mem0)
        with writable(self._database.path) as database:
            # An agent that starts now cannot write, and so cannot flush, while this lock is kept.
            with database.transaction():
                scrubber = self._scrubber(forgetting, database)
                reminders = Reminders(database, forgetting)
                if not self._index_obstacle(database):
                    scrubber.scrub_indexes(database)
                    reminders.remove(database, [VECTORS])
                elif self._owns_folder and (scrubber.held_a_vector() or scrubber.count_old_vectors()):
                    reminders.add(database, [VECTORS])
                self._scrubber(forgetting, database).scrub_tables(database)
            database.rows("VACUUM")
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

    def _index_obstacle(self, database: SqliteFile | None = None) -> tuple[str, str] | None:
        """Say why the index files cannot be written now, and the way out."""
        if not self._owns_folder:
            return "it belongs to the folder, and only a file in it was named", "Forget in the folder itself."
        if agent := self._agents.find(database):
            return agent.evidence, "Stop the agent, and forget again."
        return None

    @property
    def _owns_folder(self) -> bool:
        """A copy of the database under another name must leave the original's index files alone."""
        return self._database.path.name == DATABASE_NAME

    def _scrubber(self, forgetting: Forgetting, database: SqliteFile | None = None) -> FolderScrubber:
        return FolderScrubber(database or self._database, self._vectors, self._matcher(forgetting))

    def _mem0(self, forgetting: Forgetting) -> Mem0Scrubber:
        return Mem0Scrubber(
            self._reader,
            self._matcher(forgetting),
            self._forgotten,
            self._scrubber(forgetting).logged,
            Reminders(self._database, forgetting).__contains__,
        )

    def _await_queue(self, collection: StoredCollection) -> None:
        """A running agent's queue is ahead of its tables for a moment during each write."""
        for _ in _tries():
            if not (pending := policy.pending_refusal(self._database, collection)):
                return
        refuse(pending)

    def _require_safe(
        self, database: SqliteFile, edits: Sequence[VectorEdit], since: str
    ) -> RunningAgent | None:
        self._require_fresh(FolderSource(database, self._vectors), edits, since)
        return self._require_allowed(database, edits)

    def _require_allowed(self, database: SqliteFile, edits: Sequence[VectorEdit]) -> RunningAgent | None:
        agent = self._agents.find(database)
        refuse(policy.agent_refusal(database, agent, {edit.impact for edit in edits}))
        return agent


def _tries() -> Iterator[bool]:
    """Yield whether this try is the last, with a pause between tries."""
    deadline = time.monotonic() + _PENDING_SECONDS
    while time.monotonic() < deadline:
        yield False
        time.sleep(0.013)
    yield True
