"""Bring one store's part of the index up to date.

While a store's revision stays the same, nothing of it is read. Once it moves, each thread and fact is
compared with the store by a checksum, which is much cheaper than decoding. Those that differ are read again.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from tierscope.index.entries import (
    digest,
    encoded,
    fact_entry,
    fact_unit,
    said_entry,
    skimmed_entry,
    thread_unit,
)
from tierscope.index.file import SKIMMED, SKIMMED_MARK, Among, IndexFile
from tierscope.index.passages import said_in
from tierscope_core.backend import FactReader, ThreadReader
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.history import History
from tierscope_core.progress import Progress
from tierscope_core.text.terms import folded
from tierscope_core.threads import Thread, ThreadQuery

_FACT_UNIT, _ALL_FACTS, _ALL_THREADS = "fact:", "facts", "threads"
_REVISION_OF = "revision of "
_THREADS_IN_A_CHECK = 200
_FACTS_IN_A_BATCH = 5000
_COLLECTIONS_READ_SINGLY = 100


def unreadable_snapshots(stamp: str) -> int:
    return int(stamp.partition(" ")[2] or 0)


class Update:
    """Each batch is committed by itself, so an update that is cancelled keeps what it has done."""

    def __init__(self, file: IndexFile, meaning: str, progress: Progress) -> None:
        """`meaning` stands for the settings by which stores are read."""
        self._file = file
        self._meaning = meaning
        self._progress = progress
        self._generation = file.database.generation()

    def threads(
        self, reader: ThreadReader, only: Sequence[Thread] | None = None, sought: str | None = None
    ) -> None:
        """With `sought`, a thread that lacks that text is no more than skimmed."""
        whole = self._stamp(reader.revision())
        if self._is_current(_ALL_THREADS, whole):
            return
        threads = list(reader.threads(ThreadQuery())) if only is None else only
        units = [thread_unit(thread.id) for thread in threads]
        if only is None:
            kept = {*units, *(_REVISION_OF + unit for unit in units)}
            prefixes = thread_unit(""), _REVISION_OF
            self._remove(
                name for prefix in prefixes for name in self._file.stamps(prefix) if name not in kept
            )
        known, stamps = self._file.stamps_of(units), self._thread_stamps(reader, threads, whole)
        changed = [
            (thread, stamp, held)
            for thread, unit, stamp in zip(threads, units, stamps, strict=True)
            if (held := known.get(unit, "").partition(" ")[0]) != stamp
        ]
        read: dict[Thread, str] = {}
        for done, (thread, stamp, held) in enumerate(changed):
            self._progress("Indexing threads", done, len(changed))
            unit = thread_unit(thread.id)
            if (
                sought is not None
                and self._skim(reader, thread, stamp, held)
                and not list(self._file.scan(Among([SKIMMED], unit=unit), folded(sought)))
            ):
                continue
            history = History(thread, reader.steps(thread.id))
            unreadable = sum(bool(snapshot.unreadable) for snapshot in history.snapshots)
            entries = [*map(said_entry, said_in(history))]
            self._file.replace([(unit, f"{stamp} {unreadable}", entries)], self._generation)
            read[thread] = stamp
        if read and whole and whole != self._stamp(reader.revision()):
            # What was read may be newer than its stamp, which a restored backup would then match.
            now = zip(read, self._thread_stamps(reader, [*read], None), strict=True)
            self._file.distrust([thread_unit(t.id) for t, stamp in now if stamp != read[t]], self._generation)
        self._finish(_ALL_THREADS, whole if only is None and len(read) == len(changed) else None)

    def facts(self, reader: FactReader) -> None:
        whole = self._stamp(reader.revision())
        if self._is_current(_ALL_FACTS, whole):
            return
        known = self._file.stamps(_FACT_UNIT)
        self._remove(known.keys() - self._read_facts(reader, known))
        self._finish(_ALL_FACTS, whole)

    def drop(self, tier: str) -> None:
        """For a store that holds no `threads`, or no `facts`. What was at its place before may have."""
        prefixes = [_FACT_UNIT] if tier == _ALL_FACTS else [thread_unit(""), _REVISION_OF]
        self._remove(name for prefix in (tier, *prefixes) for name in self._file.stamps(prefix))
        self._finish(tier, None)

    def distrust_facts(self, facts: Iterable[Fact]) -> None:
        """Have the next update read these again, whatever the store's revision and marks say."""
        self._remove([_ALL_FACTS, *(fact_unit(fact.collection, fact.id) for fact in facts)])

    def _read_facts(self, reader: FactReader, known: dict[str, str]) -> Iterable[str]:
        """Write those that have changed, and return the units of all."""
        marks: dict[str, str] = {}
        written: defaultdict[str, list[str]] = defaultdict(list)
        for collection, fact_id, mark in reader.marks():
            name = fact_unit(collection, fact_id)
            marks[name] = mark = f" {self._meaning}{mark}"
            if not known.get(name, "").endswith(mark):
                written[collection].append(fact_id)
        total = sum(map(len, written.values()))
        if marks and total <= _FACTS_IN_A_BATCH and len(written) <= _COLLECTIONS_READ_SINGLY:
            facts = (fact for collection, ids in written.items() for fact in reader.named(collection, ids))
            self._put(facts, total, known, marks)
            return marks
        total = sum(collection.facts for collection in reader.collections())
        return self._put(reader.scan(FactQuery()), total, known, marks)

    def _thread_stamps(self, reader: ThreadReader, threads: Sequence[Thread], whole: str | None) -> list[str]:
        """A thread's revision may take all its bytes to tell, so it is kept until the store's own moves."""
        stamps: list[str] = []
        for start in range(0, len(threads), _THREADS_IN_A_CHECK):
            some = threads[start : start + _THREADS_IN_A_CHECK]
            names = [_REVISION_OF + thread_unit(thread.id) for thread in some]
            held = self._file.stamps_of(names) if whole else {}
            unchecked = {
                name: thread
                for name, thread in zip(names, some, strict=True)
                if not held.get(name, "").startswith(f"{whole} ")
            }
            for name, revision in zip(unchecked, reader.revisions([*unchecked.values()]), strict=True):
                held[name] = f"{whole} {digest(encoded(revision))}"
            if whole:
                self._file.replace([(name, held[name], ()) for name in unchecked], self._generation)
            for name, thread in zip(names, some, strict=True):
                stamps.append(digest(encoded((self._meaning, thread, held[name].partition(" ")[2]))))
        return stamps

    def _remove(self, units: Iterable[str]) -> None:
        self._file.replace([(name, None, ()) for name in units], self._generation)

    def _skim(self, reader: ThreadReader, thread: Thread, stamp: str, held: str) -> bool:
        """Whether the thread now stands skimmed. One that was indexed in full stays so."""
        if held == SKIMMED_MARK + stamp:
            return True
        if held and not held.startswith(SKIMMED_MARK):
            return False
        texts = reader.skim(thread.id)
        return texts is not None and self._file.put_skimmed(
            thread_unit(thread.id), stamp, skimmed_entry(texts), self._generation
        )

    def _put(
        self, facts: Iterator[Fact], total: int, known: dict[str, str], marks: dict[str, str]
    ) -> set[str]:
        """Write those that differ, and return the units of all."""
        seen: set[str] = set()
        facts = (fact for fact in facts if not fact.logged)
        while batch := list(islice(facts, _FACTS_IN_A_BATCH)):
            self._progress("Indexing facts", len(seen), total)
            fresh = []
            for fact in batch:
                name, data = fact_unit(fact.collection, fact.id), encoded(fact)
                seen.add(name)
                if known.get(name) != (stamp := digest(data) + marks.get(name, "")):
                    fresh.append((name, stamp, [fact_entry(fact, data)]))
            self._file.replace(fresh, self._generation)
        return seen

    def _stamp(self, revision: str | None) -> str | None:
        return revision and digest(encoded((self._meaning, revision)))

    def _is_current(self, unit: str, stamp: str | None) -> bool:
        """An old stamp goes before anything else changes, since its settings or store may come back."""
        held = self._file.stamps(unit).get(unit)
        if held not in (None, stamp):
            self._remove([unit])
        return held is not None and held == stamp

    def _finish(self, unit: str, stamp: str | None) -> None:
        self._file.sweep(self._generation)
        if stamp:
            self._file.replace([(unit, stamp, ())], self._generation)
