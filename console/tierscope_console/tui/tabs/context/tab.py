"""The Context tab."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from tierscope import Context, NotFound, Thread
from tierscope_console.tui.links import Link, ToFact, ToSearch, ToSnapshot, ToTurn
from tierscope_console.tui.loader import Loader
from tierscope_console.tui.tabs.base import WHY
from tierscope_console.tui.tabs.context.summary import ContextSummary
from tierscope_console.tui.tabs.thread_writes import EDIT_MESSAGE, THREAD_WRITES, WritingThreadTab
from tierscope_console.tui.text import block, dotted, following, line
from tierscope_console.tui.widgets.entries import Entry, EntryList, LazyEntries
from tierscope_console.tui.widgets.screens import PromptDialog
from tierscope_console.views.context import kind_label, part_lead, subagent_text
from tierscope_console.views.text import QUIET, colour
from tierscope_console.views.units import timestamp, tokens
from tierscope_core.context import Part, ThreadUsage
from tierscope_core.util.plurals import counted

LONG_THREAD = 600
"""With more snapshots than this, the head is shown before the history has been read."""
_AT_ONCE_SECONDS = 0.04
"""A turn that is read within this time is painted once, with no word of the reading before it."""


class PartEntries(LazyEntries):
    """A request's parts as rows."""

    def __init__(self, context: Context) -> None:
        self._exact, self._turn_width = context.exact, len(str(context.turns))
        largest = max((part.tokens for part in (*context.trimmed, *context.parts)), default=0)
        self._figure_width = len(tokens(largest, exact=context.exact))
        self._rows: list[Part | Entry] = []
        if context.trimmed:
            self._rows = [
                self._aside("── trimmed", "Earlier in the thread, but not in the request:", "$warning"),
                *context.trimmed,
                self._aside("── sent", "The request, as recorded:", "$success"),
            ]
        self._first_sent = len(self._rows)
        self._rows += context.parts
        self.agents = {len(self._rows) + at: at + 1 for at in range(len(context.subagents))}
        """The rows that stand for a subagent, each with its number."""
        self._rows += (
            self._aside("↳ subagent", f"{subagent_text(each)} · s shows its request", "$teal")
            for each in context.subagents
        )
        if context.reply is not None:
            self._rows.append(self._aside("↳ reply", context.reply))
        super().__init__(len(self._rows), self._entry)

    def place(self, link: ToTurn) -> int | None:
        for at, part in enumerate(self._rows):
            if part.fact == link.fact if part.fact else part.message and part.message == link.message:
                return at
        return None

    def _aside(self, label: str, text: str, style: str = QUIET) -> Entry:
        margin, figure = " " * self._turn_width, " " * self._figure_width
        return Entry(margin=margin, label=label, style=style, figure=figure, text=text)

    def _entry(self, at: int) -> Entry:
        if isinstance(part := self._rows[at], Entry):
            return part
        previous, sent = self._rows[at - 1] if at else None, at >= self._first_sent
        same_turn = isinstance(previous, Part) and previous.turn == part.turn
        label = kind_label(part.kind)
        return Entry(
            margin=str(part.turn if part.turn and not same_turn else "").rjust(self._turn_width),
            label=label if sent else f"× {label}".replace("tool result", "result"),
            style=colour(part.kind) if sent else QUIET,
            figure=tokens(part.tokens, exact=self._exact).rjust(self._figure_width),
            lead=part_lead(part),
            text=part.text,
            message=part.message,
            fact=ToFact(part.fact, part.collection) if part.fact else None,
            faded=not sent,
            most_lines=1 if part.kind == "tools" else None if sent else 2,
        )


