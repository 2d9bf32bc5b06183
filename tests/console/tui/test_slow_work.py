"""Reads that take long, and keys that come faster than they are answered."""

import asyncio
import threading

import pytest
from textual.events import Key

from support.graphs import agent, talk
from support.tui import running
from tierscope.threads.threads import Threads
from tierscope_console.tui import loader


@pytest.fixture
def chat(tmp_path):
    talk(agent(tmp_path / "a.db"), "an old kayak", thread="old")
    talk(agent(tmp_path / "a.db"), *(f"kayak {number}" for number in range(30)))
    return tmp_path / "a.db"


async def shows(ui, text):
    """Unlike `until`, it does not wait for the reads to end."""
    for _ in range(1500):
        if text in ui.screen:
            return
        await ui.pilot.pause(0.02)
    pytest.fail(f"{text!r} is not in\n{ui.screen}")


async def test_a_slow_search_shows_hits_and_progress_and_can_be_stopped_and_taken_up(chat, monkeypatch):
    search, go_on = Threads.search_each, threading.Event()

    def slowly(self, text, *, progress, **options):
        for hits in search(self, text, **options):
            yield hits
            while not go_on.wait(0.01):
                progress("Searching threads", 1, 2)

    async with running(chat) as ui:
        await ui.enter("slash", "kayak")
        await ui.press("G")
        monkeypatch.setattr(Threads, "search_each", slowly)
        monkeypatch.setattr(loader, "SLOW_SECONDS", 0)
        await ui.strike("enter")
        await shows(ui, "Searching threads: 1 of 2 · ctrl+c stops")
        await ui.press("ctrl+c")
        assert "stopped · ctrl+r goes on" in ui.screen
        await ui.press("j", "j")
        assert ui.timeline.entries.total == 31
        assert "Not every thread" in ui.timeline.entries.row(30).text
        go_on.set()
        await ui.press("ctrl+r")
        assert ui.timeline.entries.row(30).text == "an old kayak"
        assert (ui.timeline.entries.cursor, "ctrl+" in ui.screen) == (2, False)


async def test_background_work_gives_way_to_a_read_that_waits_for_it_and_starts_again(chat, monkeypatch):
    monkeypatch.setattr(loader, "SLOW_SECONDS", 0)
    index, begun, ended = threading.Lock(), threading.Event(), []

    def scan():
        with index:
            begun.set()
            while not ended:
                behind.background_progress("Indexing", 0, 1)
        return "scan"

    def search():
        with index:
            return "search"

    async with running(chat) as ui:
        behind = loader.Loader(ui.main, background=True)
        behind.load(None, scan, ended.append)
        await asyncio.to_thread(begun.wait)
        loader.Loader(ui.main).load(None, search, ended.append)
        await ui.settle()
        assert ended == ["search", "scan"]


@pytest.mark.parametrize(("gap", "steps"), [(0, 20), (1 / 30, 7), (0.15, 20)])
async def test_only_the_repeats_of_a_held_key_are_dropped_when_they_pile_up(chat, gap, steps):
    async with running(chat) as ui:
        for number in range(20):
            key = Key("left_square_bracket", "[")
            key.time += number * gap
            ui.app.post_message(key)
        await ui.settle()
        assert ui.context.context.turn == 30 - steps
