"""The side list of owners."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.content import Content

from tierscope import Workspace
from tierscope_console.tui.marks import mark
from tierscope_console.tui.text import line, spread
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.views.text import QUIET
from tierscope_console.views.units import age
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import Owner


def fitting(owners: Sequence["Owner"], typed: str) -> list["Owner"]:
    """Those whose id holds the text: first the one that it is, then those that start with it."""
    text = typed.casefold()
    found = (owner for owner in owners if text in owner.id.casefold())
    return sorted(found, key=lambda owner: (owner.id != typed, not owner.id.casefold().startswith(text)))


class OwnerList(RowList["Owner"]):
    ROW_HEIGHT = 2

    workspace: Workspace
    incidents: Counter[str | None] = Counter()  # noqa: RUF012  (replaced, never changed)

    def draw(self, row: "Owner", width: int) -> list[Content]:
        held = f"{counted(row.threads, 'thread')} · {counted(row.facts, 'fact')}"
        seen = age(row.last_seen, self.workspace.now())
        if len(held) + len(seen) >= width:
            held = counted(row.threads, "thread") if row.threads else counted(row.facts, "fact")
        name = spread(line(row.id), mark(self.incidents[row.id]), width)
        return [name, spread(line(held, QUIET), line(seen, QUIET), width)]
