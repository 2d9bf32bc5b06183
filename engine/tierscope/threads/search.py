"""Find text in everything that a thread ever held."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from tierscope.index.index import Index
from tierscope.index.passages import Said, said_in
from tierscope_core.history import History
from tierscope_core.progress import Progress
from tierscope_core.threads import SearchHit, Thread, ThreadQuery

Searched = tuple[list[SearchHit], int]
"""One thread's hits, and how many of its snapshots could not be read."""

_THREADS_AT_A_TIME = 50


def search_history(history: History, text: str, query: ThreadQuery) -> Searched:
    unreadable = sum(bool(snapshot.unreadable) for snapshot in history.snapshots)
    return _hits(history.thread, said_in(history), text, query), unreadable


def search_index(
    index: Index,
    threads: Sequence[Thread],
    text: str,
    query: ThreadQuery,
    progress: Progress,
    *,
    at_once: bool = False,
) -> Iterator[Searched]:
    """Threads are indexed as they are reached, so a search that stops early pays for little more.

    `at_once` is for a search of every thread, which also drops the deleted ones from the index.
    """
    if at_once:
        index.update_threads(None, progress, sought=text)
    done = 0

    def report(*_: object) -> None:
        progress("Searching threads", done, len(threads))

    for done, thread in enumerate(threads):
        report()
        if not at_once and done % _THREADS_AT_A_TIME == 0:
            index.update_threads(threads[done : done + _THREADS_AT_A_TIME], report, sought=text)
        candidates, unreadable = index.holding(thread, text)
        yield _hits(thread, candidates, text, query), unreadable


def _hits(thread: Thread, candidates: Iterable[Said], text: str, query: ThreadQuery) -> list[SearchHit]:
    wanted = _folded(text)
    found: dict[object, Said] = {}
    for place, said in enumerate(candidates):
        if not said.state_key and wanted in _folded(said.message.full_text) and query.spans(said.at, said.at):
            key = said.message.id or place
            # Of an edited message's wordings, show the one that stands.
            if key not in found or said.status == "present":
                found[key] = said
    return [
        SearchHit(
            thread=thread.id,
            snapshot=said.snapshot,
            message=said.message.id,
            text=said.message.text if wanted in _folded(said.message.text) else said.message.full_text,
            role=said.message.role,
            source=thread.source,
            owner=thread.owner,
            created_at=said.at,
            turn=said.turn,
            status=said.status,
            removed_in=said.went,
        )
        for said in found.values()
    ]


def _folded(text: str) -> str:
    """Not the index's `folded`, to which a lone surrogate and a question mark are the same."""
    return unicodedata.normalize("NFC", text).casefold()
