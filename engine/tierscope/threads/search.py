"""Find text in everything that a thread ever held."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing

from tierscope.index.index import Index
from tierscope.index.passages import Said, said_in
from tierscope_core.backend import ThreadReader
from tierscope_core.history import History
from tierscope_core.progress import Progress
from tierscope_core.threads import SearchHit, Thread, ThreadQuery
from tierscope_core.util.forks import usable_cores
from tierscope_core.util.letter_case import caseless

Searched = tuple[list[SearchHit], int]
"""One thread's hits, and how many of its snapshots could not be read."""


def search_history(history: History, text: str, query: ThreadQuery) -> Searched:
    return _hits(history.thread, said_in(history), text, query), history.unreadable


def search_index(
    index: Index,
    readers: Mapping[str, ThreadReader],
    threads: Sequence[Thread],
    text: str,
    query: ThreadQuery,
    progress: Progress,
) -> Generator[Searched, None, None]:
    """Search thread by thread, indexing as it goes, so that a search that stops early is cheap."""
    done = 0

    def report(*_: object) -> None:
        progress("Searching threads", done, len(threads))

    own = {source: [thread for thread in threads if thread.source == source] for source in readers}
    # Only one store gets the cores, so that the number of processes does not grow with that of stores.
    largest = max(own, key=lambda source: sum(thread.snapshots for thread in own[source]), default=None)
    with ExitStack() as stack:
        updates = {}
        for source, its in own.items():
            cores = usable_cores() if source == largest else 1
            update = index.update_for_search(
                source, its, text, report, cores=cores, are_all=query == ThreadQuery()
            )
            updates[source] = stack.enter_context(closing(update))
        for thread in threads:
            report()
            next(updates[thread.source])
            if (found := index.containing(thread, text)) is None:
                yield search_history(History(thread, readers[thread.source].steps(thread.id)), text, query)
            else:
                yield _hits(thread, found[0], text, query), found[1]
            done += 1
        # A store with no thread left has yet to drop those that the index holds.
        for update in updates.values():
            next(update, None)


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
