"""The contracts between tierscope and a kind of store.

A backend implements only those that its store can honour. Every method may be called from any thread,
leaves the store as it was, holds no lock once it has returned or yielded, and raises `SourceError` when
the store cannot be read.
"""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from tierscope_core.facts import Collection, Fact, FactEvent, FactPage, FactQuery, VectorSpace
from tierscope_core.progress import Progress
from tierscope_core.settings import Settings
from tierscope_core.threads import Step, Thread, ThreadQuery, ThreadState
from tierscope_core.util.ids import fits

if TYPE_CHECKING:
    from tierscope_core.recordings import ContextReader
    from tierscope_core.requests import FactRequest, ThreadRequest
    from tierscope_core.writers import ContextWriter, FactWriter, ThreadWriter

FactBatch = Callable[[], Sequence[tuple[Fact, dict[str, Any]]]]
"""Reads some facts, each with what `FactReader.stored` gives for it."""


class ThreadReader(ABC):
    forkable: bool = False
    """Whether a forked process may go on reading with it. A first search then uses several cores."""

    @abstractmethod
    def threads(self, query: ThreadQuery) -> Iterator[Thread]:
        """Yield the threads that match, the most recently updated first. Callers often stop early."""

    @abstractmethod
    def steps(self, thread: str) -> Sequence[Step]:
        """Return every snapshot, on all branches and in all subgraphs, oldest first.

        One that cannot be decoded is marked `unreadable`, and keeps its parent's messages.
        """

    @abstractmethod
    def state(self, thread: str, snapshot: str) -> ThreadState:
        """Return what the snapshot with this whole id holds. Raises `NotFound`."""

    def steps_with_progress(self, thread: str, progress: Progress) -> Sequence[Step]:
        """Like `steps`. Implement it where one thread can take over a second."""
        return self.steps(thread)

    def candidates(self, query: ThreadQuery) -> Iterator[Thread]:
        """Like `threads`, but also yields those of that time that name no owner, and may yield more."""
        return self.threads(ThreadQuery(since=query.since, until=query.until))

    def find(self, fragment: str) -> list[Thread]:
        """Return the threads whose id starts or ends with `fragment`. An exact match may stand alone."""
        return [thread for thread in self.threads(ThreadQuery()) if fits(thread.id, fragment)]

    def with_id(self, thread: str) -> list[Thread]:
        """Return what `find` does, less the threads of whose id this is only a part."""
        return [each for each in self.find(thread) if each.id == thread]

    def snapshot_ids(self, thread: str) -> list[str]:
        return [step.snapshot.id for step in self.steps(thread)]

    def metadata(self, thread: str) -> dict[str, dict[str, Any]]:
        """Return metadata by snapshot; repeats may be left out. It may be unmasked: never show it."""
        return {snapshot: self.state(thread, snapshot).metadata for snapshot in self.snapshot_ids(thread)}

    def skim(self, thread: str) -> set[str] | None:
        """Return the `full_text` of every message in `steps`, or None to have those read instead.

        Implement it where that is much cheaper: a search then passes over the threads that lack its text.
        """
        return None

    def revision_and_skim(
        self, thread: Thread, is_sought: Callable[[str], bool]
    ) -> tuple[str, set[str] | None]:
        """Return what `revisions` and `skim` do. Implement it where one read can serve both.

        The skim may end with None at a text that `is_sought`, since the steps are then read anyway.
        """
        return self.revisions([thread])[0], self.skim(thread.id)

    def sizes(self, thread: str) -> dict[str, int]:
        """Return the bytes that each snapshot takes, by id; nothing if the store cannot tell."""
        return {}

    def revision(self) -> str | None:
        """Return a text that changes whenever any thread does, and that means the same in any process."""
        return None

    def revisions(self, threads: Sequence[Thread]) -> list[str]:
        """Return, for each thread, a text that changes with anything in it, an edit in place too.

        The index reads a thread again when this changes. Implement it where that needs no decoding.
        """
        return [str(zlib.crc32(repr(list(self.steps(thread.id))).encode())) for thread in threads]


