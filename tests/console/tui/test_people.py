"""Starting from a person, or from nothing."""

import asyncio
import json
import threading
from unittest.mock import patch

import pytest
from msgspec import structs

import tierscope
from support.graphs import agent, talk
from support.tui import running
from tierscope_console.tui import marks
from tierscope_console.tui.widgets.sections import FEW
from tierscope_console.views.incidents import headline

SECRET = "sk-ant-1234567890abcdefghij"


def listed(rows):
    return [rows.row(at) for at in range(rows.total)]


async def go_to_row(ui, rows, fits):
    rows.move_to(next(at for at, row in enumerate(listed(rows)) if fits(row.item)), by_user=True)
    await ui.settle()


@pytest.fixture
def chats(tmp_path):
    graph = agent(tmp_path / "a.db")
    for thread, owner in (("t1", "ana"), ("t2", "anabel"), ("t3", "ana"), ("t4", "joana")):
        talk(graph, f"hello from {thread}", thread=thread, user_id=owner)
    return tmp_path / "a.db"


async def test_a_new_user_gets_from_an_owner_and_a_complaint_to_the_fix_by_what_the_screen_says(demo_copy):
    async with running(demo_copy, size=(80, 24)) as ui:

        async def follow(steps):
            for hint, keys in steps:
                assert hint in ui.screen
                await ui.press(*keys)
            return len(steps)

        to_the_verdict = [
            ("6 Owners", "6"),
            ("/ Find", "/"),
            ("/ finds an owner", "le"),
            ("lena", ["enter"]),
            ("w Why", "w"),
            ("Give the complaint", "allergy"),
            ("enter asks", ["enter"]),
        ]
        assert await follow(to_the_verdict) <= 10
        assert "overwritten" in ui.screen and "trail-food" in ui.screen
        assert await follow([("f Fix", "f"), ("y apply", "y")]) <= 3
        assert "allergic to peanuts" in ui.app.workspace.facts.get("lena-diet").text
        assert (ui.why.diagnosis.thread, ui.why.diagnosis.turn) == ("trail-food", 1)


async def test_incidents_are_marked_listed_explained_and_fixed(demo_copy):
    async with running(demo_copy, size=(80, 24), scans=True) as ui:
        report = ui.app.workspace.incidents()
        count = sum(each.thread == "refund-7731" for each in report.incidents)
        assert count and f"✕ {count}" in ui.screen.splitlines()[3]

        await ui.press("7")
        assert headline(report) in ui.screen.splitlines()[1]
        assert report.groups[0].advice[:40] in ui.screen
        await go_to_row(ui, ui.incidents.rows, lambda item: item and "Alder Street" in item.knowledge)
        incident = ui.incidents.rows.item
        await ui.press("enter")
        assert ui.why.diagnosis is incident.diagnosis and "✕ stale" in ui.screen
        await ui.press("enter", "escape")
        assert ui.main.tab is ui.why
        await ui.press("escape")
        assert (ui.main.tab, ui.incidents.rows.item) == (ui.incidents, incident)

        await ui.press("O")
        assert ui.owners.owner == "maya" and f"Incidents · {ui.owners.people.incidents['maya']}" in ui.screen
        await ui.press("enter")
        assert (ui.main.tab, ui.why.diagnosis.owner) == (ui.why, "maya")
        await ui.press("escape", "escape")

        before = ui.incidents.scan
        await ui.press("f", "y")
        assert not ui.app.workspace.facts.search("14 Alder Street")
        assert ui.incidents.scan is not before and "stores changed" not in ui.screen


async def test_a_fix_that_takes_the_turn_away_clears_its_incident_until_it_is_undone(demo_copy):
    async with running(demo_copy) as ui:
        await ui.press("6")
        await ui.enter("slash", "to")
        await ui.press("enter", "f", "y")
        assert "no longer in the stores" in ui.screen
        await ui.press("escape")
        assert "None found" in ui.screen and not ui.owners.people.incidents["tomas"]
        await ui.press("z", "y", "W")
        assert ui.why.diagnosis.verdict == "abandoned-branch"


async def test_w_needs_no_text(on_demo):
    async with on_demo() as ui:
        await ui.press("w", "enter")
        assert (ui.why.diagnosis.verdict, ui.why.diagnosis.turn) == ("compacted", 15)


async def test_an_owners_rows_lead_to_their_thread_fact_and_turn(on_demo):
    async with on_demo(size=(40, 24)) as ui:
        await ui.choose_thread("trail-food")
        await ui.press("O")
        page, record = ui.owners.page, ui.owners.scan
        said, update = (next(e for e in record.timeline if e.what == what) for what in ("said", "update"))
        for item, reached, expected in (
            (record.threads[1], lambda: ui.context.context.thread, "newsletter"),
            (said, lambda: (ui.context.context.thread, ui.context.context.turn), ("first-hike", 1)),
            (update, lambda: ui.facts.rows.current.id, "lena-diet"),
            (record.facts[0], lambda: ui.main.tab, ui.facts),
        ):
            await go_to_row(ui, page, lambda each, item=item: each is item)
            await ui.press("enter")
            assert reached() == expected
            await ui.press("escape")
            assert page.has_focus and page.item is item
        await ui.press("escape")
        assert "daniel" in ui.screen and "Timeline" not in ui.screen


