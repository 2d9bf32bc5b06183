"""Bring one store's part of the index up to date.

While a store's revision stays the same, nothing of it is read. Once it moves, each thread and fact is
compared with the store by a checksum, which is much cheaper than decoding. Those that differ are read again.
"""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing

from tierscope.index import skims
from tierscope.index.file import SKIMMED, SKIMMED_MARK, IndexFile, PassageFilter, is_skimmed, thread_unit
from tierscope.index.passages import digest, encoded, fact_row, fact_unit, thread_rows
from tierscope_core.backend import FactReader, ThreadReader
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.history import History
from tierscope_core.kit.batches import batched, batched_by_weight
from tierscope_core.progress import Progress
from tierscope_core.text.terms import folded
from tierscope_core.threads import Thread, ThreadQuery

_FACT_UNIT, _ALL_FACTS, _ALL_THREADS = "fact:", "facts", "threads"
_REVISION_OF, OWNER_OF, INCIDENTS_IN = "revision of ", "note on ", "incidents in "
_NOTES = _REVISION_OF, OWNER_OF, INCIDENTS_IN
"""What is kept about a thread, and goes with it."""
_THREADS_IN_A_CHECK = 200
_SNAPSHOTS_IN_A_SKIM = 1000
"""A search answers batch by batch, so this many must take only a moment."""
_FACTS_IN_A_BATCH = 5000
_COLLECTIONS_READ_SINGLY = 100


def unreadable_snapshots(stamp: str) -> int:
    return int(stamp.partition(" ")[2] or 0)


