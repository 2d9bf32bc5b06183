"""The writes of the Context and Timeline tabs."""

from tierscope import Thread, Workspace
from tierscope_console.tui.widgets.entries import Entry
from tierscope_console.tui.writes.request import Form, FormField, Submission, WriteRequest, fixed_form
from tierscope_core.errors import InvalidInput, NotFound
from tierscope_core.messages import Message
from tierscope_core.plans import Plan
from tierscope_core.util.ids import short_snapshot


def edit(workspace: Workspace, thread: Thread, entry: Entry) -> WriteRequest:
    def form() -> Form:
        # Read the message afresh: the row may show an older version, or include the tool calls.
        _, message = _at_head(workspace, thread, entry)
        field = FormField("text", "Text", message.text, kind="text")
        return Form(f"Edit the {message.role} message in {thread.id}", [field])

    def plan(submission: Submission) -> Plan:
        if not submission.changed:
            return Plan(summary="Edit the message")
        name, _ = _at_head(workspace, thread, entry)
        return workspace.plan.threads.edit(thread, name, submission.typed["text"], force=submission.force)

    return WriteRequest(plan, form)


def remove(workspace: Workspace, thread: Thread, entry: Entry) -> WriteRequest:
    def plan(submission: Submission) -> Plan:
        name, _ = _at_head(workspace, thread, entry)
        return workspace.plan.threads.remove(thread, name, force=submission.force)

    return WriteRequest(plan)


def rollback(workspace: Workspace, thread: Thread, snapshot: str) -> WriteRequest:
    return WriteRequest(
        lambda submission: workspace.plan.threads.rollback(thread, snapshot, force=submission.force)
    )


def fork(workspace: Workspace, thread: Thread, snapshot: str) -> WriteRequest:
    def plan(submission: Submission) -> Plan:
        return workspace.plan.threads.fork(
            thread, snapshot, submission.typed["id"].strip(), force=submission.force
        )

    title = f"Fork {thread.id} at snapshot {short_snapshot(snapshot)}"
    return WriteRequest(plan, fixed_form(title, FormField("id", "New thread", f"{thread.id}-fork")))


def repair(workspace: Workspace, thread: Thread) -> WriteRequest:
    return WriteRequest(lambda submission: workspace.plan.threads.repair(thread, force=submission.force))


def compact(workspace: Workspace, thread: Thread) -> WriteRequest:
    def plan(submission: Submission) -> Plan:
        typed = submission.typed
        return workspace.plan.threads.compact(
            thread,
            keep=_count(typed["keep"]),
            summary=typed["summary"].strip() or None,
            pin=typed["pin"].replace(",", " ").split(),
            force=submission.force,
        )

    form = fixed_form(
        f"Compact {thread.id}",
        FormField("keep", "Keep turns", "4"),
        FormField("pin", "Also keep", hint="optional: ids of messages"),
        FormField("summary", "Summary", hint="optional: without one, sentences are quoted", kind="text"),
        about="A summary replaces all but the last turns and the pinned messages.",
    )
    return WriteRequest(plan, form)


def prune(workspace: Workspace, thread: Thread) -> WriteRequest:
    def plan(submission: Submission) -> Plan:
        return workspace.plan.threads.prune(
            None if submission.typed["all"] else thread,
            keep=_count(submission.typed["keep"]),
            vacuum=bool(submission.typed["vacuum"]),
            force=submission.force,
            progress=submission.progress,
        )

    form = fixed_form(
        f"Prune {thread.id}",
        FormField("keep", "Keep", "20"),
        FormField("all", "All threads", hint="not just this one", kind="switch"),
        FormField("vacuum", "Vacuum", hint="give the freed space back to the disk", kind="switch"),
        about="Keeps this many snapshots, the newest. The conversation stays.",
    )
    return WriteRequest(plan, form)


def delete(workspace: Workspace, thread: Thread) -> WriteRequest:
    return WriteRequest(lambda submission: workspace.plan.threads.delete(thread, force=submission.force))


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
