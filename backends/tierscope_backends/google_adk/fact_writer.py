"""Writes to `user:` keys and to the memory service.

No session's `update_time` is touched, so a running agent gets no `StaleSessionError`.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import count
from typing import Any

import sqlalchemy as sa
from msgspec import UNSET, structs

from tierscope_backends.google_adk.event_rows import field
from tierscope_backends.google_adk.facts import Facts, is_row_id
from tierscope_backends.google_adk.layout import SEARCH_INDEX, app_of
from tierscope_backends.google_adk.memory import MEMORY, NO_SESSION, content_in, memory_fact, row_holding
from tierscope_backends.google_adk.messages import message_of, with_text
from tierscope_backends.google_adk.user_state import (
    PREFIX,
    USER_STATE,
    key_of,
    state_fact,
    value_from,
    value_with,
)
from tierscope_core.errors import InvalidInput, NotFound, Refused
from tierscope_core.facts import Fact
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.databases import Fetch
from tierscope_core.kit.fact_writer import FactName, fact_name
from tierscope_core.kit.row_writer import conflict
from tierscope_core.kit.table_facts import TableFactWriter
from tierscope_core.kit.table_writers import TableEdit
from tierscope_core.kit.tables import Key, Row, Tables, json_in
from tierscope_core.plans import Change, Effect
from tierscope_core.requests import AddFact, DeleteFact, EditFact, FactRequest
from tierscope_core.util.groups import grouped
from tierscope_core.writers import Embed

_COPIED_AGAIN = (
    "If the agent adds that session to its memory again, the entry comes back as the session has it."
)
_NEW_KEY = "The agent sees a new key only if its instruction or one of its tools reads that key."
_NO_PLACE = "ADK has no place for a new fact's kind, origin or metadata, so they are left out."
_ENTRY_KEY = ("app_name", "user_id", "session_id", "event_id")


class AdkFactWriter(TableFactWriter):
    visible = "The agent sees it from its next turn."
    keeps_metadata = False

    def __init__(self, tables: Tables, unknown_schema: str | None, reader: Facts) -> None:
        super().__init__(tables, unknown_schema)
        self._reader, self._source = reader, tables.database.location

    def stored(self, names: Sequence[FactName]) -> dict[FactName, Fact]:
        return {
            (collection, fact.id): fact
            for collection, same in grouped(names, lambda name: name[0]).items()
            for fact in self._reader.named(collection, [id for _, id in same])
        }

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        change = super().prepare(requests, embed)
        return change and structs.replace(change, warnings=tuple(dict.fromkeys(_warnings(requests))))

    def drafted(self, requests: Sequence[FactRequest]) -> tuple[Iterable[TableEdit], Sequence[Fact | None]]:
        ids = [fact_name(request)[1] for request in requests]
        entries, row_ids = self._reader.rows(MEMORY, ids), self._free_row_ids(ids)
        states = self._reader.rows(USER_STATE, ids)
        edits: dict[Key, TableEdit] = {}
        facts: list[Fact | None] = []
        for request in requests:
            _require_storable(request)
            collection, id = fact_name(request)
            if (app := app_of(collection, MEMORY)) is not None and "memory_events" in self.tables:
                before = entries.get((int(id),)) if is_row_id(id) else None
                after = self._entry(request, app, before, row_ids)
                owner = (before or after or {}).get("user_id")
                edits[id,] = TableEdit(table="memory_events", before=before, after=after, owner=owner)
                facts.append(memory_fact(self._source, after) if after else None)
            elif (app := app_of(collection, USER_STATE)) is not None and "user_states" in self.tables:
                facts.append(self._set_key(request, app, states, edits))
            else:
                names = ", ".join(each.name for each in self._reader.collections()) or "none"
                raise NotFound(f'{self._source} has no collection "{collection}". There are: {names}.')
        return edits.values(), facts

    def check(self, edits: Iterable[TableEdit], fetch: Fetch) -> None:
        for edit in edits:
            if (
                edit.table == "memory_events"
                and edit.after
                and not edit.before
                and self._twin(edit.after, fetch)
            ):
                raise conflict([self.label(edit)])

    def label(self, edit: TableEdit) -> str:
        row = edit.before or edit.after or {}
        return f"fact {row['id']}" if "id" in row else f"the `user:` state of {edit.owner}"

    def remnants(self, forgetting: Forgetting) -> list[Effect]:
        return [
            Effect(action="remove", what="state row", where=row["app_name"], owner=forgetting.owner)
            for row in self._states_of(forgetting.owner)
        ]

    def scrub(self, forgetting: Forgetting) -> list[str]:
        """An owner's row of state outlives their keys, and the index keeps the words of deleted entries."""
        rows = self._states_of(forgetting.owner)
        has_index = f"{SEARCH_INDEX}_data" in self._database.columns
        if rows or has_index:
            self.require_writable()
            with self._database.writing(self.tables.keys) as connection:
                for row in rows:
                    self.tables.put(connection, "user_states", row, None)
                if has_index:
                    connection.exec_driver_sql(
                        f"INSERT INTO {SEARCH_INDEX}({SEARCH_INDEX}) VALUES ('rebuild')"
                    )
        return super().scrub(forgetting)

    def _states_of(self, owner: str | None) -> list[Row]:
        is_kept = owner is not None and "user_states" in self.tables
        return self.tables.rows("user_states", user_id=owner) if is_kept else []

    def _entry(
        self, request: FactRequest, app: str, before: Row | None, row_ids: Iterator[int]
    ) -> Row | None:
        if isinstance(request, DeleteFact):
            return None
        if isinstance(request, EditFact):
            if request.metadata:
                raise Refused("ADK's memory keeps no metadata that can be set. Edit the text.")
            if before is None or request.text in (UNSET, request.fact.text):
                return before
            return row_holding(before, with_text(content_in(before), str(request.text)))
        if not (request.text and request.owner):
            raise InvalidInput("An entry in ADK's memory needs a text and an owner: add --owner.")
        given, content = request.metadata or {}, field(request.stored, "content")
        if message_of("", content).text != request.text:
            content = {"parts": [{"text": request.text}], "role": "user"}
        row = {
            # ADK numbers its entries, and any other id goes where it keeps the event's.
            "id": int(request.id) if is_row_id(request.id) else next(row_ids),
            "app_name": app,
            "user_id": request.owner,
            "session_id": str(given.get("session_id") or NO_SESSION),
            "event_id": str(given.get("event_id") or request.id),
            "author": str(given.get("author") or "user"),
            "timestamp": (request.created_at or datetime.now(UTC)).timestamp(),
        }
        if taken := (before if not request.replaces else None) or self._twin(row):
            raise InvalidInput(f"ADK's memory already has that as fact {taken['id']}. Use another id.")
        return row_holding(row, content)

    def _twin(self, row: Row, fetch: Fetch | None = None) -> Row | None:
        """Another entry for the same event, which the table does not allow."""
        found = self.tables.rows("memory_events", fetch=fetch, **{name: row[name] for name in _ENTRY_KEY})
        return next((each for each in found if each["id"] != row["id"]), None)

    def _free_row_ids(self, asked: Sequence[str]) -> Iterator[int]:
        """Never that of a deleted entry, which an undo may bring back."""
        used = sa.text("SELECT seq FROM sqlite_sequence WHERE name = 'memory_events'")
        taken = [*(seq for (seq,) in self._database.fetch(used)), *map(int, filter(is_row_id, asked))]
        yield from count(max(taken, default=0) + 1)

    def _set_key(
        self, request: FactRequest, app: str, states: dict[Key, Row], edits: dict[Key, TableEdit]
    ) -> Fact | None:
        """Several requests may change one row, so each starts from the last one's draft."""
        user, key = _place(request, app)
        before = states.get((app, user)) or self.tables.named("user_states", [(app, user)]).get((app, user))
        row = (edits[app, user].after if (app, user) in edits else before) or self._new_state(app, user)
        if not isinstance(state := json_in(row["state"]), dict):
            raise Refused(f"The `user:` state of {user} is damaged, and a write would lose what it holds.")
        old = state.get(key)
        if isinstance(request, AddFact) and old is not None and not request.replaces:
            raise InvalidInput(f"{user} already has {PREFIX}{key}. Edit it, or use another id.")
        value = None if isinstance(request, DeleteFact) else _value(request, app, user, key, old)
        if json.dumps(value) != json.dumps(old):
            rest = {name: each for name, each in state.items() if name != key}
            after = row | {"state": json.dumps(rest if value is None else state | {key: value})}
            edits[app, user] = TableEdit(table="user_states", before=before, after=after, owner=user)
        return None if value is None else state_fact(self._source, app, user, key, value)

    def _new_state(self, app: str, user: str) -> Row:
        now = datetime.now(UTC)
        times = sa.text("SELECT type FROM pragma_table_info('user_states') WHERE name = 'update_time'")
        is_epoch = self._database.dialect == "sqlite" and self._database.fetch(times)[0][0] == "REAL"
        at = now.timestamp() if is_epoch else f"{now:%Y-%m-%d %H:%M:%S.%f}"
        return {"app_name": app, "user_id": user, "state": "{}", "update_time": at}


