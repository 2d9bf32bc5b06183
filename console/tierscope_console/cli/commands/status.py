"""`tierscope status`."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import tierscope
from tierscope import TierscopeError
from tierscope_console.cli.call import Call
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.tables import fields
from tierscope_console.views.memory import tool_phrases
from tierscope_console.views.text import value_text

if TYPE_CHECKING:
    from tierscope import MemoryTool, Workspace
    from tierscope.sources.status import Status

_TIERS = {1: "1 context", 2: "2 threads", 3: "3 facts"}
_MOST_SECONDS = 2


class _TooSlow(Exception):
    pass


def run(call: Call) -> None:
    """Show the attached stores, their tiers, the agent's memory tools and the settings in use."""
    status = call.workspace.status()
    tools, problem = _memory_tools(call.workspace)
    answer = {**tierscope.to_plain(status), "memory_tools": tools, "memory_tools_problem": problem}
    call.answer(answer, _lines(status, tools or [], problem))
    call.explain_nothing("", "threads")
    call.explain_nothing("", "facts")


def _memory_tools(workspace: "Workspace") -> tuple["list[MemoryTool] | None", str | None]:
    """The tools, or why they are not known. The indexing of a large store is cut short."""
    deadline = time.monotonic() + _MOST_SECONDS

    def progress(what: str, done: int, total: int | None) -> None:
        if time.monotonic() > deadline and done != total:
            raise _TooSlow

    try:
        return workspace.ledger.sampled_tools(progress) if workspace.threads.attached else [], None
    except _TooSlow:
        return None, "The stores are not indexed yet. `tierscope threads turns THREAD` does that."
    except (TierscopeError, OSError) as error:
        return None, str(error)


def _lines(status: "Status", tools: list["MemoryTool"], problem: str | None) -> Iterator[str]:
    for source in status.sources:
        yield f"{terminal.phrase(source.kind, 'bold $primary')}  {terminal.phrase(source.location)}"
        tiers = ("tiers", ", ".join(_TIERS[tier] for tier in source.tiers))
        details = [(key, value_text(value)) for key, value in source.details.items() if value is not None]
        yield from fields([tiers, *details], "  ")
        yield ""
    for unread in status.passed_over:
        yield f"{terminal.phrase('not read', 'bold $warning')}  {terminal.phrase(unread.location)}"
        yield from (f"  {terminal.phrase(unread.reason)}", "")
    for suggestion in status.suggestions if status.sources else ():  # With no source, a warning has said it.
        yield from (terminal.phrase("not attached", "bold"), f"  {terminal.phrase(suggestion)}", "")
    if tools or problem:
        yield terminal.paint("memory tools", "bold $primary")
        yield from fields([("unknown", problem), *((tool.name, tool_phrases(tool)) for tool in tools)], "  ")
        yield ""
    yield from fields(
        [
            ("settings", status.settings or "none"),
            ("home", f"{status.home}  (tierscope's own state; it holds copies of stored text)"),
        ]
    )
