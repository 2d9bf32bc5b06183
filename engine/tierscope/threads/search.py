"""Find text in everything that a thread ever held."""

from collections.abc import Iterable, Iterator, Sequence

from tierscope.index.index import Index
from tierscope.index.passages import Said, said_in
from tierscope_core.history import History
from tierscope_core.progress import Progress
from tierscope_core.threads import SearchHit, Thread, ThreadQuery
from tierscope_core.util.letter_case import caseless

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
    """Search thread by thread, indexing as it goes, so that a search that stops early is cheap.

    `at_once` indexes every thread first, which also drops deleted threads from the index.
    """
    if at_once:
        index.update_threads(None, progress, search_text=text)
    done = 0

    def report(*_: object) -> None:
        progress("Searching threads", done, len(threads))

    for done, thread in enumerate(threads):
        report()
        if not at_once and done % _THREADS_AT_A_TIME == 0:
            index.update_threads(threads[done : done + _THREADS_AT_A_TIME], report, search_text=text)
        candidates, unreadable = index.containing(thread, text)
        yield _hits(thread, candidates, text, query), unreadable


def _hits(thread: Thread, candidates: Iterable[Said], text: str, query: ThreadQuery) -> list[SearchHit]:
    wanted = caseless(text)
    found: dict[object, Said] = {}
    for place, said in enumerate(candidates):
        if (
            not said.state_key
            and wanted in caseless(said.message.full_text)
            and query.spans(said.at, said.at)
        ):
            key = said.message.id or place
            # If a message was edited, prefer its current text.
            if key not in found or said.status == "present":
                found[key] = said
    return [
        SearchHit(
            thread=thread.id,
            snapshot=said.snapshot,
            message=said.message.id,
            text=said.message.text if wanted in caseless(said.message.text) else said.message.full_text,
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
