"""The `FactWriter` of a Chroma folder."""

import time
from collections.abc import Iterator, Sequence

from tierscope_backends.chroma.catalog import StoredCollection, read_catalog
from tierscope_backends.chroma.database import Database
from tierscope_backends.chroma.reader import ChromaFacts
from tierscope_backends.chroma.writing import policy
from tierscope_backends.chroma.writing.drafting import Draft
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
from tierscope_backends.chroma.writing.scrubbing import Scrubber, is_chromas_table
from tierscope_backends.chroma.writing.transaction import writable, write_edits
from tierscope_core.conventions import Conventions
from tierscope_core.errors import NotFound, Refused
from tierscope_core.fact_writing import fact_effect
from tierscope_core.forgetting import Forgetting
from tierscope_core.plans import Change, Undo
from tierscope_core.requests import AddFact, DeleteFact, FactRequest
from tierscope_core.settings import Settings
from tierscope_core.sqlite_files import tables_holding
from tierscope_core.writers import Embed, FactWriter, Standing

_PENDING_SECONDS = 3.0
_HOLDER_KEPT_SECONDS = 2.0


class ChromaWriter(FactWriter):
    def __init__(self, database: Database, reader: ChromaFacts, settings: Settings) -> None:
        self.sqlite_files = [database.path]
        self._database = database
        self._reader = reader
        self._conventions = Conventions(settings.keys)
        self._holders = Holders(database, agent_stopped=settings.agent_stopped)

    def refusal(self, collection: str, request: type[FactRequest]) -> str | None:
        """An edit is judged as one of metadata: a new text may still be refused."""
        found = next((c for c in read_catalog(self._database) if c.name == collection), None)
        reach = Reach.ADD if request is AddFact else Reach.DELETE if request is DeleteFact else Reach.METADATA
        return (
            policy.store_refusal(self._database)
            or (policy.collection_refusal(self._database, found) if found else None)
            or policy.holder_refusal(
                self._database, self._holders.find(max_age=_HOLDER_KEPT_SECONDS), {reach}
            )
        )

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        _refuse(policy.store_refusal(self._database))
        grouped: dict[str, list[FactRequest]] = {}
        for request in requests:
            name = request.collection if isinstance(request, AddFact) else request.fact.collection
            grouped.setdefault(name, []).append(request)
        holder = self._holders.find()
        edits, effects, warnings = [], [], []
        for name, its_requests in grouped.items():
            collection = self._collection(name)
            _refuse(policy.collection_refusal(self._database, collection))
            self._await_queue(collection)
            draft = Draft(self._database, self._reader, self._conventions, collection)
            drafted = draft.rows(its_requests)
            # Before embedding, which can be slow or cost money.
            reaches = {max(e.reach, Reach.VECTOR) if draft.moves_vector(e.id) else e.reach for e in drafted}
            _refuse(policy.holder_refusal(self._database, holder, reaches))
            for edit in draft.with_vectors(drafted, embed):
                before, after = (
                    self._reader.fact(row, name) if row else None for row in (edit.before, edit.after)
                )
                edits.append(edit)
                effects.append(fact_effect(before, after))
                if after and after.expires_at and after.expires_at != (before and before.expires_at):
                    warnings.append(policy.NO_TTL)
                if collection.dimension is None and edit.vector_after:
                    warnings.append(f'The first vector fixes the dimension of "{name}", also after an undo.')
        if not edits:
            return None
        reaches = {edit.reach for edit in edits}
        undo: Undo = "agent-stopped" if holder and Reach.DELETE in reaches else "at-once"
        if lost := [edit.id for edit in edits if not edit.reversible]:
            undo = "never"
            warnings.append(f"Chroma has lost the vector of {_named(lost)}, so this cannot be undone.")
        return Change(
            format=FORMAT,
            data=packed(edits),
            effects=tuple(effects),
            visible=policy.visibility(holder, reaches),
            undo=undo,
            warnings=tuple(dict.fromkeys([*warnings, *policy.holder_warnings(holder, reaches)])),
        )

    def apply(self, change: Change) -> None:
        edits = edits_in(change)
        grouped = by_collection(edits)
        _refuse(policy.store_refusal(self._database))
        with writable(self._database.path) as database:
            for last_try in _tries():
                with database.transaction():
                    _refuse(policy.store_refusal(database))
                    collections = [found for found in read_catalog(database) if found.id in grouped]
                    pending = next(
                        filter(None, (policy.pending_refusal(database, c) for c in collections)), None
                    )
                    if pending and not last_try:
                        continue
                    _refuse(pending)
                    self._require_safe(database, edits, "since the plan was made")
                    for collection in collections:
                        write_edits(database, collection, grouped[collection.id])
                    # An agent may have started meanwhile, and loaded its index without these rows.
                    self._require_allowed(database, edits)
                    return

    def standing(self, change: Change) -> Standing:
        edits = edits_in(change)
        if not any(stale(self._database, self._reader.vectors, map(Edit.reversed, edits))):
            return "after"
        return "neither" if any(stale(self._database, self._reader.vectors, edits)) else "before"

    def reverse(self, change: Change) -> Change:
        _refuse(policy.store_refusal(self._database))
        written = edits_in(change)
        if lost := [edit.id for edit in written if not edit.reversible]:
            _refuse(f"Chroma had lost the vector of {_named(lost)}, so it cannot be put back. Add it anew.")
        edits = [edit.reversed() for edit in written]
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

    def mentions(self, change: Change, forgetting: Forgetting) -> bool:
        if change.format != FORMAT:
            return True
        scrubber = Scrubber(forgetting, self._conventions)
        return any(scrubber.held_by(row) for e in edits_in(change) for row in (e.before, e.after) if row)

    def scrub(self, forgetting: Forgetting) -> list[str]:
        _refuse(policy.store_refusal(self._database))
        held = self._holders.find() is not None
        with writable(self._database.path) as database:
            Scrubber(forgetting, self._conventions).scrub(database, self._reader.vectors, held=held)
            # An agent that starts now cannot write, and so cannot flush, while this lock is kept.
            with database.transaction():
                if self._holders.find() is None:
                    clear_slack(self._database.path.parent, forgetting)
        return [
            f"A deleted fact's vector, and its id, can stay in Chroma's index files under "
            f"{self._database.path.parent} until the collection is rebuilt."
        ]

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        places = Scrubber(forgetting, self._conventions).leftovers(self._database)
        slack = slack_leftovers(self._database.path.parent, forgetting)
        others = tables_holding(self._database.path, forgetting, skip=is_chromas_table)
        return [*(f"{self._database.path}: {place}" for place in places), *others, *slack]

    def _collection(self, name: str) -> StoredCollection:
        collections = {found.name: found for found in read_catalog(self._database) if found.holds_facts}
        if name not in collections:
            raise NotFound(
                f'{self._database.path.parent} has no collection "{name}". Create it with Chroma first, '
                f"or use one of: {', '.join(collections) or 'none'}."
            )
        return collections[name]

    def _await_queue(self, collection: StoredCollection) -> None:
        """A running agent's queue is ahead of its tables for a moment during each write."""
        for _ in _tries():
            if not (pending := policy.pending_refusal(self._database, collection)):
                return
        _refuse(pending)

    def _require_safe(self, database: Database, edits: Sequence[Edit], since: str) -> Holder | None:
        if changed := list(dict.fromkeys(stale(database, self._reader.vectors, edits))):
            _refuse(f"The agent, or another write, has changed {_named(changed)} {since}.")
        sizes = {(edit.collection, len(edit.vector_after) // 4) for edit in edits if edit.vector_after}
        for found in read_catalog(database):
            if any(id == found.id and found.dimension not in (None, size) for id, size in sizes):
                _refuse(f'"{found.name}" now holds vectors of another dimension.')
        return self._require_allowed(database, edits)

    def _require_allowed(self, database: Database, edits: Sequence[Edit]) -> Holder | None:
        holder = self._holders.find(database)
        _refuse(policy.holder_refusal(database, holder, {edit.reach for edit in edits}))
        return holder


def _refuse(why: str | None) -> None:
    if why:
        raise Refused(f"{why} Nothing was changed.")


def _tries() -> Iterator[bool]:
    """Yield whether this try is the last, with a pause between tries."""
    deadline = time.monotonic() + _PENDING_SECONDS
    while time.monotonic() < deadline:
        yield False
        time.sleep(0.013)
    yield True


def _named(ids: Sequence[str]) -> str:
    return f"fact {ids[0]}" + (f" and {len(ids) - 1:,} more" if len(ids) > 1 else "")
