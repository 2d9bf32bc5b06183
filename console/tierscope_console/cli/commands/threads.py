"""`tierscope threads …`: tier 2."""

from contextlib import closing
from typing import Annotated

import typer

import tierscope
from tierscope import Unreadable
from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.documents import FormatOption, export_document
from tierscope_console.cli.options import argument, flag, option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.memory import turn_lines
from tierscope_console.cli.output.tables import GrowingTable, table
from tierscope_console.cli.output.threads import diff_lines, history_rows, hit_rows, state_lines, thread_rows
from tierscope_console.cli.parsing import CommandGroup
from tierscope_console.cli.write_call import Force, WriteCall
from tierscope_console.views.threads import idle_steps
from tierscope_core.util.plurals import counted

group = CommandGroup("Conversations and their snapshots (tier 2).")

_MOST_KEPT = 10**9


@group.command("list")
def list_threads(
    call: Call,
    owner: options.Owner = None,
    since: options.Since = None,
    until: options.Until = None,
    limit: options.Limit = None,
) -> None:
    """List the threads, newest first."""
    threads = call.workspace.threads.list(owner=owner, since=since, until=until, limit=limit)
    nothing = "No thread matches." if owner or since or until else "There are no threads yet."
    call.answer(threads, table(thread_rows(threads, call.workspace.now())), if_empty=nothing, tier="threads")


@group.command("turns")
def list_turns(call: Call, thread: options.ThreadId) -> None:
    """Show what was said in each turn, and what it read from and wrote to long-term memory."""
    turns = call.workspace.threads.turns(thread, progress=terminal.progress)
    call.answer(turns, turn_lines(turns), if_empty="The thread has no user message.")


@group.command("history")
def show_history(
    call: Call,
    thread: options.ThreadId,
    every: Annotated[bool, flag("--all", "Also list the steps that changed nothing.")] = False,
) -> None:
    """List a thread's snapshots, oldest first, with its branches and subgraphs."""
    history = call.workspace.threads.timeline(thread)
    folded = set() if every or call.json else idle_steps(history)
    call.answer(history.snapshots, table(history_rows(history, folded)))
    if folded:
        terminal.tell(f"Folded: {counted(len(folded), 'step')} that changed nothing. --all lists every one.")


@group.command("show")
def show_thread(
    call: Call,
    thread: options.ThreadId,
    at: Annotated[str | None, option("--at", "SNAPSHOT", "Show this snapshot in place of the head.")] = None,
) -> None:
    """Show the messages and the state that a snapshot holds."""
    found = call.workspace.threads.get(thread)
    state = call.workspace.threads.show(found, at)
    owner = {"owner": found.owner, "owner_origin": found.owner_origin, "owner_reason": found.owner_reason}
    call.answer(tierscope.to_plain(state) | owner if call.json else state, state_lines(state, found))
    if state.unreadable:
        raise Unreadable(
            f"Snapshot {state.id} cannot be read: {state.unreadable}\n"
            "`tierscope threads history` lists the others; choose one with --at."
        )


@group.command("diff")
def show_diff(
    call: Call,
    thread: options.ThreadId,
    a: Annotated[str, argument("A", "The earlier snapshot; alone, it is set against its parent.")],
    b: Annotated[str | None, argument("[B]", "The later snapshot, or `head`.")] = None,
) -> None:
    """Show what changed from one snapshot to another."""
    threads = call.workspace.threads
    diff = threads.diff(thread, None, a) if b is None else threads.diff(thread, a, b)
    call.answer(diff, diff_lines(diff))


@group.command("search")
def search_threads(
    call: Call,
    text: options.SearchText,
    thread: Annotated[str | None, option("--thread", "THREAD", "Only in this thread.")] = None,
    owner: options.Owner = None,
    since: options.Since = None,
    until: options.Until = None,
    limit: options.Limit = None,
) -> None:
    """Find the messages that hold some text, even those that compaction removed."""
    found = call.workspace.threads.search_each(
        text, thread=thread, owner=owner, since=since, until=until, limit=limit, progress=terminal.progress
    )
    with closing(found):
        if call.json:
            call.answer([hit for hits in found for hit in hits], (), tier="threads")
            return
        printed, hits = GrowingTable(), None
        for hits in terminal.gathered(found):
            terminal.write(printed.lines(hit_rows(hits, text)))
    if hits is None:
        call.explain_nothing(f'No message holds "{text}".', "threads")


