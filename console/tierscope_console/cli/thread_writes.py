"""The `tierscope threads …` commands that write."""

from typing import Annotated

import typer

from tierscope_console.cli import options, terminal
from tierscope_console.cli.common import command
from tierscope_console.cli.writing import Force, WritingCall

_MOST_KEPT = 10**9


def register(group: typer.Typer) -> None:
    command(group, "rollback")(roll_back)
    command(group, "fork")(fork_thread)
    command(group, "edit")(edit_message)
    command(group, "repair")(repair_thread)
    command(group, "compact")(compact_thread)
    command(group, "prune")(prune_threads)
    command(group, "delete")(delete_thread)


def roll_back(
    call: WritingCall,
    thread: options.ThreadId,
    to: Annotated[str, typer.Option("--to", metavar="SNAPSHOT", help="The agent resumes from here.")],
    force: Force = False,
) -> None:
    """Take a thread back to an earlier snapshot."""
    call.carry_out(call.workspace.plan.threads.rollback(call.thread(thread), to, force=force))


def fork_thread(
    call: WritingCall,
    thread: options.ThreadId,
    at: Annotated[str, typer.Option("--at", metavar="SNAPSHOT", help="The new thread resumes from here.")],
    new: Annotated[str, typer.Option("--as", metavar="NEW", help="The new thread's id.")],
    force: Force = False,
) -> None:
    """Copy a thread, up to a snapshot, into a new one."""
    call.carry_out(call.workspace.plan.threads.fork(call.thread(thread), at, new, force=force), {"id": new})


def edit_message(
    call: WritingCall,
    thread: options.ThreadId,
    message: Annotated[
        str, typer.Option("--message", metavar="ID", help="A message of the head: its id, or #N for the Nth.")
    ],
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Its new text.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove it.")] = False,
    force: Force = False,
) -> None:
    """Change or remove one message."""
    if (text is not None) == remove:
        raise typer.BadParameter("Give either --text or --remove.")
    plans, found = call.workspace.plan.threads, call.thread(thread)
    if text is None:
        call.carry_out(plans.remove(found, message, force=force))
    else:
        call.carry_out(plans.edit(found, message, text, force=force))


def repair_thread(call: WritingCall, thread: options.ThreadId, force: Force = False) -> None:
    """Mend unpaired tool calls, empty replies, repeated history and failed summaries."""
    call.carry_out(call.workspace.plan.threads.repair(call.thread(thread), force=force))


def compact_thread(
    call: WritingCall,
    thread: options.ThreadId,
    keep: Annotated[
        int, typer.Option("--keep", metavar="N", min=1, max=_MOST_KEPT, help="Keep the last N turns.")
    ] = 4,
    summary: Annotated[
        str | None, typer.Option("--summary", metavar="TEXT", help="By default, sentences are quoted.")
    ] = None,
    pin: Annotated[
        list[str] | None, typer.Option("--pin", metavar="ID", help="Keep this message too. Repeatable.")
    ] = None,
    force: Force = False,
) -> None:
    """Replace a thread's older turns with a summary."""
    plans, found = call.workspace.plan.threads, call.thread(thread)
    call.carry_out(plans.compact(found, keep=keep, summary=summary, pin=pin or (), force=force))


def prune_threads(
    call: WritingCall,
    keep: Annotated[
        int, typer.Option("--keep", metavar="N", min=1, max=_MOST_KEPT, help="Keep the newest N snapshots.")
    ],
    thread: Annotated[str | None, typer.Argument(metavar="[THREAD]", help="By default every thread.")] = None,
    vacuum: Annotated[bool, typer.Option("--vacuum", help="Give the freed space back to the disk.")] = False,
    force: Force = False,
) -> None:
    """Remove old snapshots. The conversation stays as it is."""
    found = None if thread is None else call.thread(thread)
    with terminal.progress() as progress:
        plan = call.workspace.plan.threads.prune(
            found, keep=keep, vacuum=vacuum, force=force, progress=progress
        )
    call.carry_out(plan)


def delete_thread(call: WritingCall, thread: options.ThreadId, force: Force = False) -> None:
    """Delete a thread with all its snapshots."""
    call.carry_out(call.workspace.plan.threads.delete(call.thread(thread), force=force))
