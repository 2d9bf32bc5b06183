"""The writes of the Context and Timeline tabs."""

from collections.abc import Callable
from functools import partial

from msgspec import structs
from textual.binding import Binding

from tierscope import InvalidInput, Message, NotFound, Plan, Thread, Workspace
from tierscope_console.tui.tabs.base import ThreadTab
from tierscope_console.tui.thread_list import ThreadList
from tierscope_console.tui.widgets.entries import Entry, EntryList
from tierscope_console.tui.writes.request import Form, FormField, Submission, fixed_form
from tierscope_core.util.ids import short_snapshot

EDIT_MESSAGE = Binding("e", "edit", "Edit", tooltip="Edit the message")
THREAD_WRITES = [
    Binding("d", "remove", "Remove", tooltip="Remove the message; in the list of threads, the thread"),
    Binding("R", "rollback", "Rollback", tooltip="Roll the thread back to here"),
    Binding("B", "fork", "Fork", tooltip="Fork a new thread from here"),
    Binding("M", "repair", "Repair", show=False, tooltip="Repair the thread's dangling tool calls"),
    Binding("C", "compact", "Compact", show=False, tooltip="Compact the thread to its last turns"),
    Binding("P", "prune", "Prune", show=False, tooltip="Prune old snapshots, of this thread or of all"),
    Binding("D", "delete", "Delete", show=False, tooltip="Delete the thread"),
]


class WritingThreadTab(ThreadTab):
    """Each action takes its thread when the key is pressed, as the selection may move before the plan."""

    WRITES = frozenset(key.action for key in (EDIT_MESSAGE, *THREAD_WRITES))

    def snapshot_at_cursor(self) -> str | None:
        raise NotImplementedError

    def name_of(self, snapshot: str) -> str:
        """What a form or a plan calls the snapshot at the cursor."""
        return f"snapshot {short_snapshot(snapshot)}"

    def with_message(self, verb: str, then: Callable[[Entry], None]) -> None:
        """Find the row that an edit or a removal is meant for."""
        if entry := self.query_one(EntryList).current:
            then(entry)

    def missing_writer(self, action: str) -> str | None:
        if self.thread and self.writable is not None and (self.thread.source, 2) not in self.writable:
            return "tierscope only reads the threads of this store."
        return None

    def action_edit(self) -> None:
        if self.thread:
            self.with_message("Edit", partial(self._edit, self.thread))

    def _edit(self, thread: Thread, entry: Entry) -> None:
        def form() -> Form:
            # Read the message afresh: the row may show an older version, or include the tool calls.
            _, message = _at_head(self.workspace, thread, entry)
            field = FormField("text", "Text", message.text, kind="text")
            return Form(f"Edit the {message.role} message in {thread.id}", [field])

        def plan(asked: Submission) -> Plan:
            if not asked.changed:
                return Plan(summary="Edit the message")
            name, _ = _at_head(self.workspace, thread, entry)
            return self.workspace.plan.threads.edit(thread, name, asked.typed["text"], force=asked.force)

        self.write(plan, form)

    def action_remove(self) -> None:
        if isinstance(self.screen.focused, ThreadList):
            self.action_delete()
        elif self.thread:
            self.with_message("Remove", partial(self._remove, self.thread))

    def _remove(self, thread: Thread, entry: Entry) -> None:
        def plan(asked: Submission) -> Plan:
            name, _ = _at_head(self.workspace, thread, entry)
            return self.workspace.plan.threads.remove(thread, name, force=asked.force)

        self.write(plan)

    def action_rollback(self) -> None:
        if (thread := self.thread) and (at := self.snapshot_at_cursor()):
            summary, plans = f"Roll {thread.id} back to {self.name_of(at)}", self.workspace.plan.threads
            self.write(
                lambda asked: structs.replace(plans.rollback(thread, at, force=asked.force), summary=summary)
            )

    def action_fork(self) -> None:
        if not ((thread := self.thread) and (at := self.snapshot_at_cursor())):
            return

        def plan(asked: Submission) -> Plan:
            return self.workspace.plan.threads.fork(thread, at, asked.typed["id"].strip(), force=asked.force)

        title = f"Fork {thread.id} at {self.name_of(at)}"
        self.write(plan, fixed_form(title, FormField("id", "New thread", f"{thread.id}-fork")))

    def action_repair(self) -> None:
        if thread := self.thread:
            self.write(lambda asked: self.workspace.plan.threads.repair(thread, force=asked.force))

    def action_compact(self) -> None:
        if (thread := self.thread) is None:
            return

        def plan(asked: Submission) -> Plan:
            return self.workspace.plan.threads.compact(
                thread,
                keep=_count(asked.typed["keep"]),
                summary=asked.typed["summary"].strip() or None,
                pin=asked.typed["pin"].replace(",", " ").split(),
                force=asked.force,
            )

        form = fixed_form(
            f"Compact {thread.id}",
            FormField("keep", "Keep turns", "4"),
            FormField("pin", "Also keep", hint="optional: ids of messages"),
            FormField("summary", "Summary", hint="optional: without one, sentences are quoted", kind="text"),
            about="A summary replaces all but the last turns and the pinned messages.",
        )
        self.write(plan, form)

    def action_prune(self) -> None:
        if (thread := self.thread) is None:
            return

        def plan(asked: Submission) -> Plan:
            return self.workspace.plan.threads.prune(
                None if asked.typed["all"] else thread,
                keep=_count(asked.typed["keep"]),
                vacuum=bool(asked.typed["vacuum"]),
                force=asked.force,
                progress=asked.progress,
            )

        form = fixed_form(
            f"Prune {thread.id}",
            FormField("keep", "Keep", "20"),
            FormField("all", "All threads", hint="not just this one", kind="switch"),
            FormField("vacuum", "Vacuum", hint="give the freed space back to the disk", kind="switch"),
            about="Keeps this many snapshots, the newest. The conversation stays.",
        )
        self.write(plan, form)

    def action_delete(self) -> None:
        if thread := self.thread:
            self.write(lambda asked: self.workspace.plan.threads.delete(thread, force=asked.force))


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
