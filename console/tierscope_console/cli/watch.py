"""`tierscope rules watch`: its signals and its log."""

import signal
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import tierscope
from tierscope_console.cli.call import end_start_up
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.tables import time_cell
from tierscope_console.cli.write_call import WriteCall
from tierscope_core.errors import SourceError

if TYPE_CHECKING:
    from tierscope import WatchRun, Workspace

_LOCKED = "locked by another process"
_RETRY_SECONDS = 1


def watch(call: WriteCall, every: str | None, idle: str | None) -> None:
    signals: list[int] = []
    # The handler only takes note, so that a write in progress runs to its end.
    earlier = {
        number: signal.signal(number, lambda number, _: signals.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        workspace = None
        while not (signals or (workspace := _opened(call))):
            time.sleep(_RETRY_SECONDS)
        if workspace:
            with workspace:
                end_start_up()
                for run in workspace.rules.watch(
                    every=every,
                    idle=idle,
                    dry_run=call.dry_run,
                    reason=call.reason,
                    stop=lambda: bool(signals),
                ):
                    _log(call, run)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _opened(call: WriteCall) -> "Workspace | None":
    """Return None while a store is locked. Opened now, the workspace would lack that store for good."""
    locks: list[str] = []
    workspace = None
    try:
        workspace = call.open(lambda text: locks.append(text) if _LOCKED in text else terminal.warn(text))
    except SourceError as error:
        if not (locks or _LOCKED in str(error)):
            raise
        locks.append(str(error))
    if not locks:
        return workspace
    if workspace:
        workspace.close()
    _log(call, tierscope.WatchRun(at=datetime.now(UTC), dry_run=call.dry_run, error=locks[0]))
    return None


def _log(call: WriteCall, run: "WatchRun") -> None:
    """Log counts and causes only. Stored text in a log would be out of the reach of `forget`."""
    plan = None if run.error else run.plan
    notes = [*plan.notes, *dict.fromkeys(each.reason for each in plan.deferred)] if plan else []
    if call.json:
        line = {"at": run.at, "dry_run": run.dry_run, "operation": run.operation, "error": run.error}
        terminal.write(
            [tierscope.to_json({**line, **(plan.counts if plan else {}), "notes": notes}, indent=None)]
        )
        return
    what = plan.summary if plan else f"failed: {run.error}"
    done = "dry run" if run.dry_run else run.operation and f"operation {run.operation}"
    terminal.write([terminal.phrase(f"{time_cell(run.at)}  {terminal.details(what, done, *notes)}")])
