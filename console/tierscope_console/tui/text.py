"""Views and stored text as Textual's `Content`, made inert. A widget would parse a plain `str` as markup."""

from typing import Any

from textual.app import App
from textual.content import Content
from textual.widget import Widget

from tierscope_console.views.text import QUIET, Phrase, Span
from tierscope_core.safety.display import inert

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


def hanging(label: Content, value: Content, width: int) -> list[Content]:
    """A label and its value, which wraps under itself and not under the label."""
    first, *rest = (each.rstrip() for each in value.wrap(max(width - label.cell_length, 2)) or [value])
    return [label + first, *(each.pad_left(label.cell_length) for each in rest)]


def remedy(fix: str | None, advice: str | None, advice_style: str = "") -> Content:
    command = Content.styled("$ ", QUIET) + block(fix, "$teal") if fix else None
    return stacked(command, block(advice, advice_style) if advice else None)


def following(follows: bool) -> Content:
    return line("following", "$success") if follows else line("stepped back · l follows", "$warning")


def dotted(*phrases: Content | Phrase) -> Content:
    """Join the phrases that are not empty."""
    spans = (Span(each) if isinstance(each, str) else each for each in phrases if each)
    return SEPARATOR.join(filter(None, (line(*each) if isinstance(each, Span) else each for each in spans)))


def stacked(*lines: Content | None) -> Content:
    return Content("\n").join(each for each in lines if each is not None)


def set_titles(
    pane: Widget, title: Content | str | None = None, subtitle: Content | str | None = None
) -> None:
    """Set a pane's border titles only if they differ, since Textual repaints the whole pane each time."""
    for name, wanted in (("border_title", title), ("border_subtitle", subtitle)):
        content = Content(wanted) if isinstance(wanted, str) else wanted
        if content is not None and content.markup != (getattr(pane, name) or ""):
            setattr(pane, name, content)


def toast(app: App[Any], text: str, *, title: str = "") -> None:
    """Replace the toasts on screen. A held key would otherwise pile them up until they hide it."""
    shown = inert(text, limit=2000)
    app.clear_notifications()
    app.notify(shown, title=title, timeout=5 + len(shown) / 30, markup=False)
