"""A thread's snapshots as a tree, with its turns, its requests, and every version of each message."""

import heapq
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from tierscope_core.messages import Message, MessageDiff, diff_messages, identity
from tierscope_core.threads import Snapshot, Step, Thread, ThreadState, keeps_history
from tierscope_core.util.groups import grouped

MessageStatus = Literal["present", "removed", "edited", "abandoned", "subgraph"]


class Life(Struct, kw_only=True):
    """One version of one message, from the snapshot where it came to the one where it went."""

    message: Message
    came: Snapshot
    went: Snapshot | None = None
    status: MessageStatus = "present"
    turn: int | None = None


class Request(Struct, frozen=True):
    """A request to the model, rebuilt from the state before its reply."""

    snapshot: str
    messages: tuple[Message, ...]
    summaries: dict[str, str]
    reply: Message | None


class Turn(Struct, kw_only=True):
    number: int
    message: Message | None
    """None only in turn 0, which is whatever came before the first user message."""
    first: str
    """The snapshot that brought the user's message."""
    last: str
    replies: list[tuple[str, Message]] = []
    """Each reply of the model, with the id of the snapshot that brought it."""


class Append(NamedTuple):
    """The messages that one step put at the end of the list."""

    start: int
    end: int
    by_node: bool
    """False if they may have come with a run's input."""


def ancestry(steps: Mapping[str, Step], snapshot_id: str | None) -> list[str]:
    """The ids from the root to this snapshot. It ends early at a missing parent or a cycle."""
    found: dict[str, None] = {}
    while snapshot_id is not None and snapshot_id in steps and snapshot_id not in found:
        found[snapshot_id] = None
        snapshot_id = steps[snapshot_id].snapshot.parent
    return list(reversed(found))


def messages_at(steps: Mapping[str, Step], snapshot_id: str | None) -> list[Message]:
    return _replayed(map(steps.__getitem__, ancestry(steps, snapshot_id)))


def _replayed(steps: Iterable[Step]) -> list[Message]:
    messages: list[Message] = []
    for step in steps:
        messages[step.kept :] = step.tail
    return messages


