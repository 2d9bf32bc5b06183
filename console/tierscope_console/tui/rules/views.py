"""The lists of the Rules tab."""

from collections import Counter
from dataclasses import dataclass

from textual.content import Content

from tierscope_console import wording
from tierscope_console.tui.rules.items import Item, Lead
from tierscope_console.tui.text import block, cell, dotted, line, spread
from tierscope_console.tui.themes import QUIET
from tierscope_console.tui.widgets.rows import RowList

RULE_COLOURS = ("$primary", "$orange", "$teal", "$pink", "$success", "$secondary", "$warning")
_OUTCOME_COLOURS = {
    "delete": "$error",
    "drop": "$error",
    "archive": "$orange",
    "prune": "$orange",
    "create": "$success",
    "review": "$secondary",
    "waiting": "$secondary",
    "deferred": "$warning",
}


@dataclass(frozen=True)
class RuleRow:
    name: str | None
    """None stands for all the rules."""
    action: str = ""
    sentence: str = ""
    colour: str = QUIET
    enabled: bool = True


def outcome_label(outcome: str, count: int | None = None) -> Content:
    text = outcome if count is None else f"{count:,} {outcome}"
    return line(text, _OUTCOME_COLOURS.get(outcome, QUIET))


class RuleList(RowList[RuleRow]):
    def __init__(self) -> None:
        super().__init__(classes="pane main")
        self.tallies: dict[str | None, Counter[str]] | None = None
        """The outcomes of each rule, once they are known."""

    def draw(self, row: RuleRow, width: int) -> list[Content]:
        tally = (self.tallies or {}).get(row.name, Counter())
        if not row.enabled or self.tallies is None:
            count = line("…" if row.enabled else "off", QUIET)
        else:
            matched = tally.total() - tally["skipped"]
            count = line(f"{matched:,}", "bold") if matched else line(wording.UNKNOWN, QUIET)
        name = line(row.name, "" if row.enabled else QUIET) if row.name else line("All rules", "bold")
        left = cell(Content.styled("■ " if row.name else "  ", row.colour) + name, min(26, width - 7))
        if width >= 42:
            left += " " + cell(line(row.action, QUIET), 12)
        if width >= 66:
            left += line(row.sentence, QUIET)
        return [spread(left.rstrip(), count.pad_left(1), width)]


class ItemList(RowList[Item]):
    def draw(self, row: Item, width: int) -> list[Content]:
        aside = [cell(line(row.owner or "", QUIET), 9)] * (width >= 60)
        aside += [cell(line(row.rule, QUIET), 21 if width >= 90 else 14)] * (width >= 60)
        text = line(row.text)
        if row.outcome in ("skipped", "deferred"):
            text = dotted(text, line(row.reason, QUIET))
        return [
            spread(cell(outcome_label(row.outcome), 9) + text, Content(" ").join(aside).pad_left(1), width)
        ]


class Detail(RowList[tuple[str, Content] | Lead]):
    """One item in full. The cursor is for choosing a piece of evidence."""

    WRAPS = True

    def describe(self, item: Item) -> None:
        fields = {
            "": block(item.text, "bold"),
            **{name: block(value) for name, value in {"why": item.reason, **item.more}.items()},
            "rule": dotted(item.rule, item.owner, item.collection),
        }
        self.show([*fields.items(), *item.leads])

    def draw(self, row: tuple[str, Content] | Lead, width: int) -> list[Content]:
        if isinstance(row, Lead):
            label = Content.styled("↳ ", "$accent")
            content = Content("  ").join([line(row.text, limit=1000), line(row.where, QUIET)])
        else:
            label, content = cell(line(row[0], QUIET), 7 if row[0] else 0), row[1]
        indent = label.cell_length
        first, *rest = content.wrap(max(width - indent, 2)) or [content]
        lines = [label + first.rstrip(), *(each.rstrip().pad_left(indent) for each in rest)]
        return lines if self.wrapping else lines[:1]