class FactReader(ABC):
    @abstractmethod
    def collections(self) -> list[Collection]:
        """Return the collections that hold facts, empty ones too, by name."""

    @abstractmethod
    def scan(self, query: FactQuery) -> Iterator[Fact]:
        """Yield the facts that match, in any order, without holding them all in memory."""

    def page(self, query: FactQuery, offset: int, limit: int | None) -> FactPage:
        """Return a slice of the facts that match, in the order of `query.ordered`."""
        first = query.first(self.scan(query), None if limit is None else offset + limit)
        return FactPage(first.facts[offset:], first.total)

    def in_order(self, query: FactQuery) -> Iterator[Fact]:
        """Yield every fact that matches, in the order of `page`. Implement it where that can stream."""
        return iter(self.page(query, 0, None).facts)

    def find(self, fragment: str) -> list[Fact]:
        """Return the facts whose id starts or ends with `fragment`. Exact matches may stand alone."""
        return [fact for fact in self.scan(FactQuery()) if fits(fact.id, fragment)]

    def count_unowned(self, collection: str | None) -> int:
        """Count the facts with no known owner, which a filter by owner leaves out."""
        # They sort last, so a store that has none need not be read through.
        query = FactQuery(collection=collection, sort="owner", reverse=True)
        if all(fact.owner is not None for fact in self.page(query, 0, 1).facts):
            return 0
        return sum(fact.owner is None for fact in self.scan(query))

    def outnumbers(self, count: int) -> bool:
        """Whether it has more facts than this. Then only those that a question needs are read.

        Implement it only where `holding`, and `scan` for one owner, are much quicker than reading every fact.
        """
        return False

    def holding(self, words: Sequence[str], limit: int) -> list[Fact]:
        """Return at most `limit` facts whose text has each of these, anywhere and in any letter case.

        The same facts must come back while the store stays the same. Prefer the newest.
        """
        first, *others = (FactQuery(text=word) for word in words)
        found = (fact for fact in self.scan(first) if all(query.matches(fact) for query in others))
        return first.first(found, limit).facts

    def revision(self) -> str | None:
        """Return a text that changes whenever a fact does, and that means the same in any process.

        With None, the index reads every fact again to find what changed.
        """
        return None

    def marks(self) -> Iterator[tuple[str, str, str]]:
        """Yield each fact's collection, its id, and a text that changes whenever the fact does.

        Implement it where that is much cheaper than `scan`: the index then reads only what has changed.
        """
        return iter(())

    def named(self, collection: str, ids: Sequence[str]) -> Iterator[Fact]:
        """Yield the facts with these whole ids, in any order."""
        wanted = set(ids)
        return (fact for fact in self.scan(FactQuery(collection=collection)) if fact.id in wanted)

    def stored(self, facts: Sequence[Fact]) -> list[dict[str, Any]]:
        """Return, as plain JSON, what else the store holds of each fact and needs to put it back as it was.

        The fact's embedding, if it has one, is a list of floats under `vector`.
        """
        return [{} for _ in facts]

    def batches(self, query: FactQuery) -> Sequence[FactBatch] | None:
        """Split `scan` and `stored` into calls that may be made in a forked process, to export on two cores.

        Implement it for a local store that holds nothing open between reads.
        """
        return None

    def without_vectors(self, collection: str, ids: Sequence[str]) -> list[str]:
        """Return those of these facts that should have a vector and have none, so no search finds them."""
        return []

    def history(self, fact: Fact) -> list[FactEvent]:
        """Return what the store itself has recorded of the fact's changes, oldest first."""
        return []

    def keeps_history(self) -> bool:
        """Whether `history` and `removed` have anything to say."""
        return False

    def removed(self) -> Iterator[Fact]:
        """Yield the deleted facts that `history` still knows, each with its last text."""
        return iter(())

    def messages(self) -> ThreadReader | None:
        """Return the store's copies of the messages that its facts were made from, if it keeps any.

        They are shown as threads only while no store with the conversations themselves is attached.
        """
        return None

    def messages_hint(self) -> str:
        """Return a sentence on what to attach so that `messages` gives some, or nothing."""
        return ""

    def owner_of(self, collection: str) -> str | None:
        """Return the person whose collection this is, if its name says so. It need not exist yet."""
        return None

    def hides_when_expired(self, fact: Fact) -> bool:
        """Whether the store, or the library around it, stops serving this fact at its expiry."""
        return False

    def enters_prompts(self, fact: Fact) -> bool:
        """Whether the library itself may put this fact into a prompt, which no tool call would show."""
        return False

    def expiry_fault(self, fact: Fact) -> str | None:
        """Return a sentence on why the store will never act on the fact's expiry, if it knows better."""
        return None

    def vector_space(self, collection: str) -> VectorSpace | None:
        """Return None if the collection keeps no vectors."""
        return None