class ContextTab(WritingThreadTab):
    LABEL = "Context"
    ABOUT = "Tier 1, the working context: what the model was sent in one turn."
    LINKS = (ToTurn,)
    KEYS = (
        Binding("left_square_bracket", "step(-1)", "Back", tooltip="Previous turn"),
        Binding("right_square_bracket", "step(1)", "Next", tooltip="Next turn"),
        WHY,
        EDIT_MESSAGE,
        Binding("t", "jump", "Turn", tooltip="Jump to a turn"),
        Binding("l", "latest", "Latest", show=False, tooltip="Follow the latest turn"),
        Binding("slash", "search", "Search", tooltip="Search every message that the thread ever held"),
        Binding("s", "subagent", "Subagent", show=False, tooltip="Show each subagent's request in turn"),
        Binding("i", "notes", "Notes", show=False, tooltip="How the counts are known, and why they differ"),
        Binding("o", "origin", "Origin", tooltip="Show in the timeline where the message came"),
        Binding(
            "f", "facts", "Facts", tooltip="Show the line's fact, or those made from the message or thread"
        ),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy the part's text"),
        *THREAD_WRITES,
    )

    def __init__(self) -> None:
        super().__init__()
        self.turn: int | None = None
        """None follows the latest."""
        self.context: Context | None = None
        self.summary = ContextSummary(classes="pane")
        self.parts = self.main = EntryList(classes="pane main")
        self._notes = Static(id="notes", classes="pane")
        self._notes.border_title = "How this is known"
        self._turns = 0
        self._agent = 0
        """Whose request is shown: 0 for the agent's, else a subagent's, from 1."""
        self._entries: PartEntries | None = None
        self._link: ToTurn | None = None
        self._usage: ThreadUsage | None = None
        self._usage_stale = True
        self._facts_indexed = False
        self._glimpsed = False
        self._indexing = Loader(self, self._indexed, "Finding the lines of facts", background=True)
        self._contexts = Loader(self, self.show_error, "Reading the request")
        self._usages = Loader(
            self,
            lambda error: self.say(f"Tokens by turn cannot be counted: {error}"),
            "Counting tokens by turn",
        )

    def compose(self) -> ComposeResult:
        yield self.summary
        yield self.parts
        yield self._notes

    def on_mount(self) -> None:
        self.show_notice("Opening the stores…")

    def reset(self) -> None:
        self.turn, self.context, self._turns = None, None, 0
        self._usage, self._usage_stale, self._glimpsed = None, True, False
        self.summary.border_subtitle = "reading…"
        self._contexts.cancel()
        self._usages.cancel()

    def follow(self, link: Link) -> None:
        if isinstance(link, ToTurn):
            self.turn, self._link = link.turn, link

    def stores_changed(self, *, threads: bool, facts: bool) -> None:
        self._usage_stale |= threads
        super().stores_changed(threads=threads, facts=facts)

    def reload_thread(self, thread: Thread) -> None:
        if not self._glimpsed and self.turn is None and thread.snapshots > LONG_THREAD:
            glimpse = partial(self.workspace.threads.glimpse, thread)
            self._contexts.load((thread.source, thread.id, "head"), glimpse, self._show_glimpse)
            return
        turn, self._glimpsed = self.turn, True
        marked = self._facts_indexed or bool(self._link and self._link.fact)
        context_of = partial(self.workspace.threads.context, thread, mark_facts=marked)

        def read() -> tuple[Context, PartEntries]:
            try:
                context = context_of(turn)
            except NotFound:
                # A rollback can take away the turn that was on screen.
                context = context_of()
            return context, PartEntries(context)

        self._contexts.load((thread.source, thread.id, turn), read, partial(self._show, thread))

    def show_notice(self, text: str, style: str = "") -> None:
        self.context = None
        super().show_notice(text, style)

    @property
    def request(self) -> Context | None:
        """The one on screen."""
        return self.context and (self.context, *self.context.subagents)[self._agent]

    def snapshot_at_cursor(self) -> str | None:
        return self.context.snapshot if self.context else None

    def turn_at_cursor(self) -> int | None:
        return self.context.turn if self.context else None

    def on_row_list_chosen(self) -> None:
        if self._entries and not self._agent and self.parts.cursor in self._entries.agents:
            self._turn_to(self._entries.agents[self.parts.cursor])
        elif (entry := self.parts.current) and entry.fact:
            self.action_facts()
        elif entry:
            self.read_entry(entry)

    def action_subagent(self) -> None:
        if self.context and self.context.subagents:
            self._turn_to((self._agent + 1) % (len(self.context.subagents) + 1))
        else:
            self.say("This turn handed no work to a subagent.")

    def action_step(self, by: int) -> None:
        self._go_to((self.turn or self._turns) + by)

    def action_latest(self) -> None:
        self.turn = None
        self.parts.move_to(self.parts.total)
        self.reload()

    def action_jump(self) -> None:
        if self._turns:
            self.app.push_screen(
                PromptDialog("Jump to a turn", f"A number from 1 to {self._turns}"), self._jump
            )

    def action_search(self) -> None:
        if self.thread:
            self.post_message(ToSearch(self.thread.id, self.thread.source))

    def action_notes(self) -> None:
        if self.request:
            self.read("How this is known", "\n\n".join(_notes(self.request)))

    def action_origin(self) -> None:
        if self.thread and self.request:
            message = self.parts.current.message if self.parts.current else None
            self.post_message(ToSnapshot(self.thread.id, self.thread.source, self.request.snapshot, message))

    def action_copy(self) -> None:
        self.copy(self.parts.current.text if self.parts.current else None)

    def _jump(self, typed: str | None) -> None:
        if typed and typed.isdecimal() and 1 <= int(typed) <= self._turns:
            self._go_to(int(typed))
        elif typed:
            self.say(f'"{typed}" is not a turn of this thread. Give a number from 1 to {self._turns}.')

    def _go_to(self, turn: int) -> None:
        if self._turns:
            self.turn = None if turn >= self._turns else max(turn, 1)
            self.reload()
            self.set_timer(_AT_ONCE_SECONDS, self._say_reading)

    def _say_reading(self) -> None:
        if self._contexts.busy:
            self.summary.border_subtitle = f"reading turn {self.turn or self._turns}…"

    def _turn_to(self, agent: int) -> None:
        before, self._agent = self.request, agent
        self._draw(before, keep_place=False)

    def _draw(self, before: Context | None, *, keep_place: bool) -> None:
        if self.context is None or self._entries is None or (request := self.request) is None:
            return
        self.summary.show(request, self._usage)
        self.summary.border_title = dotted(
            line(f"Turn {request.turn} of {request.turns}", "bold") if request.turn else "No user message",
            line(f"subagent {request.agent}", "bold $teal") if request.agent else None,
            request.origin,
            request.model or "model unknown",
        )
        self.summary.border_subtitle = following(self.turn is None)
        if before is None or _notes(before) != _notes(request):
            self._notes.update(block("\n".join(_notes(request))))
        self.parts.border_title = dotted(request.thread, counted(len(request.parts), "part"))
        onward = "s goes back" if self._agent == len(self.context.subagents) else "s shows the next"
        self.parts.border_subtitle = dotted(
            timestamp(request.created_at), onward if self._agent else "i explains the counts"
        )
        if request != before:
            entries = PartEntries(request) if self._agent else self._entries
            empty = "This state holds no messages. The Timeline shows what it does hold."
            self.parts.show(entries, self.parts.cursor if keep_place else len(entries), empty=empty)

    def _show_glimpse(self, context: Context | None) -> None:
        """`context` stays None, so that no key acts on a turn whose number is not known yet."""
        self._glimpsed = True
        if context:
            self.remove_class("-empty")
            self.summary.show(context, None)
            self.summary.border_title, self.summary.border_subtitle = "The last turn", "reading the history…"
            self.parts.border_title, self.parts.border_subtitle = dotted(context.thread), ""
            self._notes.update("")
            self._entries, entries = None, PartEntries(context)
            self.parts.show(entries, len(entries))
        self.call_after_refresh(self.reload)

    def _show(self, thread: Thread, loaded: tuple[Context, PartEntries]) -> None:
        before, (context, entries) = self.request, loaded
        if self._link or not before or before.turn != context.turn or self._agent > len(context.subagents):
            self._agent = 0
        self.context, self._entries, self._turns = context, entries, context.turns
        if self.turn is not None and self.turn >= context.turns:
            self.turn = None
        self.remove_class("-empty")
        reading = self.parts.cursor < self.parts.total - 1
        stays = before and reading and (before.turn == context.turn or before.turns != context.turns)
        self._draw(before, keep_place=bool(stays))
        link, self._link = self._link, None
        if link and (place := entries.place(link)) is not None:
            self.parts.move_to(place)
        if context.origin == "recorded" and not self._facts_indexed:
            self._index_facts(thread, context.turn)
        if self._usage_stale:
            self._usage_stale = False
            self._usages.load(thread.id, partial(self.workspace.threads.usage, thread), self._show_usage)

    def _index_facts(self, thread: Thread, turn: int) -> None:
        """The first marking of fact lines can take a minute, so the request is shown without them first."""
        marking = partial(
            self.workspace.threads.context, thread, turn, progress=self._indexing.background_progress
        )
        self._indexing.load(None, marking, self._indexed)

    def _indexed(self, _: object) -> None:
        """Also called on an error, which the next read of the context shows."""
        if not self._facts_indexed:
            self._facts_indexed = True
            self.reload()

    def _show_usage(self, usage: ThreadUsage) -> None:
        self._usage = usage
        if self.request:
            self.summary.show(self.request, usage)


def _notes(context: Context) -> list[str]:
    return [*context.notes, f"Tokenizer: {context.tokenizer}."]
