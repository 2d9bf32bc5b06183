"""The entries of `SqliteMemoryService` as facts. Each is a copy of one message."""

import json
import unicodedata
from itertools import groupby
from typing import Any

from tierscope_backends.google_adk.event_rows import field
from tierscope_backends.google_adk.layout import collection_of, scoped
from tierscope_backends.google_adk.messages import message_of, parts_of
from tierscope_core.facts import Fact, Provenance
from tierscope_core.kit.tables import Row, json_in
from tierscope_core.util.times import stored_time

MEMORY = "memory"
NO_SESSION = "__unknown_session_id__"
_DAMAGED = ("Its content is damaged, so this is the text that ADK searches.",)


def memory_fact(source: str, row: Row) -> Fact:
    app, user, session = row["app_name"], row["user_id"], row["session_id"]
    content, at = content_in(row), stored_time(row["timestamp"])
    said = message_of("", content)
    metadata = {name: row[name] for name in ("author", "session_id", "event_id")}
    origin = Provenance(
        origin="recorded",
        thread=scoped(app, user, session),
        message=row["event_id"],
        snapshot=row["event_id"],
    )
    return Fact(
        id=str(row["id"]),
        collection=collection_of(app, MEMORY),
        source=source,
        text=said.text if content else str(row["search_text"]),
        owner=user,
        kind="episodic",
        created_at=at,
        created_from="metadata" if at else None,
        # `forget` has to find a text in the other parts too.
        metadata=metadata | ({"other_parts": others} if (others := _other_parts(content)) else {}),
        provenance=Provenance() if session == NO_SESSION else origin,
        notes=() if content else _DAMAGED,
    )


def content_in(row: Row) -> dict[str, Any]:
    return field(json_in(row["content_json"]))


def row_holding(row: Row, content: dict[str, Any]) -> Row:
    """ADK's triggers carry `search_text` into the full-text index."""
    words = unicodedata.normalize("NFC", message_of("", content).text).split()
    searched = " ".join(map(_by_script, words)).lower()
    return row | {"content_json": json.dumps(content, ensure_ascii=False), "search_text": searched}


def _other_parts(content: dict[str, Any]) -> list[Any]:
    parts = parts_of(content)
    others = (part.get("text") if part.get("thought") else part.get("function_call") for part in parts)
    return [*filter(None, others)]


def _by_script(word: str) -> str:
    """ADK splits a query where Latin letters meet others, so the stored text must be split there too."""
    is_latin = False

    def script(letter: str) -> bool:
        nonlocal is_latin
        if letter.isascii():
            is_latin = letter.isalnum() or letter == "_"
        elif not unicodedata.category(letter).startswith("M"):
            is_latin = unicodedata.name(letter, "").startswith("LATIN")
        return is_latin

    return word if word.isascii() else " ".join("".join(run) for _, run in groupby(word, script))
