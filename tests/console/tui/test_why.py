import threading
from unittest.mock import patch

import tierscope
from support.tui import running

LOST = "My refund number is RF-48213"


async def test_each_clue_leads_to_its_place_and_escape_leads_back(on_demo):
    async with on_demo(size=(80, 24)) as ui:
        await ui.enter("w", LOST)
        for shown in ("Tier 2: thread", "✕ compacted", "● said", "✕ lost", "○ absent", "threads edit"):
            assert shown in ui.screen
        said, lost, absent = ui.why.diagnosis.evidence

        await ui.press("enter")
        assert (ui.main.tab, ui.timeline.entries.current.message) == (ui.timeline, said.message)
        assert "Back to why" in ui.screen
        await ui.press("escape", "j", "enter")
        assert ui.timeline.snapshots.current.snapshot.id == lost.snapshot
        assert ui.timeline.entries.current.message == said.message
        await ui.press("c", "escape", "j", "enter")
        assert (ui.main.tab, ui.context.context.turn) == (ui.context, absent.turn)
        await ui.press("3", "escape")
        assert ui.main.tab is ui.facts


async def test_a_wrong_answer_is_traced_from_the_timeline_and_its_fix_is_a_plan(demo_copy):
    async with running(demo_copy) as ui:
        await ui.press("2")
        await ui.enter("t", "12")
        await ui.press("w")
        assert "Which shipping address do you have for me?" in ui.screen
        await ui.enter("tab", "14 Alder Street, Portland")
        assert (ui.why.diagnosis.verdict, ui.why.diagnosis.turn) == ("stale", 12)
        await ui.press("enter")
        assert "14 Alder Street" in ui.facts.rows.current.text

        facts = ui.app.workspace.facts
        await ui.press("W", "f")
        assert facts.search("14 Alder Street")
        await ui.press("y")
        assert not facts.search("14 Alder Street")


async def test_indexing_shows_progress_and_escape_stops_it(on_demo):
    stopped = threading.Event()

    def endless(*_, progress, **__):
        try:
            while not stopped.wait(0.01):
                progress("Indexing threads", 3, 500)
        finally:
            stopped.set()

    async with on_demo() as ui:
        await ui.press("w")
        ui.app.focused.value = LOST
        with patch.object(tierscope.Workspace, "why", endless):
            await ui.strike("enter")
            while "Indexing threads: 3 of 500" not in ui.screen:
                await ui.pilot.pause(0.02)
            await ui.press("escape")
        assert stopped.is_set()
        assert "Stopped" in ui.screen
        await ui.press("w", "enter")
        assert ui.why.diagnosis.verdict == "compacted"


async def test_an_unsure_answer_blames_no_tier(demo_stores):
    async with running(demo_stores / "support.db") as ui:
        await ui.choose_thread("team-daypacks")
        await ui.enter("w", "The purchase order is PO-55190")
        assert ui.why.diagnosis.verdict == "unsure"
        assert "? likely trimmed" in ui.screen or "? maybe trimmed" in ui.screen
        assert not ui.why.query(".-failed")


async def test_a_recording_alone_shows_requests_and_answers(demo_stores):
    async with running(demo_stores / "requests.db") as ui:
        assert "Turn 15 of 15 · recorded" in ui.screen
        await ui.enter("w", LOST)
        assert ui.why.trail.current.step == "said"
        await ui.press("enter")
        assert "RF-48213" in ui.timeline.entries.current.text
