"""The titles on a pane's border."""

from textual.content import Content
from textual.widget import Widget


def entitle(pane: Widget, title: Content | str | None = None, subtitle: Content | str | None = None) -> None:
    """Set those that are given and differ. Textual repaints the whole pane even for the same title."""
    for name, wanted in (("border_title", title), ("border_subtitle", subtitle)):
        content = Content(wanted) if isinstance(wanted, str) else wanted
        if content is not None and content.markup != (getattr(pane, name) or ""):
            setattr(pane, name, content)
