"""`workspace.plan`: every write, as a plan that changes nothing until it is applied."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import structs

from tierscope.sources.stores import Attached
from tierscope.facts.facts import Facts
from tierscope.fixes import Fix
from tierscope.state.operations import Operation, OperationLog
from tierscope.threads.threads import Threads
from tierscope.upkeep.archive import ArchivePlans
from tierscope.upkeep.review import ReviewPlans
from tierscope.writes.preparer import Preparer
from tierscope.writes.facts.plans import FactPlans
from tierscope.writes.forget.plans import ForgetPlans
from tierscope.writes.journal import Journal
from tierscope.writes.forget.receipt import Receipt
from tierscope.writes.writers import assemble
from tierscope.writes.threads.plans import ThreadPlans
from tierscope.writes.forget.traces import Traces
from tierscope_core.errors import NotFound, Refused
from tierscope_core.plans import Effect, Plan, Work
from tierscope_core.progress import Progress, silent
from tierscope_core.util.plurals import counted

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
        traces: Traces,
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
        self._forgetting = ForgetPlans(attached, traces, preparer, self.threads, log)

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
            return Plan(summary=summary, warnings=("The journal has no operation on the attached stores.",))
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
        accept: str | Iterable[str] = (),
    ) -> Plan:
        """Erase a literal text, in any letter case, or an owner, from every tier and from the journal.

        It cannot be undone. Applying it raises `NotForgotten` if anything is or may be left, other than the
        leftovers that `accept` names. Raises `NotFound` for an owner who has nothing in the stores.
        """
        return self._forgetting.plan(text, owner, _names(accept), force, progress)

    def forget_check(
        self,
        *,
        text: str | None = None,
        owner: str | None = None,
        accept: str | Iterable[str] = (),
        progress: Progress = silent,
    ) -> Receipt:
        """Search as `forget` does afterwards, and erase nothing."""
        return self._forgetting.check(text, owner, _names(accept), progress)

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


def _names(accept: str | Iterable[str]) -> list[str]:
    return [accept] if isinstance(accept, str) else list(accept)
