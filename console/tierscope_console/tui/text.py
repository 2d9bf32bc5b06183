"""Stored text on its way to a widget. Widgets parse a `str` as markup, so they are given `Content`."""

from typing import Any

from textual.content import Content

from tierscope_console.tui.themes import QUIET
from tierscope_core.safety.display import inert
from tierscope_core.safety.secrets import mask_values
from tierscope_core.util.to_json import to_json

SEPARATOR = Content.styled(" · ", QUIET)


def line(text: str, style: str = "", *, limit: int = 300) -> Content:
    return Content.styled(inert(text, one_line=True, limit=limit), style)


def block(text: str, style: str = "", *, limit: int = 4000) -> Content:
    return Content.styled(inert(text, limit=limit), style)


def cell(content: Content, width: int) -> Content:
    """Cut or pad to exactly this width."""
    return content.truncate(width, ellipsis=True, pad=True) if width > 0 else Content()


def spread(left: Content, right: Content, width: int) -> Content:
    """One line with `right` against the far edge; `left` gives way."""
    if not right:
        return cell(left, width)
    return Content.assemble(cell(left, width - right.cell_length - 1), " ", right)


def wrapped(content: Content, width: int, most: int) -> list[Content]:
    """At least one line, and at most `most`."""
    # Wrapping what will be cut off anyway is most of the cost of a long text.
    lines = content[: (most + 1) * width].wrap(width) or [Content()]
    if len(lines) > most:
        lines[most - 1 :] = [cell(lines[most - 1].rstrip() + Content.styled(" …", QUIET), width)]
    return lines


def command(text: str | None) -> Content | None:
    return Content.styled("$ ", QUIET) + block(text, "$teal") if text else None


def following(follows: bool) -> Content:
    return line("following", "$success") if follows else line("stepped back · l follows", "$warning")


def dotted(*phrases: Content | str | None) -> Content:
    return SEPARATOR.join(line(phrase) if isinstance(phrase, str) else phrase for phrase in phrases if phrase)


def stacked(*lines: Content | None) -> Content:
    return Content("\n").join(each for each in lines if each is not None)


def value_text(key: str, value: Any) -> str:
    """A stored value as text, with what its key marks as secret masked."""
    masked = mask_values({key: value})[key]
    return masked if isinstance(masked, str) and masked else to_json(masked)
