"""The lists of the Rules tab."""

from collections import Counter
from dataclasses import dataclass

from textual.content import Content

from tierscope_console.tui.tabs.rules.items import EvidenceLink, RuleItem
from tierscope_console.tui.text import block, cell, dotted, hanging, line, spread
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.views.text import QUIET, UNKNOWN, colour

RULE_COLOURS = ("$primary", "$orange", "$teal", "$pink", "$success", "$secondary", "$warning")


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
    return line(text, colour(outcome))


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
            count = line(f"{matched:,}", "bold") if matched else line(UNKNOWN, QUIET)
        name = line(row.name, "" if row.enabled else QUIET) if row.name else line("All rules", "bold")
        left = cell(Content.styled("■ " if row.name else "  ", row.colour) + name, min(26, width - 7))
        if width >= 42:
            left += " " + cell(line(row.action, QUIET), 12)
        if width >= 66:
            left += line(row.sentence, QUIET)
        return [spread(left.rstrip(), count.pad_left(1), width)]


class ItemList(RowList[RuleItem]):
    def draw(self, row: RuleItem, width: int) -> list[Content]:
        aside = [cell(line(row.owner or "", QUIET), 9)] * (width >= 60)
        aside += [cell(line(row.rule, QUIET), 21 if width >= 90 else 14)] * (width >= 60)
        text = line(row.text)
        if row.outcome in ("skipped", "deferred"):
            text = dotted(text, line(row.reason, QUIET))
        return [
            spread(cell(outcome_label(row.outcome), 9) + text, Content(" ").join(aside).pad_left(1), width)
        ]


class ItemDetail(RowList[tuple[str, Content] | EvidenceLink]):
    """One item in full. The cursor is for choosing a piece of evidence."""

    WRAPS = True

    def describe(self, item: RuleItem) -> None:
        fields = {
            "": block(item.text, "bold"),
            **{name: block(value) for name, value in {"why": item.reason, **item.more}.items()},
            "rule": dotted(item.rule, item.owner, item.collection),
        }
        self.show([*fields.items(), *item.leads])

    def draw(self, row: tuple[str, Content] | EvidenceLink, width: int) -> list[Content]:
        if isinstance(row, EvidenceLink):
            label = Content.styled("↳ ", "$accent")
            content = Content("  ").join([line(row.text, limit=1000), line(row.where, QUIET)])
        else:
            label, content = cell(line(row[0], QUIET), 7 if row[0] else 0), row[1]
        lines = hanging(label, content, width)
        return lines if self.wrapping else lines[:1]
