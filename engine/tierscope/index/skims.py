"""What a search keeps of a thread: its texts as one, and its messages too once a search has needed them.

It costs a fraction of indexing the thread in full, since no text is split into terms.
"""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

import msgspec

from tierscope.index.file import SKIMMED, PassageRow
from tierscope.index.passages import AllSaid, encoded, said_in
from tierscope_core.backend import ThreadReader
from tierscope_core.history import History
from tierscope_core.text.terms import folded
from tierscope_core.threads import Thread
from tierscope_core.util.forks import forked_map

_SNAPSHOTS_FOR_A_WORKER = 1000
"""Fewer are read in less time than a fork takes to pay off."""


class Skim(NamedTuple):
    folded: str
    said: bytes = b""
    """An encoded `AllSaid`. Without it, a skim can only show that the thread lacks a text."""
    unreadable: int = 0

    def row(self) -> PassageRow:
        return PassageRow(SKIMMED, None, None, self.folded, (), self.said)

    def stamp(self, of_thread: str) -> str:
        return f"{of_thread} {self.unreadable}" if self.said else of_thread


def of_texts(texts: Iterable[str]) -> Skim:
    return Skim(folded("\n".join(texts)))


def of_history(reader: ThreadReader, thread: Thread) -> Skim:
    history = History(thread, reader.steps(thread.id))
    said = [each for each in said_in(history) if not each.state_key]
    texts = of_texts(each.message.full_text for each in said)
    return Skim(texts.folded, encoded(AllSaid(said)), history.unreadable)


def enough_for(sought: str, reader: ThreadReader, thread: Thread, texts: set[str] | None) -> Skim:
    """`texts` are what the reader's own skim gave."""
    if texts is not None and folded(sought) not in (skim := of_texts(texts)).folded:
        return skim
    return of_history(reader, thread)


def first_skims(
    sought: str, reader: ThreadReader, threads: Sequence[Thread], cores: int
) -> Generator[tuple[str, Skim], None, None]:
    """The revision and the skim of each thread, read ahead on several cores."""

    wanted = folded(sought)

    def work(thread: Thread) -> bytes:
        revision, texts = reader.revision_and_skim(thread, lambda text: wanted in folded(text))
        return msgspec.msgpack.encode((revision, enough_for(sought, reader, thread, texts)))

    workers = min(cores, sum(thread.snapshots for thread in threads) // _SNAPSHOTS_FOR_A_WORKER)
    with closing(forked_map(work, threads, max(1, workers))) as results:
        yield from map(msgspec.msgpack.Decoder(tuple[str, Skim]).decode, results)
