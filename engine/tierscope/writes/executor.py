"""Apply a plan: save it in the journal, have each writer write, and read the rows back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec import Struct

from tierscope.state.operations import OperationLog, PartState, new_operation_id, partial_hint
from tierscope.writes.journal import Journal
from tierscope.writes.writers import Writers
from tierscope_core.errors import Incomplete, Refused, SourceError, TierscopeError
from tierscope_core.plans import Change, Plan, Target
from tierscope_core.progress import Progress
from tierscope_core.util.disk import problem

if TYPE_CHECKING:
    from tierscope.writes.forget.cleanup import Cleanup
    from tierscope.writes.forget.receipt import Receipt

NumberedChanges = Sequence[tuple[int, tuple[Target, Change]]]
"""Changes, each with the number of its part in the journal."""


class Outcome(Struct, frozen=True, kw_only=True):
    operation: str | None
    """Its id in the journal; None if no store's content changed."""
    summary: str
    reclaimed: int = 0
    """Bytes given back to the disk."""
    notes: tuple[str, ...] = ()
    receipt: "Receipt | None" = None
    """For a forget."""


@dataclass(eq=False, repr=False)
class Executor:
    _log: OperationLog
    _journal: Journal
    _writers: Writers
    _open_cleanup: "Callable[[], Cleanup]"

    def apply(self, plan: Plan, reason: str | None, progress: Progress) -> Outcome:
        self._writers.require_writable()
        if plan.empty:
            return Outcome(operation=None, summary=plan.summary, notes=("There was nothing to change.",))
        work = plan.work
        if work.forgetting and reason:
            reason = work.forgetting.unnamed(reason)
        operation = work.operation or (new_operation_id() if work.changes else None)
        try:
            with self._journal.writing():
                if work.kind == "clear":
                    self._log.remove(work.cleared)
                elif work.operation:
                    self._resume(work.operation, plan, reason, progress)
                elif operation:
                    self._write(operation, plan, reason, progress)
                receipt = self._open_cleanup().run(work, operation, progress) if work.forgetting else None
                reclaimed = self._reclaim(work.reclaim, operation, progress)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(self._describe_state(operation, plan))
            raise
        except (SourceError, OSError) as error:
            cause = problem(error) if isinstance(error, OSError) else error
            raise SourceError(f"{cause}\n{self._describe_state(operation, plan)}") from error
        notes = receipt.notes if receipt else ()
        return Outcome(
            operation=operation, summary=plan.summary, reclaimed=reclaimed, notes=notes, receipt=receipt
        )

    def _describe_state(self, operation: str | None, plan: Plan) -> str:
        if operation is None:
            return "No thread or fact was changed. Run the command again to complete it."
        try:
            found = next((entry for entry in self._journal.list() if entry.id == operation), None)
        except SourceError:
            return "See `tierscope journal` for what was written."
        if found is None or (plan.work.kind == "undo" and found.status == "applied"):
            return "Nothing was changed."
        return found.recovery_hint or f"Operation {operation} is {found.status} in every store."

    def _write(self, operation: str, plan: Plan, reason: str | None, progress: Progress) -> None:
        changes = plan.work.changes
        # The first change is checked inside its own transaction. Check the others before it is written.
        self._require_fresh(changes[1:])
        progress("Writing the journal", 0, None)
        parts = self._log.record(operation, plan, reason)
        numbered = list(zip(parts, changes, strict=True))
        for done, (part, (target, change)) in enumerate(numbered):
            progress("Writing", done, len(changes))
            try:
                # A forget stays open in the journal until the old bytes are gone too.
                self._apply(part, target, change, undoing=False, closes=not plan.work.forgetting)
            except _NotWritten as failure:
                self._roll_back(operation, numbered[:done], plan, failure.cause)
                raise failure.cause from None

    def _roll_back(self, operation: str, written: NumberedChanges, plan: Plan, cause: TierscopeError) -> None:
        """After one store refuses, undo the others, so that an operation is applied wholly or not at all."""
        if written and plan.undo == "never":
            raise Incomplete(f"{cause}\nOperation {operation} reached only some stores. Run it again.")
        try:
            for part, (target, change) in reversed(written):
                self._apply(part, target, self._writers.at(target).reverse(change), undoing=True)
        except (TierscopeError, _NotWritten):
            raise Incomplete(f"{cause}\n{partial_hint(operation)}") from cause
        self._log.discard(operation)

    def _resume(self, operation_id: str, plan: Plan, reason: str | None, progress: Progress) -> None:
        """Undo or finish an operation that is already in the journal."""
        operation = next((each for each in self._log.read() if each.id == operation_id), None)
        if operation is None:
            raise Refused(f"Operation {operation_id} is no longer in the journal.")
        undoing, targets = plan.work.kind == "undo", [target for target, _ in plan.work.changes]
        parts = operation.parts_to_undo() if undoing else operation.parts_to_finish()
        if operation.no_undo or [part.target for part in parts] != targets:
            raise Refused(f"Operation {operation.id} has changed since this plan was made.")
        self._require_fresh(plan.work.changes[1:])
        for done, (part, (target, change)) in enumerate(zip(parts, plan.work.changes, strict=True)):
            progress("Writing", done, len(parts))
            try:
                self._apply(part.number, target, change, undoing=undoing, was=part.state)
            except _NotWritten as failure:
                if done:
                    raise Incomplete(f"{failure.cause}\n{partial_hint(operation.id)}") from None
                raise failure.cause from None
        if undoing:
            self._log.mark_undone(operation.id, reason)

    def _apply(
        self,
        part: int,
        target: Target,
        change: Change,
        *,
        undoing: bool,
        closes: bool = True,
        was: PartState | None = None,
    ) -> None:
        """Write and verify one part. `closes` marks it as done; `was` is its state if nothing is written."""
        writer = self._writers.at(target)
        self._log.mark(part, "undoing" if undoing else "applying")
        try:
            writer.apply(change)
        except Incomplete:
            raise  # a request that timed out may still take effect, so the journal keeps its rows
        except TierscopeError as error:
            # A commit can succeed and still report an error, so ask the store unless it refused outright.
            if isinstance(error, Refused) or writer.status(change) == "before":
                self._log.mark(part, was or ("applied" if undoing else "waiting"))
                raise _NotWritten(error) from error
            raise
        verified = writer.status(change) == "after"
        if closes:
            self._log.mark(part, "undone" if undoing else "applied")
        if not verified:
            raise Incomplete(
                f"{self._writers.location(target)} was written, but does not read back as planned: the agent "
                "may have written the same rows just then. Look at them, and see `tierscope journal`."
            )

    def _require_fresh(self, changes: Sequence[tuple[Target, Change]]) -> None:
        for target, change in changes:
            if self._writers.at(target).status(change) != ("partly" if change.cut_short else "before"):
                raise Refused(f"{self._writers.location(target)} has changed since the plan was made.")

    def _reclaim(self, targets: Sequence[Target], operation: str | None, progress: Progress) -> int:
        reclaimed = 0
        for done, target in enumerate(targets):
            progress("Giving space back", done, len(targets))
            try:
                reclaimed += self._writers.at(target).reclaim()
            except TierscopeError as error:
                if operation is None:
                    raise
                raise Incomplete(
                    f"Operation {operation} is done, but no space was given back. {error}"
                ) from error
        return reclaimed


class _NotWritten(Exception):
    """A write failed, and the store is known to be unchanged."""

    def __init__(self, cause: TierscopeError) -> None:
        self.cause = cause
