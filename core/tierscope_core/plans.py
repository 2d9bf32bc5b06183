"""What a write will do. A key press, a command and a rule all make the same `Plan`."""

from collections.abc import Iterable
from datetime import datetime
from typing import ClassVar, Literal

from msgspec import Struct, structs

from tierscope_core.forgetting import Forgetting, Leftover

Undo = Literal["at-once", "agent-stopped", "roughly", "never"]
"""Whether undo will work: from the best case to the worst."""

UNDO_FROM_BEST_TO_WORST: tuple[Undo, ...] = ("at-once", "agent-stopped", "roughly", "never")


class Effect(Struct, frozen=True, kw_only=True):
    """One entry of the diff that a person confirms."""

    action: Literal["add", "change", "remove"]
    what: str
    """Such as `fact`, `message`, `snapshots` or `thread`."""
    id: str | None = None
    where: str
    """The collection or the thread."""
    owner: str | None = None
    before: str | None = None
    after: str | None = None
    detail: str | None = None

    def reversed(self) -> "Effect":
        action = {"add": "remove", "change": "change", "remove": "add"}[self.action]
        return structs.replace(self, action=action, before=self.after, after=self.before, detail=None)


class Change(Struct, frozen=True, kw_only=True):
    """One transaction on one store, as its writer prepared it."""

    format: int
    """The version of `data`. A writer must go on reading every version that it ever wrote."""
    data: Iterable[bytes]
    """The rows before and after, in chunks of a few megabytes. It can be read more than once.

    The journal keeps it without interpreting it. Use a `Spool` if it may not fit in memory.
    """
    effects: tuple[Effect, ...] = ()
    visible: str = ""
    """A sentence that says when the agent will see the change."""
    undo: Undo = "at-once"
    warnings: tuple[str, ...] = ()
    frees: int = 0
    """The bytes of the rows that it removes."""
    cut_short: bool = False
    """Some of its rows may be written already. `apply` writes the rest, and `reverse` undoes those."""


class Target(Struct, frozen=True):
    """Names a writer, also in a later process."""

    store: str
    """The store's identity."""
    part: str
    """Which of the store's writers, such as `facts` or `threads`."""


class Tombstone(Struct, frozen=True):
    """Something that a person removed, and that must not come back by a rule. Only its hash is kept."""

    kind: str
    value: str
    at: datetime | None = None
    """If a rule removed it: when. What the user says after that may bring it back."""


class Work(Struct, frozen=True, kw_only=True):
    """What the executor needs of a plan."""

    kind: Literal["write", "undo", "finish", "forget", "clear"] = "write"
    changes: tuple[tuple[Target, Change], ...] = ()
    """Applied in this order."""
    operation: str | None = None
    """The one to undo or finish."""
    cleared: tuple[str, ...] = ()
    """The operations to remove from the journal."""
    forgetting: Forgetting | None = None
    unowned: tuple[Leftover, ...] = ()
    """For a forget: the records that may be the owner's, and that stay."""
    accepted: tuple[str, ...] = ()
    """For a forget: the names of the leftovers that a person accepts."""
    reclaim: tuple[Target, ...] = ()
    """Stores that give their free space back to the disk afterwards."""
    tombstones: tuple[Tombstone, ...] = ()


class Plan(Struct, frozen=True, kw_only=True):
    """Making one changes nothing. Show it, then hand it to `Workspace.apply`."""

    summary: str
    """It names ids and counts, never stored text."""
    effects: tuple[Effect, ...] = ()
    visible: tuple[str, ...] = ()
    """When the agent will see the change."""
    undo: Undo = "at-once"
    warnings: tuple[str, ...] = ()
    frees: int = 0
    """Bytes."""
    work: Work = Work()

    not_in_json: ClassVar[tuple[str, ...]] = ("work",)

    @property
    def empty(self) -> bool:
        """Whether there is nothing to do."""
        return self.work.kind == "write" and not (self.work.changes or self.work.reclaim)
