"""The writes of the Context and Timeline tabs."""

from tierscope import Thread, Workspace
from tierscope_console.tui.widgets.entries import Entry
from tierscope_console.tui.writing.request import Attempt, Field, Form, Write, asking
from tierscope_core.errors import InvalidInput, NotFound
from tierscope_core.messages import Message
from tierscope_core.plans import Plan
from tierscope_core.util.ids import short_snapshot


def edit(workspace: Workspace, thread: Thread, entry: Entry) -> Write:
    def form() -> Form:
        # The row may show an older version, or add the tool calls.
        _, message = _at_head(workspace, thread, entry)
        field = Field("text", "Text", message.text, kind="text")
        return Form(f"Edit the {message.role} message in {thread.id}", [field])

    def plan(attempt: Attempt) -> Plan:
        if not attempt.changed:
            return Plan(summary="Edit the message")
        name, _ = _at_head(workspace, thread, entry)
        return workspace.plan.threads.edit(thread, name, attempt.typed["text"], force=attempt.force)

    return Write(plan, form)


def remove(workspace: Workspace, thread: Thread, entry: Entry) -> Write:
    def plan(attempt: Attempt) -> Plan:
        name, _ = _at_head(workspace, thread, entry)
        return workspace.plan.threads.remove(thread, name, force=attempt.force)

    return Write(plan)


def rollback(workspace: Workspace, thread: Thread, snapshot: str) -> Write:
    return Write(lambda attempt: workspace.plan.threads.rollback(thread, snapshot, force=attempt.force))


def fork(workspace: Workspace, thread: Thread, snapshot: str) -> Write:
    def plan(attempt: Attempt) -> Plan:
        return workspace.plan.threads.fork(thread, snapshot, attempt.typed["id"].strip(), force=attempt.force)

    title = f"Fork {thread.id} at snapshot {short_snapshot(snapshot)}"
    return Write(plan, asking(title, Field("id", "New thread", f"{thread.id}-fork")))


def repair(workspace: Workspace, thread: Thread) -> Write:
    return Write(lambda attempt: workspace.plan.threads.repair(thread, force=attempt.force))


def compact(workspace: Workspace, thread: Thread) -> Write:
    def plan(attempt: Attempt) -> Plan:
        typed = attempt.typed
        return workspace.plan.threads.compact(
            thread,
            keep=_count(typed["keep"]),
            summary=typed["summary"].strip() or None,
            pin=typed["pin"].replace(",", " ").split(),
            force=attempt.force,
        )

    form = asking(
        f"Compact {thread.id}",
        Field("keep", "Keep turns", "4"),
        Field("pin", "Also keep", hint="optional: ids of messages"),
        Field("summary", "Summary", hint="optional: without one, sentences are quoted", kind="text"),
        about="A summary replaces all but the last turns and the pinned messages.",
    )
    return Write(plan, form)


def prune(workspace: Workspace, thread: Thread) -> Write:
    def plan(attempt: Attempt) -> Plan:
        return workspace.plan.threads.prune(
            None if attempt.typed["all"] else thread,
            keep=_count(attempt.typed["keep"]),
            vacuum=bool(attempt.typed["vacuum"]),
            force=attempt.force,
            progress=attempt.progress,
        )

    form = asking(
        f"Prune {thread.id}",
        Field("keep", "Keep", "20"),
        Field("all", "All threads", hint="not just this one", kind="switch"),
        Field("vacuum", "Vacuum", hint="give the freed space back to the disk", kind="switch"),
        about="Keeps this many snapshots, the newest. The conversation stays.",
    )
    return Write(plan, form)


def delete(workspace: Workspace, thread: Thread) -> Write:
    return Write(lambda attempt: workspace.plan.threads.delete(thread, force=attempt.force))


def _at_head(workspace: Workspace, thread: Thread, entry: Entry) -> tuple[str, Message]:
    """The head's message that a row shows, and the name by which a plan finds it."""
    found = [
        (message.id or f"#{number}", message)
        for number, message in enumerate(workspace.threads.show(thread).messages, 1)
        if (message.id == entry.message if entry.message else entry.text in (message.text, message.full_text))
    ]
    if not found:
        raise NotFound(
            f"This row is not a message that the head of {thread.id} holds, so it cannot be changed."
        )
    if len(found) > 1:
        names = ", ".join(name for name, _ in found[:5])
        raise NotFound(f"Several messages fit this row ({names}). Name one to `tierscope threads edit`.")
    return found[0]


def _count(typed: str) -> int:
    if not (typed.strip().isdecimal() and len(typed) < 10):
        raise InvalidInput(f'"{typed}" is not a number to keep. Give a whole number, such as 4.')
    return int(typed)