def _require_storable(request: FactRequest) -> None:
    is_pinned = isinstance(request, EditFact) and request.pinned
    if not isinstance(request, DeleteFact) and (request.expires_at or is_pinned):
        raise Refused("ADK has no place for an expiry or a pin. Delete the fact when it is due.")


def _place(request: FactRequest, app: str) -> tuple[str, str]:
    """The user and the key. A new fact's id may be just the key."""
    named = request if isinstance(request, AddFact) else request.fact
    if key := key_of(named.id):
        if key[0] != app or named.owner not in (None, key[1]):
            raise InvalidInput(
                f"The id {named.id} names another app or user than the collection and owner do."
            )
        return key[1:]
    if not named.owner:
        raise InvalidInput(f"A `{PREFIX}` key needs an owner: add --owner.")
    return named.owner, named.id.removeprefix(PREFIX)


def _value(request: AddFact | EditFact, app: str, user: str, key: str, old: Any) -> Any:
    if isinstance(request, EditFact):
        is_new = request.text not in (UNSET, request.fact.text)
        value = value_from(str(request.text), key, old) if is_new else old
        return value_with(request.metadata, key, value) if request.metadata else value
    # An export or an earlier version gives the value itself, of which the text is only a rendering.
    fields = request.metadata or {}
    for value in (field(request.stored).get("value"), fields.get(key), fields or None):
        if value is not None and request.text in (None, state_fact("", app, user, key, value).text):
            return value
    if not request.text:
        raise InvalidInput(f"{PREFIX}{key} needs a value.")
    return value_from(request.text, key, old)


def _warnings(requests: Sequence[FactRequest]) -> Iterator[str]:
    for request in requests:
        if not isinstance(request, AddFact):
            if request.fact.provenance.thread and not (isinstance(request, DeleteFact) and request.forget):
                yield _COPIED_AGAIN
        elif not (request.stored or key_of(request.id)):
            if app_of(request.collection, USER_STATE) is not None:
                yield _NEW_KEY
            if request.metadata or request.kind or request.provenance:
                yield _NO_PLACE
