"""Plans that work on the journal: undo an operation, finish one, or clear them all."""

from msgspec import structs

from tierscope.state.operations import Operation, OperationLog
from tierscope.writes.journal import Journal
from tierscope.writes.writers import Writers, assemble
from tierscope_core.errors import NotFound, Refused
from tierscope_core.plans import Effect, Plan, Work
from tierscope_core.util.plurals import counted


class JournalPlans:
    def __init__(self, journal: Journal, log: OperationLog, writers: Writers) -> None:
        self._journal = journal
        self._log = log
        self._writers = writers

    def undo(self, operation: str | None = None) -> Plan:
        self._writers.require_writable()
        found = self._last() if operation is None else self._journal.get(operation)
        if found.undone:
            raise Refused(f"Operation {found.id} is already undone.")
        _require_undo_data(found, "undone")
        changes = [
            (part.target, self._writers.at(part.target).reverse(self._log.change(part)))
            for part in found.parts_to_undo()
        ]
        plan = assemble(f"Undo {found.id}: {found.summary}", changes)
        effects = tuple(effect.reversed() for effect in self._log.effects(found.id))
        work = Work(kind="undo", changes=plan.work.changes, operation=found.id)
        return structs.replace(plan, effects=effects, undo="never", frees=0, work=work)

    def finish(self, operation: str) -> Plan:
        self._writers.require_writable()
        found = self._journal.get(operation)
        if found.status != "partial":
            raise Refused(f"Operation {found.id} is {found.status}, so there is nothing to finish.")
        _require_undo_data(found, "finished from the journal")
        changes = tuple((part.target, self._log.change(part)) for part in found.parts_to_finish())
        work = Work(kind="finish", changes=changes, operation=found.id)
        return Plan(
            summary=f"Finish {found.id}: {found.summary}", effects=self._log.effects(found.id), work=work
        )

    def clear_journal(self) -> Plan:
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
        warnings = tuple(operation.recovery_hint for operation in found if operation.recovery_hint)
        return Plan(summary=summary, effects=tuple(effects), undo="never", warnings=warnings, work=work)

    def _last(self) -> Operation:
        found = next((operation for operation in self._journal.list() if not operation.undone), None)
        if found is None:
            raise NotFound("There is nothing to undo on the attached stores.")
        return found


def _require_undo_data(operation: Operation, what: str) -> None:
    if operation.no_undo:
        raise Refused(
            f"Operation {operation.id} ({operation.summary}) cannot be {what}: {operation.no_undo}. "
            + (operation.recovery_hint or "`tierscope journal` lists the others.")
        )
