"""The bottom line: the keys that work just now."""

from textual import events
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from tierscope_console.tui.keys import key_names


class Footer(Widget):
    """Textual's own footer builds a widget for each key, again at every change of focus."""

    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Content:
        shown = [each.binding for each in self.screen.active_bindings.values() if each.binding.show]
        return Content("  ").join(
            Content.assemble((key_names(binding), "bold $primary"), " ", binding.description).stylize(
                Style.from_meta({"key": binding.key})
            )
            for binding in shown
        )

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)
