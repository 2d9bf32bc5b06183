"""`workspace.plan`: every write, as a plan that changes nothing until it is applied."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import structs

from tierscope.attached import Attached
from tierscope.facts import Facts
from tierscope.fixes import Fix
from tierscope.state.operations import Operation, OperationLog
from tierscope.state.tombstones import fact_tombstone, forgotten_tombstone
from tierscope.threads import Threads
from tierscope.upkeep.archive import ArchivePlans
from tierscope.upkeep.review import ReviewPlans
from tierscope.writes.changes import Changes, Preparer
from tierscope.writes.erasure import Erasure, holds
from tierscope.writes.fact_plans import FactPlans
from tierscope.writes.journal import Journal
from tierscope.writes.targets import CONTEXTS, assemble
from tierscope.writes.thread_plans import ThreadPlans
from tierscope_core.errors import InvalidInput, NotFound, Refused
from tierscope_core.facts import Fact
from tierscope_core.forgetting import MAX_LENGTH, Forgetting
from tierscope_core.plans import Effect, Plan, Target, Work
from tierscope_core.progress import Progress, silent
from tierscope_core.requests import Blank, DeleteFact, DeleteThread
from tierscope_core.wording import counted

if TYPE_CHECKING:
    from tierscope.probe.results import ProbeReport


class Planner:
    """Each method raises `Refused` if the write is not safe or not allowed."""

    def __init__(
        self,
        attached: Attached,
        threads: Threads,
        facts: Facts,
        preparer: Preparer,
        journal: Journal,
        log: OperationLog,
        erasure: Erasure,
    ) -> None:
        self.facts = FactPlans(attached, facts, preparer)
        self.threads = ThreadPlans(attached, threads, preparer, log)
        self.review = ReviewPlans(attached, preparer)
        self.archive = ArchivePlans(attached, preparer)
        self._attached = attached
        self._all_threads = threads
        self._all_facts = facts
        self._preparer = preparer
        self._writers = preparer.writers
        self._journal = journal
        self._log = log
        self._erasure = erasure

    def fix(self, remedy: Fix) -> Plan:
        """The write that a diagnosis or a finding offers."""
        return remedy.plan(self)

    def undo(self, operation: str | None = None) -> Plan:
        """Put back the rows that were there; by default, those of the last operation not yet undone."""
        self._writers.require_writable()
        found = self._last() if operation is None else self._journal.get(operation)
        if found.undone:
            raise Refused(f"Operation {found.id} is already undone.")
        _require_rows(found, "undone")
        changes = [
            (part.target, self._writers.at(part.target).reverse(self._log.change(part)))
            for part in found.parts_to_undo()
        ]
        plan = assemble(f"Undo {found.id}: {found.summary}", changes)
        effects = tuple(effect.reversed() for effect in self._log.effects(found.id))
        work = Work(kind="undo", changes=plan.work.changes, operation=found.id)
        return structs.replace(plan, effects=effects, undo="never", frees=0, work=work)

    def finish(self, operation: str) -> Plan:
        """Write the stores that an operation did not reach before it was cut short."""
        self._writers.require_writable()
        found = self._journal.get(operation)
        if found.status != "partial":
            raise Refused(f"Operation {found.id} is {found.status}, so there is nothing to finish.")
        _require_rows(found, "finished from the journal")
        changes = tuple((part.target, self._log.change(part)) for part in found.parts_to_finish())
        work = Work(kind="finish", changes=changes, operation=found.id)
        return Plan(
            summary=f"Finish {found.id}: {found.summary}", effects=self._log.effects(found.id), work=work
        )

    def clear_journal(self) -> Plan:
        """Remove the attached stores' operations with their undo data. No store is touched."""
        self._writers.require_writable()
        found = self._journal.list()
        summary = f"Clear {counted(len(found), 'operation')} from the journal"
        if not found:
            return Plan(summary=summary)
        effects = [
            Effect(action="remove", what="operation", id=o.id, where="journal", before=o.summary)
            for o in found
        ]
        work = Work(kind="clear", cleared=tuple(operation.id for operation in found))
        warnings = tuple(operation.way_on for operation in found if operation.way_on)
        return Plan(summary=summary, effects=tuple(effects), undo="never", warnings=warnings, work=work)

    def remove_probe(self, probe: "ProbeReport | str") -> Plan:
        """Remove the threads and facts that a probe made the agent write. Give its report, or its id."""
        from tierscope.probe.removal import plan_removal

        return plan_removal(probe, self._attached, self._all_threads, self._all_facts, self._preparer)

    def forget(
        self,
        *,
        text: str | None = None,
        owner: str | None = None,
        force: bool = False,
        progress: Progress = silent,
    ) -> Plan:
        """Erase a literal text, in any letter case, or an owner, from every tier and from the journal.

        It cannot be undone. Applying it raises `Incomplete` if anything is left, and names where.
        """
        self._writers.require_writable()
        forgetting = _forgetting(text, owner)
        facts, unowned = [], 0
        for done, fact in enumerate(self._all_facts.scan()):
            progress("Searching facts", done, None)
            unowned += fact.owner is None
            if holds(fact, forgetting):
                facts.append(fact)
        deletable = [fact for fact in facts if self._writers.erases_facts(fact.source)]
        changes = self._thread_changes(forgetting, force, progress) + self._preparer.facts(
            DeleteFact(fact, forget=True) for fact in deletable
        )
        changes += self._recording_changes(forgetting)
        tombstones = [fact_tombstone(fact.owner, fact.text) for fact in facts if fact.text]
        elsewhere: list[Effect] = []
        for shelf in self._erasure.shelves(forgetting):
            held = shelf.holding(forgetting)
            effects = [entry.read().removal() for entry in held.values()]
            tombstones += (fact_tombstone(effect.owner, effect.before) for effect in effects if effect.before)
            if shelf.target.store not in self._writers.identities:
                elsewhere += (
                    structs.replace(effect, detail=f"of {shelf.target.store}") for effect in effects
                )
            elif change := shelf.prepare(dict.fromkeys(held), effects):
                changes.append((shelf.target, change))
        plan = assemble(
            "Forget an owner" if text is None else "Forget a text",
            changes,
            effects=elsewhere,
            warnings=self._forget_warnings(forgetting, facts, unowned),
            tombstones=[*tombstones, forgotten_tombstone(forgetting)],
        )
        return structs.replace(
            plan,
            effects=tuple(
                sorted(plan.effects, key=lambda effect: (effect.owner is None, effect.owner or ""))
            ),
            undo="never",
            work=structs.replace(plan.work, kind="forget", forgetting=forgetting),
        )

    def _thread_changes(self, forgetting: Forgetting, force: bool, progress: Progress) -> Changes:
        stores = [store for store in self._attached.stores if store.thread_writer]
        writable = {store.location for store in stores}
        threads = [t for t in self._all_threads.list(owner=forgetting.owner) if t.source in writable]
        if forgetting.owner is not None:
            changes = self._preparer.threads(map(DeleteThread, threads), progress)
        else:
            request = Blank(forgetting)
            changes = [c for s in stores for c in self._preparer.threads_in(s.location, [request], progress)]
        touched = {effect.where for _, change in changes for effect in change.effects}
        # A run in progress holds the text in memory, and would write it back.
        for thread in threads:
            if thread.id in touched and not force:
                self.threads.require_idle(thread)
        return changes

    def _recording_changes(self, forgetting: Forgetting) -> Changes:
        threads = [t.id for t in self._all_threads.list(owner=forgetting.owner)] if forgetting.owner else []
        return [
            (Target(store.identity, CONTEXTS), change)
            for store in self._attached.stores
            if store.context_writer and (change := store.context_writer.prepare(forgetting, threads))
        ]

    def _forget_warnings(
        self, forgetting: Forgetting, facts: list[Fact], unowned_facts: int
    ) -> Iterator[str]:
        if lost := self._erasure.operations_holding(forgetting):
            yield f"{counted(len(lost), 'earlier operation')} held it, and can no longer be undone."
        if pinned := sum(fact.pinned for fact in facts):
            yield f"This deletes {counted(pinned, 'pinned fact')}."
        for store in self._attached.stores:
            yield from store.gaps()
            deletes_messages = any(fact.logged and fact.source == store.location for fact in facts)
            keeps_threads = store.threads and not (store.thread_writer or deletes_messages)
            if store.fact_writer and not store.fact_writer.erases:
                yield (
                    f"tierscope cannot erase from {store.location}, and to invalidate a fact is not to erase "
                    "it. Whatever it holds will be named and left as it is."
                )
            elif keeps_threads or (store.facts and not store.fact_writer):
                yield f"tierscope only reads {store.location}. Whatever it holds will be named, not erased."
        if forgetting.owner is not None:
            unowned_threads = sum(thread.owner is None for thread in self._all_threads.list())
            if unowned_threads or unowned_facts:
                skipped = f"{counted(unowned_threads, 'thread')} and {counted(unowned_facts, 'fact')}"
                yield f"Skipped, since they have no known owner: {skipped}."

    def _last(self) -> Operation:
        found = next((operation for operation in self._journal.list() if not operation.undone), None)
        if found is None:
            raise NotFound("There is nothing to undo on the attached stores.")
        return found


def _require_rows(operation: Operation, what: str) -> None:
    if operation.no_undo:
        raise Refused(
            f"Operation {operation.id} ({operation.summary}) cannot be {what}: {operation.no_undo}. "
            + (operation.way_on or "`tierscope journal` lists the others.")
        )


def _forgetting(text: str | None, owner: str | None) -> Forgetting:
    if (text is None) == (owner is None):
        raise InvalidInput("Give either a text or an owner to forget.")
    if not (text or owner or "").strip():
        raise InvalidInput("What to forget is empty.")
    if text and len(text) > MAX_LENGTH:
        raise InvalidInput(f"The text is longer than {MAX_LENGTH:,} characters. Forget it in parts.")
    return Forgetting(text=text, owner=owner)
