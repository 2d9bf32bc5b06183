"""The `FactWriter` of a Chroma folder."""

import time
from collections.abc import Iterator, Sequence

from tierscope_backends.chroma.catalog import StoredCollection, read_catalog
from tierscope_backends.chroma.database import Database
from tierscope_backends.chroma.mem0.history_writing import history_files, write_history
from tierscope_backends.chroma.reader import ChromaFacts
from tierscope_backends.chroma.source import FolderSource
from tierscope_backends.chroma.writing import policy
from tierscope_backends.chroma.writing.edits import (
    FORMAT,
    Edit,
    Reach,
    by_collection,
    edits_in,
    packed,
    stale,
)
from tierscope_backends.chroma.writing.holders import Holder, Holders
from tierscope_backends.chroma.writing.index_slack import clear_slack, slack_leftovers
from tierscope_backends.chroma.writing.row_writer import RowWriter, refuse
from tierscope_backends.chroma.writing.scrubbing import Scrubber, is_chromas_table
from tierscope_backends.chroma.writing.transaction import writable, write_edits
from tierscope_core.forgetting import Forgetting
from tierscope_core.plans import Change, Undo
from tierscope_core.requests import AddFact, DeleteFact, FactRequest
from tierscope_core.settings import Settings
from tierscope_core.sqlite_files import tables_holding
from tierscope_core.writers import Embed, Standing

_PENDING_SECONDS = 3.0
_HOLDER_KEPT_SECONDS = 2.0


class ChromaWriter(RowWriter):
    def __init__(self, database: Database, reader: ChromaFacts, settings: Settings) -> None:
        super().__init__(reader, [database.path])
        self._database = database
        self._vectors = reader.vectors
        self._holders = Holders(database, agent_stopped=settings.agent_stopped)

    def refusal(self, collection: str, request: type[FactRequest]) -> str | None:
        """An edit is judged as one of metadata: a new text may still be refused."""
        reach = Reach.ADD if request is AddFact else Reach.DELETE if request is DeleteFact else Reach.METADATA
        return policy.store_refusal(self._database) or policy.holder_refusal(
            self._database, self._holders.find(max_age=_HOLDER_KEPT_SECONDS), {reach}
        )

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        refuse(policy.store_refusal(self._database))
        holder = self._holders.find()

        def require_allowed(reaches: set[Reach]) -> None:
            refuse(policy.holder_refusal(self._database, holder, reaches))

        drafted = self._draft(requests, embed, self._await_queue, require_allowed)
        if not drafted.edits:
            return None
        reaches = {edit.reach for edit in drafted.edits}
        undo: Undo = "agent-stopped" if holder and Reach.DELETE in reaches else "at-once"
        return drafted.change(
            policy.visibility(holder, reaches), undo, policy.holder_warnings(holder, reaches)
        )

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

    def standing(self, change: Change) -> Standing:
        edits = edits_in(change)
        if not any(stale(self._source, map(Edit.reversed, edits))):
            return "after"
        return "neither" if any(stale(self._source, edits)) else "before"

    def reverse(self, change: Change) -> Change:
        refuse(policy.store_refusal(self._database))
        edits = self._reversed(change)
        holder = self._require_safe(
            self._database, edits, "since that operation, and an undo would lose that"
        )
        reaches = {edit.reach for edit in edits}
        return Change(
            format=FORMAT,
            data=packed(edits),
            visible=policy.visibility(holder, reaches),
            warnings=tuple(policy.holder_warnings(holder, reaches)),
        )

    def scrub(self, forgetting: Forgetting) -> list[str]:
        refuse(policy.store_refusal(self._database))
        scrubber = Scrubber(forgetting, self._reader.conventions)
        has_history = forgetting.owner and self._reader.histories.all(self._source)
        notes = self._scrub_mem0(forgetting, scrubber.once_held(self._database) if has_history else ())
        held = self._holders.find() is not None
        with writable(self._database.path) as database:
            scrubber.scrub(database, self._vectors, held=held)
            # An agent that starts now cannot write, and so cannot flush, while this lock is kept.
            with database.transaction():
                if self._holders.find() is None:
                    clear_slack(self._database.path.parent, forgetting)
        return [
            *notes,
            f"A deleted fact's vector, and its id, can stay in Chroma's index files under "
            f"{self._database.path.parent} until the collection is rebuilt.",
        ]

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        places = Scrubber(forgetting, self._reader.conventions).leftovers(self._database)
        slack = slack_leftovers(self._database.path.parent, forgetting)
        others = tables_holding(self._database.path, forgetting, skip=is_chromas_table)
        return [
            *(f"{self._database.path}: {place}" for place in places),
            *others,
            *slack,
            *self._mem0_leftovers(forgetting),
        ]

    def _await_queue(self, collection: StoredCollection) -> None:
        """A running agent's queue is ahead of its tables for a moment during each write."""
        for _ in _tries():
            if not (pending := policy.pending_refusal(self._database, collection)):
                return
        refuse(pending)

    def _require_safe(self, database: Database, edits: Sequence[Edit], since: str) -> Holder | None:
        self._require_fresh(FolderSource(database, self._vectors), edits, since)
        return self._require_allowed(database, edits)

    def _require_allowed(self, database: Database, edits: Sequence[Edit]) -> Holder | None:
        holder = self._holders.find(database)
        refuse(policy.holder_refusal(database, holder, {edit.reach for edit in edits}))
        return holder


def _tries() -> Iterator[bool]:
    """Yield whether this try is the last, with a pause between tries."""
    deadline = time.monotonic() + _PENDING_SECONDS
    while time.monotonic() < deadline:
        yield False
        time.sleep(0.013)
    yield True
