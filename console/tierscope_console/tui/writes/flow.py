"""The one way from a key press to a write."""

import asyncio
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import TypeVar

from textual.app import App
from textual.screen import Screen

from tierscope import Incomplete, InvalidInput, NotFound, Outcome, Plan, TierscopeError, Workspace
from tierscope_console.tui.loader import Cancelled, in_thread
from tierscope_console.tui.text import toast
from tierscope_console.tui.writes.dialogs import ConfirmDialog, PlanDialog, ProgressDialog, refusal
from tierscope_console.tui.writes.form import FormDialog
from tierscope_console.tui.writes.request import Form, Submission, WriteRequest
from tierscope_console.views.plans import outcome_notes
from tierscope_core.progress import Progress
from tierscope_core.safety.secrets import mask

T = TypeVar("T")

EDITOR_LIMIT = 100_000


class WriteFlow:
    """One write, from its form to its toast. Whatever goes wrong leads back to the form, as it was typed."""

    def __init__(
        self,
        app: App[None],
        workspace: Workspace,
        write: WriteRequest,
        lock: Lock,
        on_written: Callable[[], None],
    ) -> None:
        """`lock` is held while the plan is applied."""
        self._lock, self._on_written = lock, on_written
        self._app, self._workspace, self._write = app, workspace, write
        self._form: Form | None = None
        self._typed: dict[str, str] = {}
        self._problem = self._reason = ""
        self.asking = False
        """Whether it waits for the user."""
        self.applying = False
        self.quit_afterwards = False

    async def run(self) -> None:
        if read_form := self._write.form:
            try:
                self._form = await self._wait("Reading", lambda _: _check_length(read_form()))
            except Cancelled:
                return
            except TierscopeError as error:
                toast(self._app, str(error))
                return
            secret = any(field.secret or mask(field.value) != field.value for field in self._form.fields)
            warning = "The editor shows what is stored, with nothing masked."
            if secret and not await self._ask(
                ConfirmDialog("This holds a secret", warning, (), ("y", "Show it"))
            ):
                return
            self._typed = {field.name: field.value for field in self._form.fields}
        while await self._filled():
            if await self._attempt(force=False) or not self._form:
                return

    async def _filled(self) -> bool:
        if self._form:
            typed = await self._ask(FormDialog(self._form, self._typed, self._problem))
            if typed is None:
                return False
            self._typed, self._problem = typed, ""
        return True

    async def _attempt(self, *, force: bool) -> bool:
        """Plan, confirm and apply. Returns False if the user should go back to the form."""
        fields = self._form.fields if self._form else ()
        changed = frozenset(field.name for field in fields if self._typed[field.name] != field.value)
        try:
            plan = await self._wait(
                "Planning",
                lambda progress: self._write.plan(Submission(self._typed, changed, force, progress)),
            )
            if plan.empty:
                toast(self._app, " ".join([f"{plan.summary}: there is nothing to change.", *plan.warnings]))
                return True
            dialog = PlanDialog(plan, self._reason, forced=force)
            confirmed = await self._ask(dialog)
            self._reason = dialog.reason.value
            if confirmed:
                await self._apply(plan)
            return bool(confirmed)
        except Cancelled:
            return False
        except TierscopeError as error:
            return await self._failed(error)

    async def _failed(self, error: TierscopeError) -> bool:
        if isinstance(error, InvalidInput | NotFound) and self._form:
            self._problem = str(error)
        elif isinstance(error, NotFound):
            toast(self._app, str(error))
        elif await self._ask(refusal(error, keeps_typing=self._form is not None)):
            return await self._attempt(force=True)
        return False

    async def _apply(self, plan: Plan) -> None:
        reason = self._reason.strip() or None

        def apply(progress: Progress) -> Outcome:
            with self._lock:
                return self._workspace.apply(plan, reason=reason, progress=progress)

        self.applying = True
        try:
            outcome = await self._wait("Writing", apply, stoppable=False)
        except TierscopeError as error:
            # Leaving now would hide that the write failed.
            self.quit_afterwards = False
            if isinstance(error, Incomplete):
                self._on_written()
            raise
        finally:
            self.applying = False
        self._on_written()
        undoable = outcome.operation is not None and plan.undo != "never"
        lines = [outcome.summary, *outcome_notes(outcome), *["z undoes it."] * undoable]
        toast(self._app, "\n".join(lines), title="Done")

    async def _wait(self, what: str, work: Callable[[Progress], T], *, stoppable: bool = True) -> T:
        waiting = ProgressDialog(what, stoppable=stoppable)
        await self._app.push_screen(waiting)
        working = asyncio.ensure_future(in_thread(partial(work, waiting.progress)))
        stopping = asyncio.ensure_future(waiting.stopped.wait())
        try:
            # The thread may be waiting for a hung server, and is left to end by itself.
            await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
        finally:
            working.cancel()
            stopping.cancel()
            # A key typed ahead may have opened another dialog over it.
            while self._app.is_running and waiting in self._app.screen_stack:
                self._app.pop_screen()
        if waiting.stopped.is_set():
            raise Cancelled
        return working.result()

    async def _ask(self, dialog: Screen[T]) -> T | None:
        answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

        def answered(result: T | None) -> None:
            self.asking = False
            if not answer.done():
                answer.set_result(result)

        # Toasts lie over the buttons of a small screen.
        self._app.clear_notifications()
        await self._app.push_screen(dialog, answered)
        self.asking = not answer.done()
        return await answer


def _check_length(form: Form) -> Form:
    if any(len(field.value) > EDITOR_LIMIT for field in form.fields):
        raise InvalidInput(
            f"The editor takes up to {EDITOR_LIMIT:,} characters. Edit this one from the command line."
        )
    return form
