"""Each `user:` key as a fact. One row holds all the keys of one user of one app."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from tierscope_backends.google_adk.layout import collection_of, scoped, unscoped
from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.facts import Fact
from tierscope_core.kit.tables import Row, json_in
from tierscope_core.util.times import stored_time

USER_STATE, PREFIX = "user_state", "user:"
_SENTENCE_WORDS = 3
_UNDATED = ("ADK keeps one time for all of a user's keys: that of the last change to any.",)


def facts_in(source: str, row: Row) -> Iterator[Fact]:
    """An agent cannot remove a key. It sets it to null, so such a key is no fact."""
    state, at = json_in(row["state"]), stored_time(row["update_time"])
    for key, value in state.items() if isinstance(state, dict) else ():
        if value is not None:
            yield state_fact(source, row["app_name"], row["user_id"], key, value, at)


def state_fact(source: str, app: str, user: str, key: str, value: Any, at: datetime | None = None) -> Fact:
    """A sentence is its own text. Any other value says little without its key."""
    fields = value if isinstance(value, dict) and value else {key: value}
    is_sentence = isinstance(value, str) and len(value.split(maxsplit=_SENTENCE_WORDS)) >= _SENTENCE_WORDS
    return Fact(
        id=scoped(app, user, PREFIX + key),
        collection=collection_of(app, USER_STATE),
        source=source,
        text=None if value is None else value if is_sentence else "\n".join(_lines(fields)),
        owner=user,
        updated_at=at,
        metadata=fields,
        notes=_UNDATED,
    )


def key_of(fact_id: str) -> tuple[str, str, str] | None:
    """The app, the user, and the key as the row has it."""
    app, user, key = unscoped(fact_id) or ("", "", "")
    return (app, user, key.removeprefix(PREFIX)) if key.startswith(PREFIX) else None


def value_from(text: str, key: str, old: Any) -> Any:
    """The value that a typed text means. It keeps the type that the agent's code expects."""
    text = text.removeprefix(f"{key}: ")
    if old is None or isinstance(old, str):
        return text
    value = json_in(text)
    if type(value) is not type(old) and not {type(value), type(old)} <= {int, float}:
        like = json.dumps(type(old)())
        raise InvalidInput(f"{PREFIX}{key} holds no text. Give JSON of the same type, such as {like}.")
    return value


def value_with(fields: dict[str, Any], key: str, old: Any) -> Any:
    """The value after an edit of the fact's metadata, in which None removes a key."""
    if isinstance(old, dict) and old:
        return {name: value for name, value in (old | fields).items() if fields.get(name, 0) is not None}
    if fields.keys() != {key} or fields[key] is None:
        raise Refused(f'ADK keeps only the value of {PREFIX}{key}. Set "{key}", or edit the text.')
    return fields[key]


def _lines(fields: dict[str, Any], path: str = "") -> Iterator[str]:
    # Sorted, since a `jsonb` column does not keep the order of keys.
    for key in sorted(fields, key=str):
        if isinstance(value := fields[key], dict) and value:
            yield from _lines(value, f"{path}{key}.")
        else:
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
            yield f"{path}{key}: {shown}"
