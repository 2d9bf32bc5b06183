"""Input that is random, too fast or aimed at what has gone, and stores that fail under the screen."""

import asyncio
import shutil
import subprocess
import sys
import threading

import pytest
from textual import events
from textual.widgets import Button

from support.graphs import agent, saver, talk
from support.monkey import monkey
from support.tui import running
from tierscope.threads.threads import Threads
from tierscope_console.tui.writes.dialogs import PlanDialog, ProgressDialog
from tierscope_console.tui.writes.request import WriteRequest

QUIT_DURING_A_HUNG_READ = """
import functools, sys, threading
import tierscope
from tierscope.threads.threads import Threads
from tierscope_console import tui
from tierscope_console.tui.app import TierscopeApp

reading = threading.Event()
Threads.context = lambda *_, **__: reading.set() or threading.Event().wait()

async def quit_once_stuck(pilot):
    while not reading.is_set():
        await pilot.pause(0.02)
    await pilot.press("q")

piloted = functools.partialmethod(TierscopeApp.run_async, headless=True, auto_pilot=quit_once_stuck)
TierscopeApp.run_async = piloted
tui.run(lambda warn: tierscope.open(sys.argv[1]))
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """Random keys may export a file."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def chat(tmp_path):
    talk(agent(tmp_path / "a.db"), "hello", "again")
    return tmp_path / "a.db"


def click(ui, x, y):
    for event in (events.MouseDown, events.MouseUp):
        ui.app.post_message(event(None, x, y, 0, 0, 1, False, False, False))


async def back_to_the_tabs(ui):
    await ui.resize(80, 24)
    for _ in range(20):
        if ui.app.screen is not ui.main:
            await ui.press("escape")
    await ui.press("escape", "escape", "escape", "1")
    assert (ui.app.screen, ui.main.tab) == (ui.main, ui.context)


@pytest.mark.parametrize("no_colour", [False, True])
async def test_random_input_leaves_the_app_usable(demo_copy, monkeypatch, no_colour):
    if no_colour:
        monkeypatch.setenv("NO_COLOR", "1")
    async with running(demo_copy, size=(80, 24)) as ui:
        await monkey(ui, seed=int(no_colour), steps=50)
        await back_to_the_tabs(ui)
        await ui.press("l")
        assert ui.context.context == ui.app.workspace.threads.context(ui.context.thread)


async def test_random_input_on_an_empty_store(tmp_path):
    saver(tmp_path / "a.db").setup()
    async with running(tmp_path / "a.db", size=(40, 12)) as ui:
        await monkey(ui, seed=2, steps=40)
        await back_to_the_tabs(ui)
        assert "holds no threads yet" in ui.screen


async def test_random_input_after_the_stores_are_deleted(demo_copy):
    async with running(demo_copy, size=(80, 24)) as ui:
        shutil.rmtree(demo_copy)
        await monkey(ui, seed=3, steps=40)
        await back_to_the_tabs(ui)
        await ui.until(lambda: "✕" in ui.screen.splitlines()[0])


async def test_keys_typed_ahead_reach_the_box_that_the_first_ones_open(on_demo):
    async with on_demo() as ui:
        ui.burst(*"3/Juniper", "enter", *"1t3", "enter")
        await ui.settle()
        assert (ui.facts.box.value, ui.context.context.turn) == ("Juniper", 3)


async def test_a_key_pressed_before_the_plan_opened_does_not_apply_it(chat):
    async with running(chat) as ui:
        early = events.Key("y", "y")
        await ui.press("D")
        ui.app.post_message(early)
        await ui.settle()
        assert isinstance(ui.app.screen, PlanDialog)
        assert ui.app.workspace.threads.list()


@pytest.mark.parametrize("key", ["enter", "ctrl+p"])
async def test_a_double_click_beside_a_dialog_closes_only_that(chat, key):
    async with running(chat) as ui:
        await ui.press(key)
        click(ui, 0, 0)
        click(ui, 0, 0)
        await ui.settle()
        assert ui.app.screen is ui.main


async def test_a_button_pressed_twice_acts_on_its_own_dialog(chat):
    async with running(chat) as ui:
        await ui.press("D")
        cancel = ui.app.screen.query_one("#cancel", Button)
        cancel.press()
        cancel.press()
        await ui.settle()
        assert (ui.app.screen, ui.app.flow) == (ui.main, None)


async def test_a_click_on_a_toast_that_has_just_gone_is_harmless(chat):
    async with running(chat) as ui:
        await ui.press("y")
        await ui.until(lambda: "Copied" in ui.screen)
        toast = ui.main.query_one("Toast")
        x, y = toast.content_region.offset
        with ui.app.batch_update():
            await toast.remove()
            await ui.app.on_event(events.MouseDown(None, x, y, 0, 0, 1, False, False, False))
        await ui.press("2")
        assert ui.main.tab is ui.timeline


async def test_an_unforeseen_fault_in_a_read_is_shown_in_its_place(chat, monkeypatch):
    async with running(chat) as ui:
        with monkeypatch.context() as patch:
            patch.delenv("TIERSCOPE_DEBUG")
            patch.setattr(Threads, "context", lambda *_, **__: 1 / 0)
            await ui.press("l")
            assert "ZeroDivisionError" in ui.screen
        await ui.press("l")
        assert "again" in ui.screen


async def test_escape_leaves_a_plan_that_hangs(chat):
    release = threading.Event()
    async with running(chat) as ui:
        ui.app.post_message(WriteRequest(lambda _: release.wait(30)))
        while not isinstance(ui.app.screen, ProgressDialog):
            await asyncio.sleep(0.01)
        await ui.press("escape")
        assert (ui.app.screen, release.is_set()) == (ui.main, False)
        release.set()


def test_a_read_that_hangs_does_not_block_quitting(chat):
    assert subprocess.run([sys.executable, "-c", QUIT_DURING_A_HUNG_READ, chat], timeout=60).returncode == 0


async def test_writes_are_not_offered_on_a_store_that_has_no_writer(chat, demo_stores):
    async with running([demo_stores / "requests.db"]) as ui:
        assert "w Why" in ui.screen and "e Edit" not in ui.screen
        assert not any("Roll the thread back" in command.title for command in ui.main.commands())
        await ui.press("e")
        assert (ui.app.screen, "only reads" in ui.toasts[-1]) == (ui.main, True)
    async with running(chat) as ui:
        assert "e Edit" in ui.screen
    async with running(chat, read_only=True) as ui:
        assert "e Edit" not in ui.screen and "z Undo" not in ui.screen