async def test_threads_are_grouped_and_filtered_by_owner(chats):
    async with running(chats, size=(80, 24)) as ui:
        threads = ui.main.side.rows
        await ui.press("b", "S")
        assert [thread.id for thread in listed(threads)] == ["t4", "t3", "t1", "t2"]
        assert ui.screen.count("ana ──") == 2 and "anabel ──" in ui.screen
        await ui.press("S")
        assert [thread.id for thread in listed(threads)] == ["t4", "t3", "t2", "t1"]
        await ui.enter("slash", "owner:ana")
        assert [thread.id for thread in listed(threads)] == ["t3", "t1"]


async def test_an_owner_is_found_exported_and_forgotten(chats, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running(chats) as ui:
        await ui.press("6")
        await ui.enter("slash", "nobody")
        await ui.press("D")
        assert (ui.owners.owner, ui.app.screen) == (None, ui.main)
        await ui.enter("slash", "ana")
        assert [owner.id for owner in listed(ui.owners.people)] == ["ana", "anabel", "joana"]

        await ui.press("E", "enter")
        file = tmp_path / "ana.json"
        assert len(json.loads(file.read_text())["threads"]) == 2 and file.stat().st_mode & 0o077 == 0
        file.write_text("mine")
        for name, problem in (("ana.json", "File exists"), ("a.db-wal", "End the name in")):
            await ui.enter("E", name)
            assert problem in ui.toasts[-1]
        assert file.read_text() == "mine"

        await ui.press("D")
        await ui.enter("y", "yes")
        assert {thread.id for thread in ui.app.workspace.threads.list()} == {"t2", "t4"}
        assert ui.owners.owner == "anabel" and "hello from t1" not in ui.screen


async def test_a_whole_id_opens_its_page_before_the_owners_are_listed(chats):
    release = threading.Event()
    async with running(chats) as ui, asyncio.timeout(30):
        everyone = ui.app.workspace.owners.list()
        with patch.object(type(ui.app.workspace.owners), "list", lambda _: release.wait(30) and everyone):
            ui.burst(*"6/ana", "enter")
            while "hello from t3" not in ui.screen:
                await ui.pilot.pause(0.02)
            release.set()
            await ui.settle()
        assert ui.owners.people.current.id == "ana"


async def test_an_owners_stored_text_is_inert_and_names_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    talk(agent(tmp_path / "a.db"), f"[/x] \x1b[2J {SECRET}", user_id="../[/owner]\u202e")
    async with running(tmp_path / "a.db") as ui:
        for key in ("6", "w", "escape", "E"):
            await ui.press(key)
            assert "[/owner]" in ui.screen
            assert not any(leak in ui.screen for leak in ("\x1b", "\u202e", "1234567890abc"))
        await ui.press("enter")
        assert [file.name for file in tmp_path.glob("*.json")] == ["_owner_.json"]


async def test_a_large_store_is_scanned_only_on_request_and_the_scan_can_be_left_or_stopped(
    chats, monkeypatch
):
    monkeypatch.setattr(marks, "MOST_THREADS_UNASKED", 3)
    scans, stopped = [], threading.Event()

    def endless(*_, progress):
        scans.append(progress)
        try:
            while not stopped.wait(0.01):
                progress("Looking for incidents", 3, 500)
        finally:
            stopped.set()

    async with asyncio.timeout(30):
        with patch.object(tierscope.Workspace, "incidents", endless):
            async with running(chats, scans=True) as ui:
                assert not scans
                for key, shown in (("7", "3 of 500"), ("1", "hello from t4"), ("7", "3 of 500")):
                    await ui.strike(key)
                    while shown not in ui.screen:
                        await ui.pilot.pause(0.02)
                assert len(scans) == 1 and not stopped.is_set()
                await ui.press("escape")
                assert stopped.is_set() and "Stopped" in ui.screen


async def test_the_agents_writes_start_no_scan(chats):
    async with running(chats, scans=True) as ui:
        await ui.press("7")
        assert "No incidents" in ui.screen and "4 turns in 4 threads" in ui.screen
        await asyncio.to_thread(talk, agent(chats), "more", thread="t1")
        await ui.until(lambda: "stores changed" in ui.screen)
        assert "4 turns" in ui.screen
        await ui.press("l")
        assert "5 turns" in ui.screen
        await ui.press("f")
        assert "no incident" in ui.toasts[-1]


async def test_thousands_of_one_kind_do_not_bury_the_next_group(on_demo):
    async with on_demo(size=(80, 30)) as ui:
        report = ui.app.workspace.incidents(owner="tomas")
        group = report.groups[0]
        crowd = structs.replace(group, cause="crowd", count=5000, incidents=group.incidents[:1] * 5000)
        crowded = structs.replace(report, groups=(crowd, structs.replace(group, title="the rare one")))
        with patch.object(tierscope.Workspace, "incidents", return_value=crowded):
            await ui.press("7")
        assert "the rare one" in ui.screen and "4,996 more" in ui.screen
        await ui.press(*"j" * FEW, "enter")
        assert ui.incidents.rows.total > 5000 and ui.incidents.rows.current.at == FEW
        await ui.press("g", "enter")
        assert "4,996 more" in ui.screen
