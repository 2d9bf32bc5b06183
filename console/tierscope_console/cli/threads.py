"""`tierscope threads …`: tier 2."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from tierscope_console.cli import options, terminal
from tierscope_console.cli.common import Call, command
from tierscope_console.cli.parsing import QuickGroup
from tierscope_core.errors import Unreadable
from tierscope_core.safety.display import inert

app = typer.Typer(cls=QuickGroup, help="Conversations and their snapshots (tier 2).", no_args_is_help=True)


class ExportFormat(StrEnum):
    JSON = "json"
    MARKDOWN = "markdown"


@command(app, "list")
def list_threads(
    call: Call,
    owner: options.Owner = None,
    since: options.Since = None,
    until: options.Until = None,
    limit: options.Limit = None,
) -> None:
    """List the threads, newest first."""
    from tierscope_console.cli import thread_views

    threads = call.workspace.threads.list(owner=owner, since=since, until=until, limit=limit)
    call.answer(threads, thread_views.thread_table(threads, call.workspace.now()))
    if not threads:
        _explain_nothing(
            call, "No thread matches." if owner or since or until else "There are no threads yet."
        )


@command(app, "history")
def show_history(call: Call, thread: options.ThreadId) -> None:
    """List a thread's snapshots, oldest first, with its branches and subgraphs."""
    from tierscope_console.cli import thread_views

    history = call.workspace.threads.timeline(thread)
    call.answer(history.snapshots, thread_views.history_table(history))


@command(app, "show")
def show_thread(
    call: Call,
    thread: options.ThreadId,
    at: Annotated[
        str | None, typer.Option("--at", metavar="SNAPSHOT", help="Show this snapshot in place of the head.")
    ] = None,
) -> None:
    """Show the messages and the state that a snapshot holds."""
    from tierscope_console.cli import thread_views

    state = call.workspace.threads.show(thread, at)
    call.answer(state, thread_views.state_lines(state))
    if state.unreadable:
        raise Unreadable(
            f"Snapshot {state.id} cannot be read: {state.unreadable}\n"
            "`tierscope threads history` lists the others; choose one with --at."
        )


@command(app, "diff")
def show_diff(
    call: Call,
    thread: options.ThreadId,
    a: Annotated[
        str, typer.Argument(metavar="A", help="The earlier snapshot; alone, it is set against its parent.")
    ],
    b: Annotated[str | None, typer.Argument(metavar="[B]", help="The later snapshot, or `head`.")] = None,
) -> None:
    """Show what changed from one snapshot to another."""
    from tierscope_console.cli import thread_views

    threads = call.workspace.threads
    diff = threads.diff(thread, None, a) if b is None else threads.diff(thread, a, b)
    call.answer(diff, thread_views.diff_lines(diff))


@command(app, "search")
def search_threads(
    call: Call,
    text: options.SearchText,
    thread: Annotated[
        str | None, typer.Option("--thread", metavar="THREAD", help="Only in this thread.")
    ] = None,
    owner: options.Owner = None,
    since: options.Since = None,
    until: options.Until = None,
    limit: options.Limit = None,
) -> None:
    """Find the messages that hold some text, even those that compaction removed."""
    from tierscope_console.cli import thread_views

    with terminal.progress() as progress:
        hits = call.workspace.threads.search(
            text, thread=thread, owner=owner, since=since, until=until, limit=limit, progress=progress
        )
    call.answer(hits, thread_views.hit_table(hits, text))
    if not hits:
        _explain_nothing(call, f'No message holds "{text}".')


@command(app, "export")
def export_thread(
    call: Call,
    thread: options.ThreadId,
    format: Annotated[
        ExportFormat | None,
        typer.Option("--format", case_sensitive=False, help="By default json, or markdown for a .md file."),
    ] = None,
    output: options.Output = None,
) -> None:
    """Write out a whole conversation, removed messages too."""
    from tierscope_console.cli.files import STANDARD_OUTPUT, format_for, output_file

    to_file = output not in (None, *STANDARD_OUTPUT)
    markdown = (format or format_for(output, ["json", "markdown"])) == "markdown"
    if markdown and call.json and not to_file:
        raise typer.BadParameter(
            "Markdown is not JSON. Leave out --json, or add -o FILE.", param_hint="--format"
        )
    document = call.workspace.threads.export(thread, "markdown" if markdown else "json").removesuffix("\n")
    if output and to_file:
        with output_file(output, call.workspace) as stream:
            stream.write(document + "\n")
        call.answer({"file": output}, [terminal.phrase(f"Wrote {output}")])
    else:
        terminal.write([inert(document) if markdown and sys.stdout.isatty() else document])


def _explain_nothing(call: Call, reason: str) -> None:
    from tierscope.threads.threads import NO_THREAD_STORE

    if not call.workspace.threads.attached:
        terminal.tell(NO_THREAD_STORE)
    elif not call.json:
        terminal.tell(reason)
