"""The Facts tab."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, get_args

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Vertical
from textual.widgets import Input

from tierscope import Fact, NotFound, TierscopeError
from tierscope_console.tui.links import Link, ToFact, ToFacts
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.base import Tab, attach_hint
from tierscope_console.tui.tabs.facts import writes
from tierscope_console.tui.tabs.facts.deleted import DeletedFact
from tierscope_console.tui.tabs.facts.detail import (
    FactPane,
    FactTrace,
    SourcesDialog,
    code_language,
    to_source,
)
from tierscope_console.tui.tabs.facts.history_dialog import HistoryDialog
from tierscope_console.tui.tabs.facts.search import FactSearch, SearchResults
from tierscope_console.tui.tabs.facts.table import ColumnHeadings, FactList
from tierscope_console.tui.tabs.throttle import Throttle
from tierscope_console.tui.text import dotted, line, set_titles
from tierscope_console.views.text import Phrase, Span
from tierscope_console.views.units import age
from tierscope_core.facts import FactSort
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import Due

KINDS = ("episodic", "semantic", "procedural")
_NEED_A_STORED_FACT = {"edit", "delete", "select", "ttl", "pin"}
_NEED_A_FACT = {*_NEED_A_STORED_FACT, "provenance", "uses", "history", "restore"}
SORTS: tuple[FactSort, ...] = get_args(FactSort)


class FactsTab(Tab):
    LABEL = "Facts"
    ABOUT = "Tier 3, long-term facts: what the agent remembers across threads."
    LINKS = (ToFacts, ToFact)
    KEYS = (
        Binding(
            "slash",
            "search",
            "Search",
            tooltip="Search, with owner: kind: collection: thread: entity: asof: is:expired is:deleted",
        ),
        Binding("h", "history", "History", tooltip="Show its writes as diffs, and the turns that read it"),
        Binding("m", "meaning", "Meaning", tooltip="Rank by the agent's embedder; half-life:30d adds age"),
        Binding("e", "edit", "Edit", tooltip="Edit the fact's text and metadata"),
        Binding("d", "delete", "Delete", tooltip="Delete the selected facts, or else this one"),
        Binding("p", "provenance", "Origin", tooltip="Go to the message that the fact came from"),
        Binding("u", "uses", "Uses", tooltip="List its likely sources, and the turns that used it"),
        Binding(
            "n", "entity", "Entity", show=False, tooltip="In a graph, list the facts about its next entity"
        ),
        Binding("a", "add", "Add", tooltip="Add a fact"),
        Binding("space", "select", "Select", tooltip="Select the fact, or let it go"),
        Binding("t", "kind", "Kind", tooltip="Keep one kind after another"),
        Binding("o", "owner", "Owner", tooltip="Keep this fact's owner, or all again"),
        Binding("c", "collection", "Collection", show=False, tooltip="Keep one collection after another"),
        Binding("x", "expired", "Expired", tooltip="Keep the expired facts, or all again"),
        Binding("X", "deleted", "Deleted", tooltip="List the deleted facts, or the stored ones again"),
        Binding("s", "sort", "Sort", tooltip="Sort by age, expiry, owner or collection"),
        Binding("r", "reverse", "Reverse", show=False, tooltip="Turn the order round"),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy the fact's text"),
        Binding("Y", "copy_id", "Copy id", show=False, tooltip="Copy the fact's id"),
        Binding("L", "ttl", "TTL", show=False, tooltip="Set or remove the fact's time to live (TTL)"),
        Binding("P", "pin", "Pin", show=False, tooltip="Pin or unpin the fact"),
        Binding(
            "R", "restore", "Restore", show=False, tooltip="Restore an earlier version, or a deleted fact"
        ),
        Binding(
            "D", "delete_matching", "Delete all", show=False, tooltip="Delete all that the search matches"
        ),
        Binding("I", "import", "Import", show=False, tooltip="Import facts from a file"),
    )
    WRITES = frozenset({"edit", "delete", "add", "ttl", "pin", "restore", "delete_matching", "import"})

    def __init__(self) -> None:
        super().__init__()
        self.sort: FactSort = "age"
        self.reverse = False
        self.rows = self.main = FactList(classes="main")
        self.box = Input(
            placeholder="/ words  owner:  kind:  collection:  is:expired  is:deleted",
            compact=True,
            max_length=2000,
        )
        self.pane = FactPane(self._rule_verdict, lambda: not self.unwritable("restore"))
        self.detail = self.pane.text
        self._headings = ColumnHeadings(id="fact-heads")
        self._list = Vertical(self.box, self._headings, self.rows, id="fact-list", classes="pane")
        self._rules_problem: str | None = None
        self._throttle = Throttle(self, self._read_due_dates)
        self._due_dates = Loader(self, self._rules_failed)
        self._collections = Loader(self)

    def compose(self) -> ComposeResult:
        yield Container(self._list, self.pane, id="fact-panes")

    @property
    def search(self) -> FactSearch:
        return FactSearch.parse(self.box.value)

    def unavailable(self, action: str) -> str | None:
        if not self.workspace.facts.attached:
            return "No attached source holds facts."
        if action in _NEED_A_FACT and not self.rows.total:
            return "No fact is listed."
        if action in (*_NEED_A_STORED_FACT, "delete_matching") and isinstance(self.rows.current, DeletedFact):
            return self.unwritable(action) or "This fact is deleted. R restores it."
        return super().unavailable(action)

    def missing_writer(self, action: str) -> str | None:
        if self.writable is None:
            return None
        sources = {source for source, tier in self.writable if tier == 3}
        fact = self.rows.current if action in _NEED_A_FACT else None
        can = fact.source in sources if fact else bool(sources)
        return None if can else "tierscope only reads the facts of this store."

    def stores_changed(self, *, threads: bool, facts: bool) -> None:
        if threads and self.display:
            self.pane.retrace()
        if facts:
            self._throttle.behind = True
            self.invalidate()

    def follow(self, link: Link) -> None:
        if isinstance(link, ToFacts):
            self._type(FactSearch().with_filter("thread", link.thread).with_filter("message", link.message))
        elif isinstance(link, ToFact):
            self._type(FactSearch().with_filter("id", link.fact).with_filter("collection", link.collection))

    def back(self) -> None:
        if self.rows.selected and not self.box.has_focus:
            self._unselect()
        else:
            self.box.clear()
        super().back()

    def written(self) -> None:
        self._unselect()
        self._throttle.outdate()
        super().written()

    def reload(self) -> None:
        self.rows.workspace = self.pane.workspace = self.workspace
        if not self.workspace.facts.attached:
            hint = attach_hint("a store of facts", "checkpoints.db chroma/")
            self.rows.show_notice(f"{self.ABOUT}\n\nNo attached source holds facts. {hint}")
            return
        search = self.search
        empty = f"{self.ABOUT}\n\nThe store holds none yet. They will appear here as the agent saves them."
        if search.state == "deleted":
            empty = "No deleted fact is known that fits. esc clears the search."
        elif str(search):
            empty = "No fact fits. X looks among the deleted ones, and esc clears the search."
        self._list.border_subtitle = "reading…"
        self.rows.show_pages((str(search), self.sort, self.reverse), self._results().page, empty=empty)

    def on_input_changed(self) -> None:
        if hasattr(self, "workspace"):
            self.invalidate()

    def on_input_submitted(self) -> None:
        self.rows.focus()

    def on_row_list_moved(self) -> None:
        fact = self.rows.current
        self.set_class(not self.rows.total, "-empty")
        if fact:
            self._headings.show(self.rows.columns_for(fact))
        place = dotted(
            self.rows.position,
            line(f"{len(self.rows.selected):,} selected", "$primary") if self.rows.selected else None,
            "by meaning" if self.search.semantic else f"by {self.sort}{', reversed' * self.reverse}",
        )
        set_titles(
            self._list,
            counted(self.rows.total, "deleted fact" if isinstance(fact, DeletedFact) else "fact")
            if self.rows.total
            else self.LABEL,
            place if self.rows.total else "",
        )
        if fact:
            # Only now, so that running the rules over every fact does not hold up the first rows.
            self._throttle.catch_up()
        self.pane.show(fact)
        self.refresh_bindings()

    def on_row_list_chosen(self) -> None:
        if fact := self.rows.current:
            self.read(fact.id, fact.text or "", code_language(fact))

    def action_search(self) -> None:
        self.box.focus()

    def action_kind(self) -> None:
        self._cycle("kind", KINDS)

    def action_collection(self) -> None:
        self._collections.load(
            None,
            self.workspace.facts.collections,
            lambda found: self._cycle("collection", sorted({collection.name for collection in found})),
        )

    def action_owner(self) -> None:
        owner = self.rows.current.owner if self.rows.current else None
        self._type(self.search.with_filter("owner", None if "owner" in self.search.filters else owner))

    def action_entity(self) -> None:
        fact, filters = self.rows.current, self.search.filters
        if fact is None or not fact.entities:
            self.say("Only the facts of a graph have entities.")
            return
        # The object goes first: the subject is mostly the owner, who is in every fact.
        held = filters.get("entity", "").casefold()
        name = next((name for name in reversed(fact.entities) if name.casefold() != held), fact.entities[0])
        within = (
            FactSearch().with_filter("collection", fact.collection).with_filter("asof", filters.get("asof"))
        )
        self._type(within.with_filter("entity", name))

    def action_expired(self) -> None:
        self._toggle_state("expired")

    def action_deleted(self) -> None:
        self._toggle_state("deleted")

    def action_sort(self) -> None:
        self.sort = SORTS[(SORTS.index(self.sort) + 1) % len(SORTS)]
        self.reload()

    def action_reverse(self) -> None:
        self.reverse = not self.reverse
        self.reload()

    def action_provenance(self) -> None:
        def go(traced: FactTrace) -> None:
            if source := to_source(traced.fact):
                self.post_message(source)
            else:
                self.say("This fact names no thread, and no message in the attached threads fits it.")

        self.pane.with_trace(go)

    def action_uses(self) -> None:
        self.pane.with_trace(
            lambda traced: self.app.push_screen(SourcesDialog(self.workspace, traced), self.go_to)
        )

    def action_history(self) -> None:
        self._open_history(restoring=False)

    def action_meaning(self) -> None:
        search = self.search.with_filter("half-life", None)
        if search != self.search or "by" in search.filters:
            self._type(search.with_filter("by", None))
        else:
            self._type(search.with_filter("by", "meaning"))
            self.box.focus()
            # Focus selects all, and the first letter typed would replace the filter.
            self.call_after_refresh(self.box.action_end)

    def action_copy(self) -> None:
        self.copy(self.rows.current.text if self.rows.current else None)

    def action_copy_id(self) -> None:
        self.copy(self.rows.current.id if self.rows.current else None)

    def action_select(self) -> None:
        if fact := self.rows.current:
            if self.rows.selected.pop(self.rows.identify(fact), None) is None:
                self.rows.selected[self.rows.identify(fact)] = fact
            self.rows.redraw()
            self.rows.action_move(1)
            self.on_row_list_moved()

    def action_edit(self) -> None:
        if fact := self.rows.current:
            self.post_message(writes.edit(self.workspace, fact))

    def action_ttl(self) -> None:
        if fact := self.rows.current:
            self.post_message(writes.ttl(self.workspace, fact))

    def action_pin(self) -> None:
        if fact := self.rows.current:
            self.write(lambda _: writes.toggle_pin(self.workspace, fact))

    def action_restore(self) -> None:
        self._open_history(restoring=True)

    def action_add(self) -> None:
        self.post_message(writes.add(self.workspace, self.rows.current))

    def action_import(self) -> None:
        self.post_message(writes.import_file(self.workspace))

    def action_delete(self) -> None:
        if facts := list(self.rows.selected.values()) or list(filter(None, [self.rows.current])):
            self.write(lambda _: self.workspace.plan.facts.delete(facts))

    def action_delete_matching(self) -> None:
        if self.search.state == "deleted":
            self.say("This search finds only facts that are deleted already.")
        elif self.search.semantic:
            self.say("A search by meaning ranks every fact. Select those to delete with space.")
        elif self.search.text or self.search.filters.keys() - {"by", "half-life"}:
            results = self._results()
            self.write(lambda _: self.workspace.plan.facts.delete(results.matching()))
        else:
            self.say("Search first: with no filter, every fact would be deleted.")

    def _open_history(self, *, restoring: bool) -> None:
        if (fact := self.rows.current) is None:
            return

        def chosen(choice: Link | int | None) -> None:
            if isinstance(choice, int):
                self.write(lambda _: self.workspace.plan.facts.restore(fact, version=choice))
            else:
                self.go_to(choice)

        dialog = HistoryDialog(
            self.workspace, fact, restoring=restoring, unwritable=self.unwritable("restore")
        )
        self.app.push_screen(dialog, chosen)

    def _results(self) -> SearchResults:
        return SearchResults(self.workspace, self.search, self.sort, self.reverse, self.rows.progress)

    def _rule_verdict(self, fact: Fact) -> Phrase:
        if (due := self.rows.due.get(self.rows.identify(fact))) is None:
            return Span(f"unknown: {self._rules_problem}", "$error") if self._rules_problem else None
        if due.at <= (now := self.workspace.now()):
            return Span(f"{due.rule} will {due.then} it at the next run", "$error")
        return Span(f"{due.rule} will {due.then} it {age(due.at, now)}, on {due.at:%Y-%m-%d}", "$warning")

    def _read_due_dates(self) -> None:
        self._due_dates.load(
            self._throttle.edition,
            self._throttle.timed(lambda: self.workspace.rules.due()),
            self._show_due_dates,
        )

    def _rules_failed(self, error: TierscopeError) -> None:
        self._show_due_dates({}, None if isinstance(error, NotFound) else str(error))

    def _show_due_dates(self, due: Mapping[Any, "Due"], problem: str | None = None) -> None:
        self.rows.due, self._rules_problem = due, problem
        self._headings.show(self.rows.columns_for(self.rows.current))
        self.rows.redraw()
        self.pane.redraw()

    def _unselect(self) -> None:
        self.rows.selected.clear()
        self.rows.redraw()
        self.on_row_list_moved()

    def _toggle_state(self, state: str) -> None:
        self._type(self.search.with_filter("is", None if self.search.state == state else state))

    def _cycle(self, name: str, values: Sequence[str]) -> None:
        order, held = [None, *values], self.search.filters.get(name)
        self._type(
            self.search.with_filter(
                name, order[(order.index(held) + 1) % len(order)] if held in order else None
            )
        )

    def _type(self, search: FactSearch) -> None:
        self.box.value = str(search)