class Updater:
    """Each batch is committed by itself, so an update that is cancelled keeps what it has done."""

    def __init__(self, file: IndexFile, settings_digest: str, progress: Progress) -> None:
        """`settings_digest` changes with any setting that affects how a store is read."""
        self._file = file
        self._settings_digest = settings_digest
        self._progress = progress
        self._generation = file.generation()

    def threads(self, reader: ThreadReader, only: Sequence[Thread] | None = None) -> None:
        store_stamp = self._stamp(reader.revision())
        if self._is_current(_ALL_THREADS, store_stamp):
            return
        threads = list(reader.threads(ThreadQuery())) if only is None else only
        units = [thread_unit(thread.id) for thread in threads]
        if only is None:
            self._keep_only(threads)
        known, stamps = self._file.stamps_of(units), self._thread_stamps(reader, threads, store_stamp)
        changed = [
            (thread, unit, stamp)
            for thread, unit, stamp in zip(threads, units, stamps, strict=True)
            if known.get(unit, "").partition(" ")[0] != stamp
        ]
        for done, (thread, unit, stamp) in enumerate(changed):
            self._progress("Indexing threads", done, len(changed))
            history = History(thread, reader.steps(thread.id))
            entries = thread_rows(history)
            self._file.replace([(unit, f"{stamp} {history.unreadable}", entries)], self._generation)
        self._doubt(reader, {thread: stamp for thread, _, stamp in changed}, store_stamp)
        self._finish(_ALL_THREADS, store_stamp if only is None else None)

    def for_search(
        self, reader: ThreadReader, threads: Sequence[Thread], text: str, *, cores: int, are_all: bool
    ) -> Generator[Thread, None, None]:
        """Yield each thread once the index can tell which of its messages hold the text.

        It indexes none in full that is not so already. If these `are_all`, deleted threads are dropped.
        """
        store_stamp = self._stamp(reader.revision())
        if self._is_current(_ALL_THREADS, store_stamp):
            yield from threads
            return
        if are_all:
            self._keep_only(threads)
            self._finish(_ALL_THREADS, None)
        known = self._file.stamps_of(thread_unit(thread.id) for thread in threads)
        new = dict.fromkeys(t for t in threads if reader.forkable and thread_unit(t.id) not in known)
        batches = batched_by_weight(threads, lambda t: t.snapshots, _SNAPSHOTS_IN_A_SKIM, _THREADS_IN_A_CHECK)
        with closing(skims.first_skims(text, reader, [*new], cores)) as ahead:
            for batch in batches:
                self._skim_for_search(
                    reader, batch, text, store_stamp, {t: next(ahead) for t in batch if t in new}
                )
                yield from batch

    def facts(self, reader: FactReader) -> None:
        store_stamp = self._stamp(reader.revision())
        if self._is_current(_ALL_FACTS, store_stamp):
            return
        known = self._file.stamps(_FACT_UNIT)
        self._remove(known.keys() - self._read_facts(reader, known))
        self._finish(_ALL_FACTS, store_stamp)

    def drop(self, tier: str) -> None:
        """Remove a tier that the store does not hold. An earlier store at the same place may have held it."""
        prefixes = [_FACT_UNIT] if tier == _ALL_FACTS else [thread_unit(""), *_NOTES]
        self._remove(name for prefix in (tier, *prefixes) for name in self._file.stamps(prefix))
        self._finish(tier, None)

    def invalidate_facts(self, facts: Iterable[Fact]) -> None:
        """Have the next update read these again, whatever the store's revision and marks say."""
        self._remove([_ALL_FACTS, *(fact_unit(fact.collection, fact.id) for fact in facts)])

    def _read_facts(self, reader: FactReader, known: dict[str, str]) -> Iterable[str]:
        """Index the facts that have changed, and return the unit names of all facts."""
        marks: dict[str, str] = {}
        written: defaultdict[str, list[str]] = defaultdict(list)
        for collection, fact_id, mark in reader.marks():
            name = fact_unit(collection, fact_id)
            marks[name] = mark = f" {self._settings_digest}{mark}"
            if not known.get(name, "").endswith(mark):
                written[collection].append(fact_id)
        total = sum(map(len, written.values()))
        if marks and total <= _FACTS_IN_A_BATCH and len(written) <= _COLLECTIONS_READ_SINGLY:
            facts = (fact for collection, ids in written.items() for fact in reader.named(collection, ids))
            self._put(facts, total, known, marks)
            return marks
        total = sum(collection.facts for collection in reader.collections())
        return self._put(reader.scan(FactQuery()), total, known, marks)

    def _thread_stamps(
        self,
        reader: ThreadReader,
        threads: Sequence[Thread],
        store_stamp: str | None,
        at_hand: Mapping[Thread, str] | None = None,
    ) -> list[str]:
        """A thread's revision can be slow to compute, so it is cached until the store's revision changes."""
        stamps: list[str] = []
        revisions = dict(at_hand or {})
        for some in batched(threads, _THREADS_IN_A_CHECK):
            names = [_REVISION_OF + thread_unit(thread.id) for thread in some]
            held = self._file.stamps_of(names) if store_stamp else {}
            unchecked = {
                name: thread
                for name, thread in zip(names, some, strict=True)
                if not held.get(name, "").startswith(f"{store_stamp} ")
            }
            if asked := [thread for thread in unchecked.values() if thread not in revisions]:
                revisions.update(zip(asked, reader.revisions(asked), strict=True))
            for name, thread in unchecked.items():
                held[name] = f"{store_stamp} {digest(encoded(revisions[thread]))}"
            if store_stamp:
                self._file.replace([(name, held[name], ()) for name in unchecked], self._generation)
            for name, thread in zip(names, some, strict=True):
                stamps.append(digest(encoded((self._settings_digest, thread, held[name].partition(" ")[2]))))
        return stamps

    def _remove(self, units: Iterable[str]) -> None:
        self._file.replace([(name, None, ()) for name in units], self._generation)

    def _skim_for_search(
        self,
        reader: ThreadReader,
        threads: Sequence[Thread],
        text: str,
        store_stamp: str | None,
        ahead: Mapping[Thread, tuple[str, skims.Skim]],
    ) -> None:
        """`ahead` has the revisions and skims of those threads that have been read already."""
        revisions = {thread: revision for thread, (revision, _) in ahead.items()}
        stamps = dict(zip(threads, self._thread_stamps(reader, threads, store_stamp, revisions), strict=True))
        known = self._file.stamps_of(thread_unit(thread.id) for thread in threads)
        made = {thread: skim for thread, (_, skim) in ahead.items()}
        outdated = set()
        for done, thread in enumerate(threads):
            self._progress("Searching threads", done, len(threads))
            unit = thread_unit(thread.id)
            held, has_said, _ = known.get(unit, "").partition(" ")
            if thread in made or held == stamps[thread]:
                continue
            if held and not is_skimmed(held):
                outdated.add(unit)
            elif held != SKIMMED_MARK + stamps[thread]:
                made[thread] = skims.enough_for(text, reader, thread, reader.skim(thread.id))
            elif not has_said and self._skim_holds(thread, text):
                made[thread] = skims.of_history(reader, thread)
        rows = [(thread_unit(t.id), skim.stamp(stamps[t]), skim.row()) for t, skim in made.items()]
        outdated |= self._file.put_skimmed(rows, self._generation)
        self._doubt(reader, {t: stamps[t] for t, skim in made.items() if skim.said}, store_stamp)
        if outdated:
            self.threads(reader, [thread for thread in threads if thread_unit(thread.id) in outdated])

    def _skim_holds(self, thread: Thread, text: str) -> bool:
        return bool([*self._file.scan(PassageFilter([SKIMMED], thread=thread.id), folded(text))])

    def _doubt(self, reader: ThreadReader, read: Mapping[Thread, str], store_stamp: str | None) -> None:
        """If the store changed meanwhile, a thread's stamp may be older than its rows, and match a backup."""
        if read and store_stamp and store_stamp != self._stamp(reader.revision()):
            now = zip(read, self._thread_stamps(reader, [*read], None), strict=True)
            self._file.invalidate(
                [thread_unit(t.id) for t, stamp in now if stamp != read[t]], self._generation
            )

    def _keep_only(self, threads: Sequence[Thread]) -> None:
        kept = {prefix + thread_unit(thread.id) for thread in threads for prefix in ("", *_NOTES)}
        prefixes = thread_unit(""), *_NOTES
        self._remove(name for prefix in prefixes for name in self._file.stamps(prefix) if name not in kept)

    def _put(
        self, facts: Iterator[Fact], total: int, known: dict[str, str], marks: dict[str, str]
    ) -> set[str]:
        """Index the facts whose stamps differ, and return the unit names of all that were seen."""
        seen: set[str] = set()
        for batch in batched((fact for fact in facts if not fact.logged), _FACTS_IN_A_BATCH):
            self._progress("Indexing facts", len(seen), total)
            fresh = []
            for fact in batch:
                name, data = fact_unit(fact.collection, fact.id), encoded(fact)
                seen.add(name)
                if known.get(name) != (stamp := digest(data) + marks.get(name, "")):
                    fresh.append((name, stamp, [fact_row(fact, data)]))
            self._file.replace(fresh, self._generation)
        return seen

    def _stamp(self, revision: str | None) -> str | None:
        return revision and digest(encoded((self._settings_digest, revision)))

    def _is_current(self, unit: str, stamp: str | None) -> bool:
        """True if the stamp is unchanged. An old stamp is removed first, since old data may come back."""
        held = self._file.stamps(unit).get(unit)
        if held not in (None, stamp):
            self._remove([unit])
        return held is not None and held == stamp

    def _finish(self, unit: str, stamp: str | None) -> None:
        self._file.purge_deleted_terms(self._generation)
        if stamp:
            self._file.replace([(unit, stamp, ())], self._generation)