class People(NamedTuple):
    """What the newest threads say of who uses the agent."""

    owners: frozenset[str] = frozenset()
    thread_ids: tuple[str, ...] = ()
    """Those of the threads that name no owner."""


class Store(ABC):
    """One attached source. A tier that it does not hold stays None."""

    kind: str
    location: str
    """An absolute path, or a URL without its secrets."""
    contexts: "ContextReader | None" = None
    threads: ThreadReader | None = None
    facts: FactReader | None = None
    why_read_only: str = ""
    """The reason and the way out, where a store has no writers on purpose. A refusal ends with it."""
    unsearchable: str = ""
    """What it holds beyond the reach of any reader, and how to erase that. Every `forget` then says so."""
    warn: Callable[[str], None] = staticmethod(lambda warning: None)
    """Tells the user of something met while reading. The workspace sets it, after `attach`."""

    people: "Callable[[], People]" = staticmethod(lambda: People())
    """Whom the other stores know. The workspace sets it, after `attach`."""

    @property
    def encrypted(self) -> bool:
        """Whether any of its content is decrypted on reading. Its index is then never written to disk."""
        return False

    @property
    def identity(self) -> str:
        """Names the store in tierscope's own state. An undo is refused against any other."""
        return self.location

    @property
    def thread_writer(self) -> "ThreadWriter | None":
        """None where threads are only read. Import the writer here, so that reading never loads it."""
        return None

    @property
    def context_writer(self) -> "ContextWriter | None":
        return None

    @property
    def fact_writer(self) -> "FactWriter | None":
        return None

    def takes(self, request: "type[FactRequest]") -> bool:
        """Whether this kind of change to a fact is ever possible. Override it to avoid loading the writer."""
        writer = self.fact_writer
        return writer is not None and (writer.erases or not writer.refusal("", request))

    def accepts(self, request: "type[ThreadRequest]") -> bool:
        """Whether this kind of change to a thread is ever possible."""
        return self.thread_writer is not None and request in self.thread_writer.accepts

    @abstractmethod
    def version(self) -> Hashable:
        """Return a value that changes whenever the content does. It is polled, so it must be cheap."""

    def adopt(self, file: str) -> bool:
        """Take a file that is no store by itself, such as Mem0's history. Return False if it does not fit."""
        return False

    def holds(self, path: str) -> bool:
        """Whether this file or folder, directly in the store's folder, is its own. A search passes it by."""
        return False

    def details(self) -> dict[str, object]:
        """Return what `status` should say of the store, such as its format."""
        return {}

    def gaps(self) -> list[str]:
        """Return a sentence on each part that the readers have left out, such as bad lines or past a cap.

        While there is one, `forget`, the rules and `doctor` do not claim to have seen everything.
        """
        return []

    def close(self) -> None:  # noqa: B027  (a store may hold nothing open)
        """Let go of files and connections."""


class Backend(Protocol):
    """What an entry point in the group `tierscope.backends` names: usually a module.

    It may also have `attach_named`, which is like `attach` but is asked only about a file that the user
    named and that no backend took. That may read much more, and may say what the file lacks.

    `HIDDEN_FOLDERS` may name the library's own hidden folders, which a search then enters. A function
    `default_places` may list the paths outside a project where the library stores by default. Those are
    suggested under the name `LIBRARY`, and never attached by guess. A function `part_of` may say what a
    file is that a store would `adopt`, and what to name with it. It returns None for any other file.
    """

    def attach(self, source: str, settings: Settings) -> Store | None:
        """Open an absolute path or a URL, or return None if it is another kind of store.

        It is asked about every source and every file in a searched folder, so it should import and read
        little before it says None. It never creates anything. Raises `SourceError` for a store of its
        kind that cannot be read.
        """
