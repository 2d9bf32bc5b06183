import asyncio
import threading

from support.graphs import agent, talk
from support.tui import running
from tierscope.index.index import Index
from tierscope.threads.threads import Threads
from tierscope_console.tui.tabs.context import tab
from tierscope_console.tui.tabs.context.tab import ContextTab


async def test_opens_on_the_last_turn_of_the_newest_thread_and_steps(on_demo):
    async with on_demo() as ui:
        threads = ui.app.workspace.threads
        newest = threads.list(limit=1)[0]
        context, usage = threads.context(newest), threads.usage(newest)
        assert ui.context.context == context
        for figure in (context.tokens, context.reported_tokens, context.window, usage.history_tokens):
            assert f"{figure:,}" in ui.screen
        assert "· recorded ·" in ui.screen
        assert "● live" in ui.screen

        await ui.press("[", "[", "]")
        assert f"Turn {context.turns - 1} of {context.turns}" in ui.screen
        await ui.enter("t", "2")
        assert "My refund number is RF-48213." in ui.screen
        await ui.enter("t", "999")
        assert "is not a turn" in ui.toasts[-1]
        await ui.press("y")
        assert ui.app.clipboard == threads.context(newest, 2).reply


async def test_a_long_thread_shows_its_last_turn_before_its_history_is_read(tmp_path, monkeypatch):
    talk(agent(tmp_path / "a.db"), "first", "second")
    on_screen, context = [], Threads.context

    def late(*given, **options):
        on_screen.append(shown.is_set())
        return context(*given, **options)

    def show(self, glimpse):
        show_glimpse(self, glimpse)
        if (self.parts.current.text, self.turn_at_cursor()) == ("Noted: 3", None):
            shown.set()

    shown, show_glimpse = threading.Event(), ContextTab._show_glimpse
    monkeypatch.setattr(tab, "LONG_THREAD", 3)
    monkeypatch.setattr(Threads, "context", late)
    monkeypatch.setattr(ContextTab, "_show_glimpse", show)
    async with running(tmp_path / "a.db") as ui:
        await ui.until(lambda: "Turn 2 of 2" in ui.screen)
        assert on_screen[0]


async def test_follows_the_agent_until_the_user_steps_back(tmp_path):
    graph = agent(tmp_path / "a.db")
    talk(graph, "first", "second")
    async with running(tmp_path / "a.db") as ui:
        await asyncio.to_thread(talk, graph, "third")
        await ui.until(lambda: "Noted: 5" in ui.screen)
        await ui.press("[")
        await asyncio.to_thread(talk, graph, "fourth")
        await asyncio.to_thread(talk, graph, "hello", thread="newer")
        await ui.until(lambda: "Turn 2 of 4" in ui.screen and "newer" in ui.screen)
        assert ui.context.thread.id == "t"
        await ui.press("l")
        assert "fourth" in ui.screen


async def test_a_message_leads_to_its_facts_and_back(on_demo):
    async with on_demo() as ui:
        await ui.enter("t", "1")
        await ui.press("g", *"j" * [part.kind for part in ui.context.context.parts].index("user"))
        message = ui.context.parts.current.message
        assert "◆ 1 fact" in ui.screen
        await ui.press("f")
        assert (ui.facts.rows.total, ui.facts.rows.current.provenance.message) == (1, message)
        await ui.press("p")
        assert ui.main.tab is ui.timeline
        assert ui.timeline.entries.current.message == message
        await ui.press("c")
        assert (ui.main.tab, ui.context.context.turn) == (ui.context, 1)


async def test_trimmed_parts_stand_apart_and_a_fact_line_leads_to_its_fact_and_back(on_demo):
    async with on_demo() as ui:
        await ui.choose_thread("team-daypacks")
        await ui.press("g")
        assert ui.screen.index("── trimmed") < ui.screen.index("PO-55190") < ui.screen.index("── sent")
        parts = ui.context.parts
        at = next(at for at in range(parts.total) if parts.row(at).fact)
        parts.move_to(at)
        await ui.press("enter")
        assert ui.facts.rows.total == 1
        assert ui.facts.rows.current.text in parts.current.text

        fact = ui.facts.rows.current
        await ui.press("u", "j", "enter")
        use = ui.app.workspace.threads.requests_with(fact)[0]
        assert (ui.main.tab, ui.context.thread.id, ui.context.context.turn) == (
            ui.context,
            use.thread,
            use.turn,
        )
        assert parts.current.fact.fact == fact.id


async def test_without_a_recording_it_says_what_it_cannot_know(demo_stores):
    async with running(demo_stores / "support.db") as ui:
        assert "· reconstructed ·" in ui.screen
        assert "checkpoints lack the system prompt" in ui.screen


async def test_a_recorded_request_is_shown_before_the_facts_are_indexed(on_demo, monkeypatch):
    indexed, update = threading.Event(), Index.focus
    monkeypatch.setattr(Index, "focus", lambda *args: indexed.wait(30) and update(*args))
    unmarked, show = [], ContextTab._show

    def watch(tab, *args):
        show(tab, *args)
        if not indexed.is_set():
            unmarked.append((tab.context.origin, any(part.fact for part in tab.context.parts)))
            indexed.set()

    monkeypatch.setattr(ContextTab, "_show", watch)
    async with on_demo() as ui:
        await ui.choose_thread("refund-7731")
        assert any(part.fact for part in ui.context.context.parts)
    assert unmarked == [("recorded", False)]
