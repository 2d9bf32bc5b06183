"""The Owners tab."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.events import DescendantFocus
from textual.widgets import Input

from tierscope import Incident, IncidentReport, OwnerRecord, TierscopeError
from tierscope_console.tui.links import Link, Question, ToOwner
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.marks import Scanned
from tierscope_console.tui.tabs.owners import export, page
from tierscope_console.tui.tabs.owners.people import OwnerList, fitting
from tierscope_console.tui.tabs.scanning import ScanningTab
from tierscope_console.tui.text import dotted, line
from tierscope_console.tui.widgets.rows import RowList
from tierscope_console.tui.widgets.screens import PromptDialog
from tierscope_console.views.text import QUIET
from tierscope_core.progress import Progress
from tierscope_core.util.times import seconds

if TYPE_CHECKING:
    from tierscope import Owner


class OwnersTab(ScanningTab[OwnerRecord]):
    LABEL = "Owners"
    ABOUT = "All that is held on one person, and what went wrong for them."
    LINKS = (ToOwner,)
    KEYS = (
        Binding("slash", "find", "Find", tooltip="Find an owner by a part of their id"),
        Binding("w", "why", "Why", tooltip="Ask why the agent failed this owner, in whichever thread"),
        Binding("f", "fix", "Fix", tooltip="Open the incident's fix as a plan"),
        Binding("E", "export", "Export", tooltip="Write all that is held on this owner to a file"),
        Binding("D", "forget", "Forget", tooltip="Forget this owner, everywhere and for good"),
        Binding("l", "scan", "Scan", show=False, tooltip="Read the owners and this page again"),
    )
    WRITES = frozenset({"fix", "forget"})

    def __init__(self) -> None:
        self.page = page.OwnerPage(classes="pane main")
        super().__init__(self.page)
        self.owner: str | None = None
        self.people = OwnerList()
        self.box = Input(placeholder="/ finds an owner", compact=True, max_length=200)
        self._side = Vertical(self.box, self.people, id="people", classes="pane")
        self._side.border_title = self.LABEL
        self._everyone: Sequence[Owner] | None = None
        self._list_due = True
        self._lists = Loader(self, self.people.show_error, "Listing the owners")
        self._incidents = Loader(self, self._unscanned, "Looking for incidents")
        self._exports = Loader(self, doing="Exporting")

    def compose(self) -> ComposeResult:
        yield self._side
        yield self.page

    def unavailable(self, action: str) -> str | None:
        if action not in ("find", "scan") and self.owner is None:
            return "No owner is chosen."
        if action == "fix" and not isinstance(self.page.item, Incident):
            return "The cursor is on no incident."
        return super().unavailable(action)

    def follow(self, link: Link) -> None:
        if isinstance(link, ToOwner):
            with self.box.prevent(Input.Changed):
                self.box.clear()
            # They may have come since the list was read.
            self._list_due |= all(each.id != link.owner for each in self._everyone or ())
            self._open(link.owner)
            if not self._list_due:
                self._list()
            self._enter_page()

    def reload(self) -> None:
        self.people.workspace = self.page.workspace = self.workspace
        if self._list_due:
            self._list_due, self._everyone = False, None
            self.people.show_notice("Reading…")
            self._lists.load(object(), self.workspace.owners.list, self._listed)
        if self.owner is not None:
            super().reload()
        else:
            nobody = "\n\nNo thread or fact has a known owner." * (self._everyone == [])
            self.show_notice(self.ABOUT + nobody)

    def focus_content(self) -> None:
        (self.page if self.has_class("-reading") else self.people).focus()

    def back(self) -> None:
        if not self.waiting:
            if not self.has_class("-reading"):
                self.box.clear()
            self.remove_class("-reading")
        super().back()

    def mark(self, incidents: Counter[str | None]) -> None:
        self.people.incidents = incidents
        if self.people.is_mounted:
            self.people.redraw()

    def read_scan(self, progress: Progress) -> OwnerRecord:
        return self.workspace.owners.show(self.owner or "", progress=progress)

    def show_notice(self, text: str, style: str = "") -> None:
        self._incidents.cancel()
        super().show_notice(text, style)
        self.page.border_title = line(self.owner or "", "bold")

    def show_scan(self, scan: OwnerRecord) -> None:
        self._draw((), line("Looking…", QUIET))
        read = partial(self.workspace.incidents, owner=scan.id, progress=self._incidents.progress)
        self._incidents.load(object(), read, partial(self._show_incidents, scan.id))

    def show_age(self, behind: Content | str) -> None:
        super().show_age(behind or dotted("enter opens a row", "w asks why"))

    def action_scan(self) -> None:
        self._list_due = True
        super().action_scan()

    def action_find(self) -> None:
        self.remove_class("-reading")
        self.box.focus()

    def action_why(self) -> None:
        self.ask(Question(owner=self.owner))

    def action_fix(self) -> None:
        if isinstance(incident := self.page.item, Incident):
            self.plan_fix(incident.remedy)

    def action_export(self) -> None:
        if (owner := self.owner) is None:
            return

        def write(name: str | None) -> None:
            if name:
                self.say("Exporting…")
                writing = partial(export.export, self.workspace, owner, name, self._exports.progress)
                self._exports.load(None, writing, lambda file: self.say(f"Wrote {file}"))

        hint = "A new .json or .md file. Nothing in it is masked."
        self.app.push_screen(PromptDialog(f"Export {owner}", hint, export.suggested_name(owner)), write)

    def action_forget(self) -> None:
        owner, space = self.owner, self.workspace
        self.write(lambda asked: space.plan.forget(owner=owner, force=asked.force, progress=asked.progress))

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        if self.display and event.widget.has_focus:
            self.set_class(event.widget is self.page, "-reading")

    def on_input_changed(self) -> None:
        self._list(keep_owner=not self.box.value.strip())

    def on_input_submitted(self) -> None:
        # Listing everyone reads every fact. Whoever has the whole id need not wait for that.
        if self._everyone is None and (typed := self.box.value.strip()):
            self._open(typed)
        self._enter_page()

    @on(RowList.Moved)
    def _moved(self, event: RowList.Moved) -> None:
        if event.rows is self.people and event.by_user and (owner := self.people.current):
            self._open(owner.id)
        self.refresh_bindings()

    @on(RowList.Chosen)
    def _chosen(self, event: RowList.Chosen) -> None:
        if event.rows is self.people:
            self._enter_page()
        elif self.scan and (item := self.page.item) is not None:
            if link := page.link_to(item, self.scan):
                self.post_message(link)
            else:
                self.say("This has no place in the stores any more.")

    def _enter_page(self) -> None:
        if self.owner is not None:
            self.add_class("-reading")
            self.page.focus()

    def _open(self, owner: str | None) -> None:
        if owner != self.owner:
            self.owner = owner
            self.page.reset()
            super().action_scan()

    def _listed(self, everyone: Sequence["Owner"]) -> None:
        self._everyone = everyone
        self._list()
        if self.owner is None:
            self.remove_class("-reading")
            self.invalidate()
            if self.page.has_focus:
                self.people.focus()

    def _list(self, *, keep_owner: bool = True) -> None:
        if self._everyone is None:
            return
        found = fitting(self._everyone, self.box.value.strip())
        cursor = next((at for at, each in enumerate(found) if keep_owner and each.id == self.owner), 0)
        self.people.show(found, cursor, empty="No owner fits" if self._everyone else "No owners")
        self._open(found[cursor].id if found else None)

    def _show_incidents(self, owner: str, report: IncidentReport) -> None:
        self.post_message(Scanned(report, owner))
        newest_first = sorted(report.incidents, key=lambda each: -seconds(each.at))
        self._draw(
            newest_first, None if newest_first else line("None found. w asks about a complaint.", QUIET)
        )

    def _unscanned(self, error: TierscopeError) -> None:
        self._draw((), line(str(error), "$error"))

    def _draw(self, incidents: Sequence[Incident], note: Content | None) -> None:
        if self.scan:
            self.page.show_sections(page.sections(self.scan, incidents, note))
