"""What `forget` erased, where it then searched, and what is left."""

import os
from collections.abc import Iterable, Sequence

from msgspec import Struct

from tierscope_core.errors import Incomplete
from tierscope_core.forgetting import Leftover


class Erased(Struct, frozen=True, kw_only=True):
    where: str
    """The store."""
    what: str
    """Such as `fact`, `thread` or `recording`."""
    count: int


class Receipt(Struct, frozen=True, kw_only=True):
    """It never quotes stored text, nor what was forgotten."""

    complete: bool
    """Whether nothing is left but what a person accepted."""
    erased: tuple[Erased, ...] = ()
    searched: tuple[str, ...]
    left: tuple[Leftover, ...]
    accepted: tuple[Leftover, ...]
    notes: tuple[str, ...] = ()
    """What no search can reach, such as a server's own logs."""

    @property
    def has_traces(self) -> bool:
        return any(leftover.certain for leftover in self.left)


class NotForgotten(Incomplete):
    """`forget` erased what it could, and something is or may be left."""

    def __init__(self, receipt: Receipt, operation: str | None) -> None:
        self.receipt, self.operation = receipt, operation
        done = "The rest was erased." if receipt.erased else "No record was erased."
        super().__init__(f"Not everything could be forgotten. {done}\n{described(receipt.left)}")


def described(leftovers: Sequence[Leftover]) -> str:
    lines = []
    for certain, heading in ((True, "It is left in:"), (False, "It may be left in:")):
        found = [f"  {each.reason} {each.way_out}".rstrip() for each in leftovers if each.certain is certain]
        lines += [heading, *found] if found else []
    names = dict.fromkeys(each.name for each in leftovers)
    return "\n".join([*lines, f"To accept one as it is, add --accept NAME. The names: {', '.join(names)}"])


def is_accepted(leftover: Leftover, names: Iterable[str]) -> bool:
    """A path may be relative, and `no-owner` stands for every `no-owner:…`."""
    return any(
        leftover.name in (name, os.path.realpath(name)) or leftover.name.startswith(f"{name}:")
        for name in names
        if name and "://" not in leftover.name[len(name) : len(name) + 3]
    )
