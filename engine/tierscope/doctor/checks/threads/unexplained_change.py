"""A message that changed between two snapshots, though no node wrote it."""

from collections.abc import Iterator, Sequence

from tierscope.doctor.check import Check, Finding, ThreadView, quoted
from tierscope_core.forgetting import BLANK
from tierscope_core.messages import Message
from tierscope_core.threads import Snapshot, Write
from tierscope_core.util.to_json import to_json


class UnexplainedChange(Check):
    name, tier = "unexplained-change", 2
    title = "Messages that changed with no write"
    advice = (
        "Either the row was altered in the store, or a node changes messages in place: have it return them."
    )

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        history = view.history
        found = [
            (snapshot, message)
            for snapshot in map(history.snapshot, history.lineage)
            if (suspects := _suspects(view, snapshot)) and _follows_from_writes(view, snapshot)
            for message in _unwritten(view, snapshot, suspects)
        ]
        if found and _keeps_writes(view):
            snapshot, message = found[0]
            yield self.on_thread(
                view,
                f"The {message.role}'s message became {quoted(message.full_text)} in snapshot {snapshot.id}, "
                "and no write accounts for it.",
                key=[snapshot.id for snapshot, _ in found],
                snapshot=snapshot.id,
                message_id=message.id,
                turn=history.turn_of(message) or None,
            )


def _suspects(view: ThreadView, snapshot: Snapshot) -> list[Message]:
    change = view.history.change(snapshot.id)
    edits = zip(change.changed_from, change.changed, strict=True)
    suspects = [new for old, new in edits if (old.role, old.full_text) != (new.role, new.full_text)]
    # Suspect new messages too: the head has no later snapshot, and without ids an edit looks new.
    if snapshot.id == view.history.head or any(message.id is None for message in change.removed):
        suspects += [message for message in change.added if message.role != "system" and not message.summary]
    return [message for message in suspects if BLANK not in message.full_text]


def _follows_from_writes(view: ThreadView, snapshot: Snapshot) -> bool:
    """True if stored writes should explain the snapshot. Updates and runs saved on exit have none."""
    history = view.history
    if snapshot.trigger not in ("loop", "input") or snapshot.parent not in history:
        return False
    parent = history.snapshot(snapshot.parent or "")
    if parent.unreadable or parent.step is None or snapshot.step != parent.step + 1:
        return False
    # tierscope itself has to edit a stopped run in place.
    return not (snapshot.interrupted or snapshot.failed or (snapshot.id == history.head and view.head.next))


def _unwritten(view: ThreadView, snapshot: Snapshot, suspects: Sequence[Message]) -> list[Message]:
    state = view.head if snapshot.id == view.history.head else view.state(snapshot.id)
    if left := [message for message in suspects if not _written(message, state.made_by)]:
        parent = view.state(snapshot.parent or "")
        given = parent.made_by if view.history.snapshot(parent.id).trigger == "input" else ()
        return [message for message in left if not _written(message, (*parent.pending_writes, *given))]
    return []


def _written(message: Message, writes: Sequence[Write]) -> bool:
    """The agent's own reducer may join a write to the message, or build one from other data."""
    for write in writes:
        for written in write.messages:
            joined = written.id == message.id and written.text and message.text.endswith(written.text)
            if joined or written.full_text == message.full_text:
                return True
        if not write.messages and message.text and to_json(message.text)[1:-1] in to_json(write.value):
            return True
    return False


def _keeps_writes(view: ThreadView) -> bool:
    """False if a clean-up has removed the stored writes, so that nothing can be checked."""
    replies = [snapshot for turn in view.history.turns for snapshot, _ in turn.replies]
    return any(view.state(snapshot).made_by for snapshot in replies[-2:])
