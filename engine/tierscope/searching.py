"""Find text in everything that a thread ever held."""

import unicodedata

from tierscope_core.history import History, Life
from tierscope_core.threads import SearchHit, ThreadQuery


def search_history(history: History, text: str, query: ThreadQuery) -> list[SearchHit]:
    wanted = _folded(text)
    found: dict[object, Life] = {}
    for life in history.lives:
        said_at = life.came.created_at
        if wanted in _folded(life.message.full_text) and query.spans(said_at, said_at):
            key = life.message.id or id(life)
            # Of an edited message's wordings, show the one that stands.
            if key not in found or life.status == "present":
                found[key] = life
    return [
        SearchHit(
            thread=history.thread.id,
            snapshot=life.came.id,
            message=life.message.id,
            text=life.message.text if wanted in _folded(life.message.text) else life.message.full_text,
            role=life.message.role,
            source=history.thread.source,
            owner=history.thread.owner,
            created_at=life.came.created_at,
            turn=life.turn or None,
            status=life.status,
            removed_in=life.went.id if life.went else None,
        )
        for life in found.values()
    ]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
