"""The bottom line: the keys that work just now, and how far slow reads have come."""

from textual import events
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from tierscope_console.tui.keys import key_names
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.text import dotted, line, spread
from tierscope_console.views.text import QUIET

_REDRAW_SECONDS = 0.2


class Footer(Widget):
    """Textual's own footer builds a widget a key at every change of focus."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._slow: dict[Loader, None] = {}
        self._status = Content()

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())
        self._ticker = self.set_interval(_REDRAW_SECONDS, self._update_status, pause=True)

    def follow(self, loader: Loader) -> None:
        """Show its progress, until it has none to show."""
        self._slow[loader] = None
        self._ticker.resume()
        self._update_status()

    def stop_reads(self) -> bool:
        """Says whether there were any."""
        running = [loader for loader in self._slow if loader.status and not loader.stopped]
        for loader in running:
            loader.stop()
        self._update_status()
        return bool(running)

    def resume_reads(self) -> None:
        for loader in self._slow:
            loader.resume()
        self._update_status()

    def render(self) -> Content:
        shown = [each.binding for each in self.screen.active_bindings.values() if each.binding.show]
        keys = Content("  ").join(
            Content.assemble((key_names(binding), "bold $primary"), " ", binding.description).stylize(
                Style.from_meta({"key": binding.key})
            )
            for binding in shown
        )
        return spread(keys, self._status + " ", self.size.width) if self._status else keys

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)

    def _update_status(self) -> None:
        self._slow = {loader: None for loader in self._slow if loader.status}
        status = Content()
        if loader := min(self._slow, key=lambda each: (each.stopped, each.background), default=None):
            key = "stopped · ctrl+r goes on" if loader.stopped else "ctrl+c stops"
            status = dotted(line(loader.status, "$warning"), line(key, QUIET))
        else:
            self._ticker.pause()
        if status != self._status:
            self._status = status
            self.refresh()
