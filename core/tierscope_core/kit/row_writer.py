"""Writers whose change is a list of rows, each before and after. That is all an undo needs."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, Self, TypeVar

from msgspec import Struct, msgpack, structs

from tierscope_core.errors import Incomplete, Refused, TierscopeError
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.batches import batched
from tierscope_core.kit.spool import Spool
from tierscope_core.plans import Change, Effect, Undo
from tierscope_core.writers import ChangeStatus, Writer

R = TypeVar("R")

NEWER_FORMAT = "A newer tierscope recorded this operation. Upgrade to work with it."
SINCE_THE_PLAN = "since the plan was made."
_SINCE_THE_WRITE = "since that operation, and an undo would lose that. Undo any later operation first."


class Conflict(Refused):
    """A row is no longer as the edit expects to find it."""


class RowEdit(Struct, Generic[R], frozen=True, kw_only=True):
    """One row before and after a write. None means that it is absent. Subclass it to add the row's key."""

    before: R | None
    after: R | None

    def reversed(self) -> Self:
        return structs.replace(self, before=self.after, after=self.before)

    def status(self, now: R | None, same: Callable[[R | None, R | None], bool] = operator.eq) -> ChangeStatus:
        """Say which side of the edit the stored row `now` is on."""
        return "before" if same(now, self.before) else "after" if same(now, self.after) else "neither"


E = TypeVar("E", bound=RowEdit[Any])


class RowWriter(Writer, Generic[E]):
    """For a store that can write all of a change in one transaction.

    The `edits` that its methods get can be read more than once. They are decoded as they are read, so a
    change need not fit in memory.
    """

    edit_type: type[E]
    """The journal keeps these. If their fields change, raise `format` and read the old ones in `decode`."""
    format = 1
    visible = "The agent sees it at once."
    edits_per_chunk = 200

    @abstractmethod
    def statuses(self, edits: Iterable[E]) -> Iterable[ChangeStatus]:
        """Read the rows, and give each edit's status in the same order."""

    @abstractmethod
    def put(self, edits: Iterable[E]) -> None:
        """Write all the edits if every row is unchanged. Else write none, and raise `Conflict`.

        Calling `require_unchanged` at the start of the transaction does that check.
        """

    @abstractmethod
    def holds(self, edit: E, forgetting: Forgetting) -> bool:
        """Whether either side of the edit holds what is being forgotten."""

    @abstractmethod
    def label(self, edit: E) -> str:
        """Name the row in a message, such as `fact n1`."""

    def reverse_edits(self, edits: Iterable[E]) -> Iterable[E]:
        """Override it where rows change by themselves, as by a TTL, and that must not stop an undo."""
        return (edit.reversed() for edit in edits)

    def encode(self, edits: list[E]) -> bytes:
        return msgpack.encode(edits)

    def decode(self, chunk: bytes, format: int) -> list[E]:
        return msgpack.decode(chunk, type=list[self.edit_type])  # type: ignore[name-defined]

    def change(
        self,
        edits: Iterable[E],
        effects: Iterable[Effect] = (),
        warnings: Iterable[str] = (),
        undo: Undo = "at-once",
    ) -> Change:
        """Pack the edits as `prepare` returns them. A repeated warning is given once."""
        return Change(
            format=self.format,
            data=Spool(map(self.encode, batched(edits, self.edits_per_chunk))),
            effects=tuple(effects),
            visible=self.visible,
            warnings=tuple(dict.fromkeys(warnings)),
            undo=undo,
        )

    def edits_in(self, change: Change) -> Iterable[E]:
        if change.format > self.format:
            raise Refused(NEWER_FORMAT)
        return _StoredEdits(change, self.decode)

    def require_unchanged(self, edits: Iterable[E], since: str = SINCE_THE_PLAN) -> None:
        statuses = zip(edits, self.statuses(edits), strict=True)
        if changed := [self.label(edit) for edit, status in statuses if status != "before"]:
            raise conflict(changed, since)

    def apply(self, change: Change) -> None:
        self.put(self.edits_in(change))

    def status(self, change: Change) -> ChangeStatus:
        found = set(self.statuses(self.edits_in(change)))
        return "after" if found <= {"after"} else "before" if found == {"before"} else "neither"

    def reverse(self, change: Change) -> Change:
        undo = self.change(self.reverse_edits(self.edits_in(change)))
        self.require_unchanged(self.edits_in(undo), _SINCE_THE_WRITE)
        return undo

    def mentions(self, change: Change, forgetting: Forgetting) -> bool:
        is_unknown = change.format > self.format
        return is_unknown or any(self.holds(edit, forgetting) for edit in self.edits_in(change))


