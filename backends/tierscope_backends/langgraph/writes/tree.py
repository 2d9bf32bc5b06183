"""The shape of one thread, without its content."""

import secrets
import uuid
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tierscope_backends.langgraph.blobs import BlobKey
from tierscope_backends.langgraph.checkpoint import (
    DELTA_COUNTERS,
    ROOT,
    CheckpointRow,
    WriteRow,
    layout_of,
    time_of_id,
)
from tierscope_backends.langgraph.tables import CheckpointTables
from tierscope_core.errors import Refused


class ParentLink(NamedTuple):
    parent: str | None
    caller: str | None
    """For a subgraph's row, the snapshot of the top graph that it ran under."""


class CheckpointTree:
    def __init__(self, tables: CheckpointTables, thread: str) -> None:
        self.thread = thread
        self.tables = tables
        self._keys = tables.keys(thread)
        self.links: dict[str, dict[str, ParentLink]] = defaultdict(dict)
        """By namespace and id, oldest first."""
        self.delta_channels: dict[str, set[str]] = defaultdict(set)
        self.deep_agents: set[str] = set()
        """The namespaces in which Deep Agents has run."""
        top = [key.id for key in self._keys if key.ns == ROOT]
        for row in self.rows(complete=False):
            metadata = row.metadata()
            parents, counters = metadata.get("parents"), metadata.get(DELTA_COUNTERS)
            caller = parents.get(ROOT) if isinstance(parents, dict) else None
            if row.ns and caller is None and (at := bisect_left(top, row.id)):
                # Early releases do not record it.
                caller = top[at - 1]
            self.links[row.ns][row.id] = ParentLink(row.parent, caller)
            self.delta_channels[row.ns].update(counters if isinstance(counters, dict) else ())
            if metadata.get("ls_integration") == "deepagents":
                self.deep_agents.add(row.ns)
        self._newest = self._keys[-1].id if self._keys else ""

    @property
    def subgraphs(self) -> list[str]:
        return [ns for ns in self.links if ns != ROOT]

    def head(self, ns: str) -> str:
        return max(self.links[ns])

    def lineage(self, ns: str, start: str) -> list[str]:
        """From this snapshot back to the root."""
        found: dict[str, None] = {}
        at: str | None = start
        while at is not None and at in self.links[ns] and at not in found:
            found[at] = None
            at = self.links[ns][at].parent
        return list(found)

    def called_before(self, snapshot: str) -> set[tuple[str, str]]:
        """The subgraphs' rows that ran under the snapshot's ancestors, pruned ones included."""
        ancestors, top = set(self.lineage(ROOT, snapshot)[1:]), self.links[ROOT]
        return {
            (ns, key)
            for ns in self.subgraphs
            for key, (_, caller) in self.links[ns].items()
            if caller in ancestors or (caller and caller not in top and caller < snapshot)
        }

    def newest_of(self, ns: str, rows: set[tuple[str, str]]) -> str | None:
        """Return the newest row of the latest call. Ids alone mislead: a rollback renews an old row's."""
        links = self.links[ns]
        keys = (key for key in links if (ns, key) in rows)
        return max(keys, key=lambda key: (links[key].caller or "", key), default=None)

    def called_from(self, snapshot: str) -> set[tuple[str, str]]:
        return {
            (ns, key)
            for ns in self.subgraphs
            for key, link in self.links[ns].items()
            if link.caller == snapshot
        }

    def row(self, ns: str, snapshot: str) -> CheckpointRow:
        row = self.tables.row(self.thread, snapshot, ns)
        if row is None:
            raise Refused(f"Thread {self.thread} no longer has the snapshot {snapshot}.")
        return row

    def rows(
        self, only: set[tuple[str, str]] | None = None, *, complete: bool = True
    ) -> Iterator[CheckpointRow]:
        keys = [key for key in self._keys if only is None or (key.ns, key.id) in only]
        return self.tables.rows(self.thread, keys, complete=complete)

    def parts_named_by(self, rows: set[tuple[str, str]]) -> set[BlobKey]:
        stored = self.tables.part_keys(self.thread)
        named = (key for row in self.rows(rows, complete=False) for key in layout_of(row).parts)
        return stored and stored.intersection(named)

    def writes(self, only: set[tuple[str, str]]) -> Iterator[WriteRow]:
        return self.tables.thread_writes(self.thread, only)

    def new_id(self) -> str:
        """Return an id one tick after the newest. One from this clock might sort after the agent's."""
        if time_of_id(self._newest) is None:
            raise Refused(
                f"The snapshot ids of {self.thread} are not LangGraph's usual ones, so none can be added."
            )
        digits = self._newest.replace("-", "")
        ticks = f"{int(digits[:12] + digits[13:16], 16) + 1:015x}"
        self._newest = str(uuid.UUID(f"{ticks[:12]}6{ticks[12:]}{1 << 63 | secrets.randbits(62):016x}"))
        return self._newest
