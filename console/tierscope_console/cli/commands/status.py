"""`tierscope status`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tierscope_console.cli.call import Call
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.tables import fields
from tierscope_console.views.text import value_text

if TYPE_CHECKING:
    from tierscope.sources.status import Status

_TIERS = {1: "1 context", 2: "2 threads", 3: "3 facts"}


def run(call: Call) -> None:
    """Show the attached stores, the tiers that they hold, and the settings in use."""
    status = call.workspace.status()
    call.answer(status, _lines(status))
    call.explain_nothing("", "threads")
    call.explain_nothing("", "facts")


def _lines(status: "Status") -> Iterator[str]:
    for source in status.sources:
        yield f"{terminal.phrase(source.kind, 'bold $primary')}  {terminal.phrase(source.location)}"
        tiers = ("tiers", ", ".join(_TIERS[tier] for tier in source.tiers))
        details = [(key, value_text(value)) for key, value in source.details.items() if value is not None]
        yield from fields([tiers, *details], "  ")
        yield ""
    for unread in status.passed_over:
        yield f"{terminal.phrase('not read', 'bold $warning')}  {terminal.phrase(unread.location)}"
        yield from (f"  {terminal.phrase(unread.reason)}", "")
    yield from fields(
        [
            ("settings", status.settings or "none"),
            ("home", f"{status.home}  (tierscope's own state; it holds copies of stored text)"),
        ]
    )