class BatchWriter(RowWriter[E]):
    """For a store without transactions: `put` is called once for each batch, so a change can be cut short.

    `put` raises `Refused` only if it wrote nothing. Any other error means that it may have written.
    """

    rolls_back = False
    """Whether a `Conflict` in a later batch puts the earlier ones back, so that the write is just refused."""

    def batches(self, edits: list[E]) -> Iterable[list[E]]:
        """Split the edits into what one `put` can write."""
        return batched(edits, 1)

    def remainder(self, edit: E) -> E:
        """Return what is left to write of an edit whose own status is `partly`."""
        return edit

    def apply(self, change: Change) -> None:
        edits = list(self.edits_in(change))
        if change.cut_short:
            edits = [
                self.remainder(edit) if status == "partly" else edit
                for edit, status in zip(edits, self.statuses(edits), strict=True)
                if status in ("before", "partly")
            ]
        else:
            self.require_unchanged(edits)
        written: list[E] = []
        try:
            self._put_batches(edits, written)
        except TierscopeError as error:
            if isinstance(error, Refused) and not written:
                raise
            raise Incomplete(
                f"{error.reason}\nThe write was cut short: {len(written):,} of {len(edits):,} rows are known "
                "to be written. `tierscope journal` says how to finish or undo it."
            ) from None

    def status(self, change: Change) -> ChangeStatus:
        found = set(self.statuses(self.edits_in(change)))
        if "neither" in found:
            # The rows that a cut-short write did reach can still be undone.
            return "partly" if change.cut_short and found & {"after", "partly"} else "neither"
        return "after" if found <= {"after"} else "before" if found == {"before"} else "partly"

    def reverse(self, change: Change) -> Change:
        if not change.cut_short:
            return super().reverse(change)
        edits = list(self.reverse_edits(self.edits_in(change)))
        statuses = list(zip(edits, self.statuses(edits), strict=True))
        changed = [self.label(edit) for edit, status in statuses if status == "neither"]
        warnings = [f"The agent has changed {listed(changed)} since. That stays as it is."] if changed else []
        undo = self.change((edit for edit, status in statuses if status != "neither"), warnings=warnings)
        return structs.replace(undo, cut_short=True)

    def _put_batches(self, edits: list[E], written: list[E]) -> None:
        """Keeps `written` up to date, so that the caller knows how far it got if it raises."""
        try:
            for batch in self.batches(edits):
                self.put(batch)
                written += batch
        except Conflict:
            while self.rolls_back and written:
                self.put([written[-1].reversed()])
                written.pop()
            raise


def conflict(labels: Sequence[str], since: str = SINCE_THE_PLAN) -> Conflict:
    return Conflict(f"The agent, or another write, has changed {listed(labels)} {since}")


def listed(labels: Sequence[str]) -> str:
    """Such as `fact n1 and 3 more`."""
    return labels[0] + (f" and {len(labels) - 1:,} more" if len(labels) > 1 else "")


class _StoredEdits(Generic[E]):
    def __init__(self, change: Change, decode: Callable[[bytes, int], list[E]]) -> None:
        self._change, self._decode = change, decode

    def __iter__(self) -> Iterator[E]:
        for chunk in self._change.data:
            yield from self._decode(chunk, self._change.format)
