"""Writes to sessions.

Events are changed in place and no `update_time` is touched, so a running agent gets no `StaleSessionError`.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tierscope_backends.google_adk.event_rows import Event, event_in, field, pickle_in, row_with
from tierscope_backends.google_adk.layout import scoped
from tierscope_backends.google_adk.messages import content_of, parts_of, with_text
from tierscope_backends.google_adk.threads import Sessions
from tierscope_core.errors import Refused, Unreadable
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.databases import Fetch
from tierscope_core.kit.row_writer import conflict
from tierscope_core.kit.table_writers import SessionWriter, TableEdit, blanked
from tierscope_core.kit.tables import Row, Tables, json_in
from tierscope_core.requests import Rewrite

_APPS_OWN = frozenset(
    "args response state_delta custom_metadata output agent_state payload requested_auth_configs".split()
)
"""Under these keys of an event, the keys are the application's, so `name` may hold a person's."""
_NEEDED = frozenset(
    "id invocation_id author branch role name path isolation_scope mime_type data thought_signature "
    "finish_reason error_code modality traffic_type language outcome model_version transfer_to_agent "
    "rewind_before_invocation_id long_running_tool_ids".split()
)


class AdkThreadWriter(SessionWriter):
    accepts = SessionWriter.accepts | {Rewrite}
    contents = {"events": (), "sessions": ("state",), "app_states": ("state",)}  # noqa: RUF012

    def __init__(self, tables: Tables, unknown_schema: str | None, reader: Sessions) -> None:
        super().__init__(tables, unknown_schema)
        self._reader = reader

    def rows_of(self, thread: str, fetch: Fetch | None = None) -> list[tuple[str, Row]]:
        """The newest event comes first, so that an undo inserts them in their order."""
        session, events = self._reader.rows(thread, fetch)
        return [*(("events", row) for row in reversed(events)), *(("sessions", row) for row in session)]

    def thread_of(self, table: str, row: Row) -> str | None:
        if table == "app_states":
            return None
        return scoped(row["app_name"], row["user_id"], row["session_id" if table == "events" else "id"])

    def blanked_row(self, table: str, row: Row, forgetting: Forgetting) -> Row:
        if table != "events":
            return super().blanked_row(table, row, forgetting)
        # What cannot be changed is named as a leftover.
        with suppress(Unreadable):
            if forgetting.found_in(event := event_in(row)):
                return row_with(row, _without(event, forgetting))
        return row

    def holds(self, edit: TableEdit, forgetting: Forgetting) -> bool:
        rows = (row for row in (edit.before, edit.after) if row)
        return super().holds(edit, forgetting) or any(_is_pickled_in(row, forgetting) for row in rows)

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        is_pickled = forgetting.text and "actions" in self._database.columns["events"]
        is_left = is_pickled and any(_is_pickled_in(row, forgetting) for row in self.tables.scan("events"))
        return super().leftovers(forgetting) + [f"{self._database.location}: the table events"] * bool(
            is_left
        )

    def rewritten(self, request: Rewrite) -> Iterator[TableEdit]:
        thread = request.thread
        if request.inserted or request.state_texts:
            raise Refused("In an ADK session, tierscope can only edit or remove the messages that are there.")
        steps = self._reader.steps(thread.id)
        if not steps or self._reader.state(thread.id, steps[-1].snapshot.id).messages != request.seen:
            raise conflict([f"thread {thread.id}"])
        texts: dict[str | None, str | None] = {
            request.seen[at].id: text for at, text in request.texts.items()
        }
        texts |= {request.seen[at].id: None for at in request.removed}
        first_texts = {message.id: message.text for step in reversed(steps) for message in step.tail}
        if any(each.id in texts and each.text != first_texts[each.id] for each in request.seen):
            raise Refused(
                "That tool answered more than once, in several events. Its result cannot be changed."
            )
        events = {str(id).rpartition(":")[0] for id in texts} | texts.keys()
        for row in (row for row in self._reader.rows(thread.id)[1] if row["id"] in events):
            try:
                after = row_with(row, _rewritten(row["id"], event_in(row), texts))
            except Unreadable as error:
                raise Refused(f"Event {row['id']} cannot be changed: {error}.") from error
            if after != row:
                yield TableEdit(table="events", before=row, after=after, owner=thread.owner, thread=thread.id)


def _rewritten(id: str, event: Event, texts: dict[str | None, str | None]) -> Event:
    """`texts` are by message, and None removes one. The event stays, since it may also set state."""
    if compaction := field(event, "actions", "compaction"):
        if (text := texts[id]) is None:
            raise Refused("Without this summary, ADK would send the events that it replaced again. Edit it.")
        summary = with_text(field(compaction, "compacted_content"), text)
        return event | {
            "actions": event["actions"] | {"compaction": compaction | {"compacted_content": summary}}
        }
    content, parts = content_of(event), []
    for number, part in enumerate(parts_of(content)):
        result = field(part, "function_response")
        if (name := f"{id}:{number}" if result else id) not in texts:
            parts.append(part)
        elif (text := texts[name]) is not None:
            response = field(json_in(text)) or {"result": text}
            parts.append(part | {"function_response": result | {"response": response}} if result else part)
    content = content | {"parts": parts}
    return event | {"content": with_text(content, text) if (text := texts.get(id)) is not None else content}


def _without(value: Any, forgetting: Forgetting) -> Any:
    """An event without the text. Ids, enums and base64 stay, or ADK could not load the session."""
    if isinstance(value, list):
        return [_without(each, forgetting) for each in value]
    if not isinstance(value, dict):
        return forgetting.blanked(value) if isinstance(value, str) else value
    return {
        key: each
        if key in _NEEDED
        else blanked(each, forgetting, is_free=True)
        if key in _APPS_OWN
        else _without(each, forgetting)
        for key, each in value.items()
    }


def _is_pickled_in(row: Row, forgetting: Forgetting) -> bool:
    """PostgreSQL spells a pickle in hexadecimal."""
    with suppress(Unreadable):
        return bool(row.get("actions")) and forgetting.found_in(pickle_in(row))
    return False
