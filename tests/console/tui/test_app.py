import asyncio

import pytest

import tierscope
from support import ROOT
from support.graphs import agent, config, saver, talk
from support.tui import running
from tierscope_console import tui
from tierscope_console.tui.app import TierscopeApp
from tierscope_console.tui.keys import key_names
from tierscope_console.tui.screen import GENERAL, TABS

HOSTILE = "[/INST] [/tmp/x.md] [@click=app.quit]x[/] \x1b[2J \u202e sk-ant-1234567890abcdefghij"


def test_a_source_that_cannot_be_opened_ends_the_app_with_its_error(tmp_path, monkeypatch):
    run_async = TierscopeApp.run_async
    monkeypatch.setattr(TierscopeApp, "run_async", lambda app: run_async(app, headless=True))
    with pytest.raises(tierscope.SourceError, match=r"missing\.db"):
        tui.run(lambda warn: tierscope.open(tmp_path / "missing.db"))


async def test_stored_text_is_inert_and_masked_in_every_view(tmp_path):
    graph, thread = agent(tmp_path / "a.db"), "[/t]\x1b[2J"
    talk(graph, HOSTILE, thread=thread, user_id="[/owner]\u202e")
    graph.update_state(config(thread), {"customer": {"password": "hunter", "[/key]": HOSTILE}})
    async with running(tmp_path / "a.db") as ui:
        screens = []
        for key in ("g", "enter", "escape", "2", "v", "v"):
            await ui.press(key)
            screens.append(ui.screen)
        await ui.enter("slash", "[/INST]")
        await ui.enter("t", "[/bad]")
        for screen in (*screens, ui.screen):
            assert "[/INST] [/tmp/x.md]" in screen
            assert not any(leak in screen for leak in ("\x1b", "\u202e", "1234567890abc", "hunter"))


async def test_a_huge_message_is_cut_on_screen_and_copied_whole(tmp_path):
    text = "many words " * 100_000
    talk(agent(tmp_path / "a.db"), text)
    async with running(tmp_path / "a.db") as ui:
        await ui.press("g", "enter")
        assert "of 1,100,000 characters" in ui.screen
        await ui.press("y")
        assert ui.app.clipboard == text


async def test_empty_and_missing_tiers_explain_themselves_and_fill_when_the_agent_runs(tmp_path):
    saver(tmp_path / "a.db").setup()
    async with running(tmp_path / "a.db") as ui:
        assert "holds no threads yet" in ui.screen
        await ui.press("]", "t", "f", "o", "2", "m", "c", "slash")
        assert "holds no threads yet" in ui.screen
        await ui.press("3", "p", "o", "c")
        assert "Attach a store of facts" in ui.screen
        await ui.press("1")
        await asyncio.to_thread(talk, agent(tmp_path / "a.db"), "anyone there?")
        await ui.until(lambda: "anyone there?" in ui.screen)
        (tmp_path / "a.db").unlink()
        await ui.until(lambda: "cannot read" in ui.screen)
        assert "moved or deleted" in " ".join(ui.screen.split())


async def test_with_facts_alone_it_opens_on_them(chroma_fixture):
    async with running(chroma_fixture().path) as ui:
        assert ui.main.tab is ui.facts
        assert ui.facts.rows.total == len(ui.app.workspace.facts.list())
        await ui.press("1")
        assert "Attach a store of threads" in ui.screen


async def test_help_palette_and_manual_list_every_key(demo_copy):
    manual = (ROOT / "docs" / "tui.md").read_text(encoding="utf-8")
    async with running(demo_copy) as ui:
        commands = {command.title: command for command in ui.main.commands()}
        await ui.press("question_mark")
        for tab in TABS:
            for binding in tab.KEYS:
                assert binding.tooltip in ui.app.screen.content.plain
                assert f"{tab.LABEL}: {binding.tooltip} · {key_names(binding)}" in commands
                assert f"`{key_names(binding)}`" in manual
        assert all(binding.tooltip in ui.app.screen.content.plain for binding in GENERAL)
        await ui.press("escape")
        await commands["Facts: Turn the order round · r"].callback()
        assert (ui.main.tab, ui.facts.reverse) == (ui.facts, True)


async def test_the_mouse_picks_threads_and_tabs(on_demo):
    async with on_demo(size=(80, 24)) as ui:
        await ui.pilot.click("ThreadList", offset=(3, 3))
        await ui.settle()
        assert ui.context.context.thread == ui.app.workspace.threads.list()[1].id
        await ui.pilot.click(list(ui.main.query("#tabs Label"))[2])
        await ui.settle()
        assert ui.main.tab is ui.facts
        await ui.pilot.click("Footer", offset=(ui.screen.splitlines()[-1].index("Search"), 0))
        await ui.settle()
        assert ui.facts.box.has_focus