class History:
    """The conversation is the head's ancestry. All other snapshots are abandoned branches or subgraphs.

    A top graph that never holds a message may leave the conversation to a subgraph that keeps its history.
    That subgraph's ancestry then joins the lineage, and its messages stand for the top graph's.
    """

    def __init__(self, thread: Thread, steps: Sequence[Step]) -> None:
        self.thread = thread
        self._steps = {step.snapshot.id: step for step in steps}
        self._changes: dict[str, MessageDiff] = {}
        self._turn_at: dict[str, int] = {}
        self._turn_of: dict[Hashable, int] = {}
        top = [key for key, step in self._steps.items() if not step.snapshot.ns] or list(self._steps)
        self.head = top[-1] if top else thread.head
        self.lineage = self._spoken = self.ancestry(self.head)
        """The ids from the root to the head. `_spoken` are those of the graph that holds the messages."""
        self.conversation_ns = ""
        """The subgraph that holds the conversation; empty for the top graph."""
        self._stand_ins: dict[str | None, str] = {}
        """For a snapshot of the top graph, the newest one that this subgraph had by then."""
        if not any(self._steps[key].tail for key in top):
            self._follow_subgraph(top)
        self._prologue = Turn(number=0, message=None, first=self.head, last=self.head)
        self.turns: list[Turn] = []
        self._places: dict[str | None, int] = {key: place for place, key in enumerate(self._spoken, 1)}
        self._find_changes()
        self._find_turns()

    @cached_property
    def snapshots(self) -> list[Snapshot]:
        """Every snapshot, oldest first, with its turn and marks."""
        return list(self._marked.values())

    def snapshot(self, snapshot_id: str) -> Snapshot:
        return self._marked[snapshot_id]

    def __contains__(self, snapshot_id: object) -> bool:
        return snapshot_id in self._steps

    def ancestry(self, snapshot_id: str | None) -> list[str]:
        return ancestry(self._steps, snapshot_id)

    def messages_at(self, snapshot_id: str | None) -> list[Message]:
        snapshot_id = self._stand_ins.get(snapshot_id, snapshot_id)
        place = self._places.get(snapshot_id)
        if place is None:
            return messages_at(self._steps, snapshot_id)
        return _replayed(map(self._steps.__getitem__, self._spoken[:place]))

    def summaries_at(self, snapshot_id: str) -> dict[str, str]:
        own, inner = self._steps[snapshot_id].summaries, self._stand_ins.get(snapshot_id)
        return own | self._steps[inner].summaries if inner else own

    def with_conversation(self, state: ThreadState) -> ThreadState:
        """A state of the top graph, with the messages that a subgraph holds for it. Only for showing."""
        if (inner := self._stand_ins.get(state.id)) is None or state.unreadable:
            return state
        note = f"The messages are those of the subgraph {self.conversation_ns}, at its snapshot {inner}."
        if cause := self._steps[inner].snapshot.unreadable:
            note += f" That cannot be read, so the newest may be missing: {cause}."
        return structs.replace(state, messages=tuple(self.messages_at(inner)), notes=(*state.notes, note))

    @cached_property
    def top_graph(self) -> "History":
        """The history with only the messages that the top graph holds itself, as a write needs it."""
        if not self.conversation_ns:
            return self
        return History(self.thread, [step for step in self._steps.values() if not step.snapshot.ns])

    @cached_property
    def has_calls(self) -> bool:
        """Whether it has a tool call, a recorded write, or a state key that may hold retrieved facts."""
        steps = self._steps.values()
        return any(step.wrote or step.saved or any(m.tool_calls for m in step.tail) for step in steps)

    @property
    def unreadable(self) -> int:
        """How many snapshots could not be read."""
        return sum(bool(step.snapshot.unreadable) for step in self._steps.values())

    def owner_at(self, snapshot: Snapshot) -> str | None:
        """The owner that the snapshot's own run named, or else the thread's."""
        return (snapshot.owner if self._runs_name_owners else None) or self.thread.owner

    @cached_property
    def _runs_name_owners(self) -> bool:
        """A snapshot's owner is trusted only if the thread's owner comes from such metadata too."""
        return any(step.snapshot.owner == self.thread.owner for step in self._steps.values())

    def step(self, snapshot_id: str) -> Step:
        return self._steps[snapshot_id]

    def change(self, snapshot_id: str) -> MessageDiff:
        """How the snapshot's messages differ from its parent's."""
        return self._changes[snapshot_id]

    def appends(self) -> list[Append]:
        """How the head's messages have grown since they were last changed in any other way."""
        found: list[Append] = []
        for parent, step in pairwise(map(self._steps.__getitem__, self._spoken)):
            if step.kept < parent.kept + len(parent.tail):
                found = []
            elif step.tail:
                before, after = parent.snapshot, step.snapshot
                follows = before.step is not None and after.step == before.step + 1
                by_node = follows and after.trigger == "loop" and before.trigger != "input"
                found.append(Append(step.kept, step.kept + len(step.tail), by_node))
        return found

    def until(self, snapshot_id: str) -> "History":
        """The history as a rollback to this snapshot would leave it."""
        *earlier, _ = lineage = self.ancestry(snapshot_id)
        callers = set(earlier)
        inner = (step for step in self._steps.values() if step.snapshot.called_from in callers)
        return History(self.thread, [*map(self._steps.__getitem__, lineage), *inner])

    def subgraphs(self) -> list["History"]:
        """The subgraphs that the agent will read again: they are running, or keep their own history."""
        spaces = grouped((s for s in self._steps.values() if s.snapshot.ns), lambda step: step.snapshot.ns)
        return [
            History(self.thread, steps)
            for ns, steps in spaces.items()
            if keeps_history(ns) or self._is_running(steps[-1].snapshot)
        ]

    def _is_running(self, inner: Snapshot) -> bool:
        # Early releases of LangGraph do not record the caller.
        return inner.id > self.head if inner.called_from is None else inner.called_from == self.head

    def turn_of(self, message: Message) -> int | None:
        """The turn in which a message of the conversation was said."""
        turn = self._turn_of.get(id(message), self._turn_of.get(identity(message)))
        return (
            self._turn_by_text.get((message.role, message.full_text))
            if turn is None and not message.id
            else turn
        )

    @cached_property
    def _turn_by_text(self) -> dict[tuple[str, str], int | None]:
        """For copies that lost their ids, as in a trace. A text that was said in several turns has none."""
        turns: dict[tuple[str, str], int | None] = {}
        for message in (m for key in self._spoken for m in self._changes[key].added):
            said, turn = (message.role, message.full_text), self._turn_of.get(identity(message))
            turns[said] = turn if turns.get(said, turn) == turn else None
        return turns

    def requests(self) -> Iterator[tuple[Turn, Request]]:
        """Every request of the conversation, in order. A turn with no reply gives what would be sent."""
        waiting = [turn for turn in (self._prologue, *self.turns) if turn.number or turn.replies]
        replies: dict[str, list[tuple[Turn, Message | None]]] = {}
        for turn in waiting or [self._prologue]:
            if not turn.replies:
                replies.setdefault(turn.last, []).append((turn, None))
            for snapshot_id, reply in turn.replies:
                replies.setdefault(snapshot_id, []).append((turn, reply))
        messages: list[Message] = []
        for snapshot_id in self._spoken:
            step = self._steps[snapshot_id]
            before = messages.copy() if snapshot_id in replies else []
            messages[step.kept :] = step.tail
            for turn, answer in replies.get(snapshot_id, ()):
                yield turn, self._request(step, turn, answer, before, messages)

    def request(self, number: int) -> Request:
        """The last request of a turn."""
        turn = self.turns[number - 1] if number else self._prologue
        snapshot_id, reply = turn.replies[-1] if turn.replies else (turn.last, None)
        step = self._steps[snapshot_id]
        before = self.messages_at(step.snapshot.parent)
        return self._request(step, turn, reply, before, [*before[: step.kept], *step.tail])

    @cached_property
    def lives(self) -> list[Life]:
        """Every version of every message, once: the conversation's first, then branches and subgraphs."""
        lives: list[Life] = []
        present: dict[Hashable, list[Life]] = {}
        for snapshot_id in self.lineage:
            snapshot, change = self.snapshot(snapshot_id), self._changes[snapshot_id]
            gone: list[tuple[Message, MessageStatus]] = [(message, "removed") for message in change.removed]
            gone += [(message, "edited") for message in change.changed_from]
            for message, status in gone:
                if present.get(identity(message)):
                    life = present[identity(message)].pop(0)
                    life.went, life.status = snapshot, status
            for message in (*change.changed, *change.added):
                lives.append(Life(message=message, came=snapshot, turn=self.turn_of(message)))
                present.setdefault(identity(message), []).append(lives[-1])
        seen = {(identity(life.message), life.message.text) for life in lives}
        aside = [snapshot for snapshot in self.snapshots if snapshot.ns or snapshot.abandoned]
        for snapshot in sorted(aside, key=lambda snapshot: bool(snapshot.ns)):
            change = self._changes[snapshot.id]
            for message in (*change.changed, *change.added):
                if (key := (identity(message), message.text)) not in seen:
                    seen.add(key)
                    status = "abandoned" if snapshot.abandoned else "subgraph"
                    lives.append(Life(message=message, came=snapshot, status=status, turn=snapshot.turn))
        return lives

    def _follow_subgraph(self, top: Sequence[str]) -> None:
        """Of the subgraphs that keep their history, the one with the most messages has the conversation."""
        inner = [step for step in self._steps.values() if step.snapshot.ns]
        talking = {step.snapshot.ns for step in inner if step.tail and keeps_history(step.snapshot.ns)}
        heads = {step.snapshot.ns: step for step in inner if step.snapshot.ns in talking}
        if not heads:
            return
        head = max(heads.values(), key=lambda step: step.kept + len(step.tail)).snapshot
        self.conversation_ns, self._spoken = head.ns, self.ancestry(head.id)
        # Early releases of LangGraph do not record the caller.
        self.lineage = list(heapq.merge(self.lineage, self._spoken, key=lambda key: self._caller(key) or key))
        ends = {
            self._caller(step.snapshot.id): step.snapshot.id for step in inner if step.snapshot.ns == head.ns
        }
        ends.pop(None, None)
        for key in top:
            parent = self._steps[key].snapshot.parent
            if end := ends.get(parent) or self._stand_ins.get(parent):
                self._stand_ins[key] = end
        newest = None
        for key in self.lineage:
            if self._steps[key].snapshot.ns:
                newest = key
            elif newest:
                self._stand_ins[key] = newest
        self._stand_ins[self.head] = head.id

    def _caller(self, snapshot_id: str) -> str | None:
        return self._steps[snapshot_id].snapshot.called_from

    def _find_changes(self) -> None:
        cursors: dict[str, tuple[str | None, list[Message]]] = {}
        for snapshot_id, step in self._steps.items():
            at, messages = cursors.get(step.snapshot.ns, (None, []))
            if at != step.snapshot.parent:
                parent = step.snapshot.parent
                messages = [] if parent in self._stand_ins else self.messages_at(parent)
            self._changes[snapshot_id] = diff_messages(messages[step.kept :], step.tail)
            messages[step.kept :] = step.tail
            cursors[step.snapshot.ns] = snapshot_id, messages

    def _find_turns(self) -> None:
        turn = self._prologue
        for snapshot_id in self._spoken:
            step, change = self._steps[snapshot_id], self._changes[snapshot_id]
            spoken = _appended(step.tail, change)
            for message in change.added:
                if message.id and message.id in self._turn_of:
                    continue
                if id(message) in spoken and not message.summary:
                    if message.role == "user":
                        turn = Turn(number=turn.number + 1, message=message, first=snapshot_id, last="")
                        self.turns.append(turn)
                    elif message.role == "assistant":
                        turn.replies.append((snapshot_id, message))
                turn.last = snapshot_id
                # Messages without an id can be equal, so those are also told apart as objects.
                self._turn_of[identity(message)] = self._turn_of[id(message)] = turn.number
            self._turn_at[snapshot_id] = turn.number
            turn.last = snapshot_id
        if self.conversation_ns:
            # A recorded request names the top graph's snapshot, so that belongs to the turn that it starts.
            started = {self._caller(turn.first): turn.number for turn in reversed(self.turns)}
            number = 0
            for key in self.lineage:
                number = self._turn_at[key] = max(number, self._turn_at.get(key, 0), started.get(key, 0))

    def _request(
        self, step: Step, turn: Turn, reply: Message | None, before: list[Message], after: list[Message]
    ) -> Request:
        request = self._uncut_request(step, turn, reply, before, after)
        if not step.hidden:
            return request
        # The cut is saved with the first reply that it applied to.
        return structs.replace(request, messages=request.messages[step.hidden :], summaries=step.summaries)

    def _uncut_request(
        self, step: Step, turn: Turn, reply: Message | None, before: list[Message], after: list[Message]
    ) -> Request:
        snapshot = step.snapshot
        if reply is None:
            return Request(snapshot.id, tuple(after), step.summaries, None)
        cut = next(index for index in reversed(range(len(after))) if after[index] is reply)
        if turn.first == snapshot.id or snapshot.parent not in self._steps:
            # The whole turn was saved at once, so no snapshot lies between the question and the reply.
            return Request(snapshot.id, tuple(after[:cut]), step.summaries, reply)
        added = {id(message) for message in self._changes[snapshot.id].added}
        fresh = [message for message in after[step.kept : cut] if id(message) in added]
        if any(message.summary for message in fresh):
            return Request(snapshot.parent, tuple(after[:cut]), step.summaries, reply)
        return Request(snapshot.parent, (*before, *fresh), self._steps[snapshot.parent].summaries, reply)

    @cached_property
    def _marked(self) -> dict[str, Snapshot]:
        marked: dict[str, Snapshot] = {}
        for snapshot_id, step in self._steps.items():
            snapshot, change = step.snapshot, self._changes[snapshot_id]
            turn, abandoned = self._turn_at.get(snapshot_id), False
            if turn is None:
                above = marked.get((snapshot.called_from if snapshot.ns else snapshot.parent) or "")
                turn = above.turn if above else None
                abandoned = bool(above and above.abandoned) if snapshot.ns else True
                if not snapshot.ns:
                    turn = (turn or 0) + sum(message.starts_turn for message in change.added)
            marked[snapshot_id] = structs.replace(
                snapshot, turn=turn or None, abandoned=abandoned, compacted=bool(change.removed)
            )
        return marked


def _appended(tail: Sequence[Message], change: MessageDiff) -> set[int]:
    """The new messages that follow all the old ones. A new message before an old one is a summary."""
    added = {id(message) for message in change.added}
    appended = set()
    for message in reversed(tail):
        if id(message) not in added:
            break
        appended.add(id(message))
    return appended
