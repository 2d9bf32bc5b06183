"""Bring one store's part of the index up to date.

Changes are found by cheap marks. They miss an edit by hand to an old snapshot that keeps its length, and one
to a Chroma row if the agent has also written meanwhile.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from tierscope.index.entries import digest, encoded, fact_entry, said_entry, skimmed_entry, thread_unit
from tierscope.index.file import SKIMMED, SKIMMED_MARK, Among, IndexFile, storable
from tierscope.index.passages import said_in
from tierscope_core.backend import FactReader, ThreadReader
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.history import History
from tierscope_core.progress import Progress
from tierscope_core.text.terms import folded
from tierscope_core.threads import Thread, ThreadQuery

_FACT_UNIT, _ALL_FACTS, _ALL_THREADS = "fact:", "facts", "threads"
_FACTS_IN_A_BATCH = 5000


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
        known = self._file.stamps(thread_unit(""))
        threads = list(reader.threads(ThreadQuery())) if only is None else only
        changed = []
        for thread, revision in zip(threads, reader.revisions(threads), strict=True):
            stamp = digest(encoded((self._meaning, thread, revision)))
            if (held := known.pop(thread_unit(thread.id), "").partition(" ")[0]) != stamp:
                changed.append((thread, stamp, held))
        if only is None and known:
            self._file.replace([(name, None, ()) for name in known], self._generation)
        for done, (thread, stamp, held) in enumerate(changed):
            self._progress("Indexing threads", done, len(changed))
            unit = thread_unit(thread.id)
            if (
                sought is not None
                and self._skim(reader, thread, stamp, held)
                and not list(self._file.scan(Among([SKIMMED], unit=unit), folded(sought)))
            ):
                whole = None
                continue
            history = History(thread, reader.steps(thread.id))
            unreadable = sum(bool(snapshot.unreadable) for snapshot in history.snapshots)
            entries = [*map(said_entry, said_in(history))]
            self._file.replace([(unit, f"{stamp} {unreadable}", entries)], self._generation)
        self._finish(_ALL_THREADS, whole if only is None else None)

    def facts(self, reader: FactReader) -> None:
        whole = self._stamp(reader.revision())
        if self._is_current(_ALL_FACTS, whole):
            return
        known = self._file.stamps(_FACT_UNIT)
        marks: dict[str, str] = {}
        written: defaultdict[str, list[str]] = defaultdict(list)
        for collection, fact_id, mark in reader.marks():
            name = _fact_unit(collection, fact_id)
            marks[name] = mark = f" {self._meaning}{mark}"
            if not known.get(name, "").endswith(mark):
                written[collection].append(fact_id)
        total, gone = sum(map(len, written.values())), known.keys() - marks.keys()
        # A change that the marks do not explain, such as an edit by hand, could be in any fact.
        if marks and (total or gone) and total <= _FACTS_IN_A_BATCH:
            facts = (fact for collection, ids in written.items() for fact in reader.named(collection, ids))
            self._put(facts, total, known, marks)
        else:
            total = sum(collection.facts for collection in reader.collections())
            gone = known.keys() - self._put(reader.scan(FactQuery()), total, known, marks)
        self._file.replace([(name, None, ()) for name in gone], self._generation)
        self._finish(_ALL_FACTS, whole)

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
                name, data = _fact_unit(fact.collection, fact.id), encoded(fact)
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
            self._file.replace([(unit, None, ())], self._generation)
        return held is not None and held == stamp

    def _finish(self, unit: str, stamp: str | None) -> None:
        self._file.sweep(self._generation)
        if stamp:
            self._file.replace([(unit, stamp, ())], self._generation)


def _fact_unit(collection: str, fact_id: str) -> str:
    return storable(f"{_FACT_UNIT}{len(collection)}:{collection}{fact_id}")
