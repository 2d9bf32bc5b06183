"""One session's events as snapshots."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import structs

from tierscope_backends.google_adk.conversation import Conversation
from tierscope_backends.google_adk.event_rows import Event, epoch, event_in, field
from tierscope_backends.google_adk.user_state import PREFIX, state_fact
from tierscope_core.errors import NotFound, Unreadable
from tierscope_core.history import ancestry, messages_at
from tierscope_core.kit.tables import Row, json_in
from tierscope_core.kit.tool_pairs import dangling_calls
from tierscope_core.safety.secrets import mask_values
from tierscope_core.threads import Snapshot, Step, ThreadState, Write
from tierscope_core.util.times import stored_time

EMPTY = "created"
"""The one snapshot of a session that has no event."""
_LONGEST_TOOL_RUN = timedelta(minutes=10)


class Session:
    def __init__(self, thread: str, source: str, row: Row, events: Sequence[Row]) -> None:
        self._thread, self._source, self._row = thread, source, row
        self._rows = {str(each["id"]): each for each in events}
        self._events: dict[str, Event] = {}
        self.steps: dict[str, Step] = {}
        for step in self._steps():
            self.steps[step.snapshot.id] = step

    def state(self, id: str) -> ThreadState:
        if id not in self.steps:
            raise NotFound(
                f'Thread {self._thread} has no snapshot "{id}". `tierscope threads history` shows the ids.'
            )
        snapshot, event = self.steps[id].snapshot, self._events.get(id, {})
        messages, is_head = messages_at(self.steps, id), id == next(reversed(self.steps))
        calls = [call for end, call in dangling_calls(messages, running=False) if end == len(messages)]
        slow = event.get("long_running_tool_ids")
        interrupts = tuple(call.text for call in calls if isinstance(slow, list) and call.id in slow)
        is_recent = snapshot.created_at and datetime.now(UTC) - snapshot.created_at < _LONGEST_TOOL_RUN
        stored = json_in(self._row["state"])
        notes = [] if isinstance(stored, dict) else ["The session's state is damaged, and is left out."]
        if snapshot.unreadable and messages:
            notes.append(f"This event is left out: {snapshot.unreadable}.")
        return ThreadState(
            id=id,
            thread=self._thread,
            parent=snapshot.parent,
            step=snapshot.step,
            created_at=snapshot.created_at,
            next=("tools",) if is_head and calls and (interrupts or is_recent) else (),
            messages=tuple(messages),
            state=field(stored) if is_head else self._state_at(id, field(stored)),
            metadata=mask_values(self.metadata(id)),
            made_by=tuple(
                Write(node=next(iter(snapshot.nodes), None), channel=key, value=value)
                for key, value in self._delta(id).items()
            ),
            interrupts=interrupts,
            errors=(_error(event),) if snapshot.failed else (),
            unreadable=None if messages else snapshot.unreadable,
            notes=tuple(notes),
        )

    def metadata(self, id: str) -> dict[str, Any]:
        event, row = self._events.get(id, {}), self._row
        found = {"app_name": row["app_name"], "user_id": row["user_id"], "session_id": row["id"]}
        found["invocation_id"] = self._rows.get(id, {}).get("invocation_id")
        found |= {name: event.get(name) for name in ("author", "branch", "custom_metadata")}
        return {name: value for name, value in found.items() if value}

    def _steps(self) -> Iterator[Step]:
        if not self._rows:
            yield Step(Snapshot(id=EMPTY, parent=None, created_at=stored_time(self._row["create_time"])))
        conversation, parent = Conversation(), None
        before_invocation: dict[str, str | None] = {}
        for number, (id, row) in enumerate(self._rows.items()):
            try:
                event, unreadable = event_in(row), None
            except Unreadable as error:
                event, unreadable = {}, str(error)
            self._events[id] = event
            before_invocation.setdefault(str(row.get("invocation_id")), parent)
            rewound = field(event, "actions").get("rewind_before_invocation_id")
            if isinstance(rewound, str) and rewound in before_invocation:
                conversation, parent = Conversation(), before_invocation[rewound]
                for earlier in ancestry(self.steps, parent):
                    self._play(conversation, earlier)
            author = event.get("author")
            snapshot = Snapshot(
                id=id,
                parent=parent,
                step=number,
                created_at=stored_time(event.get("timestamp") or row["timestamp"]),
                nodes=(author,) if isinstance(author, str) and author != "user" else (),
                owner=self._row["user_id"],
                failed=bool(_error(event)),
                unreadable=unreadable,
            )
            yield self._with_writes(Step(snapshot, *self._play(conversation, id)))
            parent = id

    def _play(self, conversation: Conversation, id: str) -> tuple[int, tuple[Any, ...]]:
        return conversation.add(id, self._events[id], epoch(self._rows[id]["timestamp"]) or 0)

    def _with_writes(self, step: Step) -> Step:
        delta, row = self._delta(step.snapshot.id), self._row
        # An `output_key` only copies the reply.
        replies = [message.text for message in step.tail if message.role == "assistant"]
        return structs.replace(
            step,
            wrote={key: value for key, value in _own(delta).items() if value and value not in replies},
            saved=tuple(
                state_fact(self._source, row["app_name"], row["user_id"], key.removeprefix(PREFIX), value)
                for key, value in delta.items()
                if key.startswith(PREFIX)
            ),
            same_state=not delta,
        )

    def _delta(self, id: str) -> dict[str, Any]:
        delta = field(self._events.get(id), "actions", "state_delta")
        return {str(key): value for key, value in delta.items()}

    def _state_at(self, id: str, stored: dict[str, Any]) -> dict[str, Any]:
        """A key that no event sets has been there since the session was made."""
        ever_set = {key for each in self._events for key in self._delta(each)}
        state = {key: value for key, value in stored.items() if key not in ever_set}
        for each in ancestry(self.steps, id):
            state |= _own(self._delta(each))
        return state


def _own(delta: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in delta.items() if not key.startswith((PREFIX, "app:", "temp:"))}


def _error(event: Event) -> str:
    code = event.get("error_code")
    return ": ".join(map(str, filter(None, (code, event.get("error_message"))))) if code != "STOP" else ""
