"""The footer, help and the command palette, all built from the bindings."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from textual.binding import ActiveBinding, Binding, BindingType
from textual.content import Content
from textual.keys import format_key

from tierscope_console.tui.tabs.base import Tab
from tierscope_console.tui.widgets.fields import Line
from tierscope_console.views.text import QUIET

_ALWAYS_SHOWN = ("question_mark", "q")
_FEW = 3


def tab_key(tab: type[Tab], index: int) -> str:
    return tab.OPENS_WITH or str(index + 1)


def tab_bindings(tabs: Sequence[type[Tab]]) -> list[Binding]:
    """A key for each tab, and each tab's own keys as bindings of the screen."""
    bindings = []
    for index, tab in enumerate(tabs):
        opens = Binding(
            tab_key(tab, index), f"open_tab({index})", tab.LABEL, False, tooltip=f"Open {tab.LABEL}"
        )
        bindings += [opens, *(replace(key, action=f"in_tab({index}, {key.action!r})") for key in tab.KEYS)]
    return bindings


def fit_to_footer(
    active: dict[str, ActiveBinding], tab: Tab, unoffered: Container[str], width: int
) -> dict[str, ActiveBinding]:
    """Put the tab's keys in its own order, and take keys out of the footer until the others fit.

    The tab's last keys go first, until a few are left. Then the general keys go, except help and quit.
    """
    own = [binding.key for binding in tab.KEYS if binding.key in active]
    active = {key: active[key] for key in own} | active
    shown = {key: each.binding for key, each in active.items() if each.binding.show and key not in unoffered}
    sizes = {key: len(f"{key_names(binding)} {binding.description}  ") for key, binding in shown.items()}
    own = [key for key in own if key in shown]
    general = [key for key in shown if key not in (*own, *_ALWAYS_SHOWN)]
    for key in (*reversed(own[_FEW:]), *reversed(general), *reversed(own[:_FEW])):
        if sum(sizes.values()) > width:
            del sizes[key]
    return {
        key: each._replace(binding=replace(each.binding, show=False))
        if each.binding.show and key not in sizes
        else each
        for key, each in active.items()
    }


def with_tooltips(bindings: Iterable[BindingType]) -> list[Binding]:
    return [binding for binding in bindings if isinstance(binding, Binding) and binding.tooltip]


def key_names(binding: Binding) -> str:
    return " ".join(format_key(key) if key != "enter" else key for key in binding.key.split(","))


def help_text(sections: Iterable[tuple[str, str, Iterable[BindingType]]]) -> list[Line]:
    """Each section is a title, a sentence or "", and bindings."""
    lines: list[Line] = []
    for title, about, bindings in sections:
        lines.append(Content.styled(title, "bold $primary"))
        if about:
            lines.append(Content.styled(about, QUIET))
        for binding in with_tooltips(bindings):
            lines.append(
                (Content.styled(f"  {key_names(binding):<9}", "bold $accent"), Content(binding.tooltip))
            )
        lines.append(Content())
    return lines[:-1]
