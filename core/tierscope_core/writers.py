"""The contracts for changing a store. The executor alone calls the methods that write."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Literal

from tierscope_core.forgetting import Forgetting, Leftover
from tierscope_core.plans import Change, Effect
from tierscope_core.progress import Progress
from tierscope_core.requests import FactRequest, ThreadRequest

ChangeStatus = Literal["before", "after", "partly", "neither"]
"""`partly` is for a store without transactions, where a change can be cut short between its rows."""

Embed = Callable[[str, Sequence[str]], list[list[float]]]
"""Gives the vectors of texts for a collection, from an embedder verified against it. Raises `Refused`."""


class Writer(ABC):
    sqlite_files: Sequence[Path] = ()
    """The SQLite files that it writes, so that the next start can recover them after a kill."""

    @abstractmethod
    def apply(self, change: Change) -> None:
        """Write the change in one transaction.

        Raises `Refused`, with nothing written, if what it was prepared from has changed, or if the store is
        no longer safe to write. A store without transactions raises `Incomplete` once it may have written.
        """

    @abstractmethod
    def status(self, change: Change) -> ChangeStatus:
        """Read whether the change's own rows are as they were before it, or as it leaves them."""

    @abstractmethod
    def reverse(self, change: Change) -> Change:
        """Prepare the change that puts back exactly the rows that were there. It needs no `effects`.

        Raises `Refused` if the agent has written to those threads or facts since, or if it is not safe now.
        """

    @abstractmethod
    def mentions(self, change: Change, forgetting: Forgetting) -> bool:
        """Whether the change's data holds what is being forgotten. If it cannot be told, say yes."""

    def remnants(self, forgetting: Forgetting) -> list[Effect]:
        """Describe, without writing, what `scrub` will erase that no reader shows, such as a history."""
        return []

    def scrub(self, forgetting: Forgetting) -> list[str]:
        """After a forget's changes, drop the old bytes from logs, indexes and free pages.

        Return sentences on what the store may still hold that cannot be checked or removed.
        """
        return []

    def leftovers(self, forgetting: Forgetting) -> list[str]:
        """Name each place that holds the text or something of the owner. It only reads.

        It is asked after `scrub`, and by `forget --check` with nothing erased. The caller searches the raw
        bytes of `sqlite_files` and the readers' own content as well.
        """
        return []

    def doubts(self, forgetting: Forgetting) -> list[Leftover]:
        """Name each place that may hold it, but cannot be searched or tied to an owner. It only reads."""
        return []

    def reclaim(self) -> int:
        """Give free space back to the disk, and return how many bytes."""
        return 0


class FactWriter(Writer):
    erases: bool = True
    """False where `DeleteFact` only invalidates: the fact stays as history, and `forget` cannot reach it."""
    keeps_metadata: bool = True
    """False where a fact has no place for new metadata, an expiry or a pin, so such an edit is refused."""

    @abstractmethod
    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        """Work out the change without writing; None if the store is already so. A fact is named once.

        Raises `Refused` with the ways out if the store cannot take it, or not safely now; `InvalidInput`
        for a value that it cannot hold.
        """

    def refusal(self, collection: str, request: type[FactRequest]) -> str | None:
        """Say why this kind of request would be refused just now, or None."""
        return None


class ContextWriter(Writer):
    @abstractmethod
    def prepare(self, forgetting: Forgetting, threads: Sequence[str]) -> Change | None:
        """Work out, without writing, how to erase it from recorded requests; None if none holds it.

        `threads` are the owner's, for requests that name no owner themselves.
        """

    def prepare_removal(self, threads: Collection[str]) -> Change | None:
        """Work out how to remove the requests of threads that are being deleted. It can be undone."""
        return None


class ThreadWriter(Writer):
    accepts: frozenset[type[ThreadRequest]]
    """The kinds of request that the store can honour."""

    @abstractmethod
    def prepare(self, requests: Sequence[ThreadRequest], progress: Progress) -> Change | None:
        """Work out the change without writing; None if the store is already so. A thread is named once.

        The caller describes what happens to messages. The effects here say what happens to snapshots and,
        for `Blank`, to each thread. Raises `Refused` if a thread has moved on or cannot be decoded.
        """