@group.command("export")
def export_thread(
    call: Call, thread: options.ThreadId, format: FormatOption = None, output: options.Output = None
) -> None:
    """Write out a whole conversation, removed messages too."""
    export_document(call, lambda chosen: call.workspace.threads.export(thread, chosen), format, output)


@group.command("rollback")
def roll_back(
    call: WriteCall,
    thread: options.ThreadId,
    to: Annotated[str, option("--to", "SNAPSHOT", "The agent resumes from here.")],
    force: Force = False,
) -> None:
    """Take a thread back to an earlier snapshot."""
    call.apply(call.workspace.plan.threads.rollback(call.thread(thread), to, force=force))


@group.command("fork")
def fork_thread(
    call: WriteCall,
    thread: options.ThreadId,
    at: Annotated[str, option("--at", "SNAPSHOT", "The new thread resumes from here.")],
    new: Annotated[str, option("--as", "NEW", "The new thread's id.")],
    force: Force = False,
) -> None:
    """Copy a thread, up to a snapshot, into a new one."""
    call.apply(call.workspace.plan.threads.fork(call.thread(thread), at, new, force=force), {"id": new})


@group.command("edit")
def edit_thread(
    call: WriteCall,
    thread: options.ThreadId,
    message: Annotated[
        str | None, option("--message", "ID", "A message of the head: its id, or #N for the Nth.")
    ] = None,
    key: Annotated[
        list[str] | None, option("--key", "KEY", "A key of the head's state. Repeat it to go into the value.")
    ] = None,
    text: Annotated[str | None, option("--text", "TEXT", "Its new text.")] = None,
    remove: Annotated[bool, flag("--remove", "Remove the message.")] = False,
    force: Force = False,
) -> None:
    """Change or remove one message, or change a text in the state."""
    if (message is not None) == bool(key):
        raise typer.BadParameter("Give either --message or --key.")
    if key and (remove or text is None):
        raise typer.BadParameter("--key needs --text, and does not go with --remove.")
    if (text is not None) == remove:
        raise typer.BadParameter("Give either --text or --remove.")
    plans, found = call.workspace.plan.threads, call.thread(thread)
    if message is None:
        call.apply(plans.edit_state(found, key or (), text or "", force=force))
    elif text is None:
        call.apply(plans.remove(found, message, force=force))
    else:
        call.apply(plans.edit(found, message, text, force=force))


@group.command("repair")
def repair_thread(call: WriteCall, thread: options.ThreadId, force: Force = False) -> None:
    """Mend unpaired tool calls, empty replies, repeated history and failed summaries."""
    call.apply(call.workspace.plan.threads.repair(call.thread(thread), force=force))


@group.command("compact")
def compact_thread(
    call: WriteCall,
    thread: options.ThreadId,
    keep: Annotated[int, option("--keep", "N", "Keep the last N turns.", min=1, max=_MOST_KEPT)] = 4,
    summary: Annotated[str | None, option("--summary", "TEXT", "By default, sentences are quoted.")] = None,
    pin: Annotated[list[str] | None, option("--pin", "ID", "Keep this message too. Repeatable.")] = None,
    force: Force = False,
) -> None:
    """Replace a thread's older turns with a summary."""
    plans, found = call.workspace.plan.threads, call.thread(thread)
    call.apply(plans.compact(found, keep=keep, summary=summary, pin=pin or (), force=force))


@group.command("prune")
def prune_threads(
    call: WriteCall,
    keep: Annotated[int, option("--keep", "N", "Keep the newest N snapshots.", min=1, max=_MOST_KEPT)],
    thread: Annotated[str | None, argument("[THREAD]", "By default every thread.")] = None,
    vacuum: Annotated[bool, flag("--vacuum", "Give the freed space back to the disk.")] = False,
    force: Force = False,
) -> None:
    """Remove old snapshots. The conversation stays as it is."""
    found = None if thread is None else call.thread(thread)
    plan = call.workspace.plan.threads.prune(
        found, keep=keep, vacuum=vacuum, force=force, progress=terminal.progress
    )
    call.apply(plan)


@group.command("delete")
def delete_thread(call: WriteCall, thread: options.ThreadId, force: Force = False) -> None:
    """Delete a thread with all its snapshots."""
    call.apply(call.workspace.plan.threads.delete(call.thread(thread), force=force))
