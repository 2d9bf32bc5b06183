import asyncio
import threading
from unittest.mock import patch

from msgspec import structs

import tierscope
from support.graphs import agent, talk
from support.tui import running


async def go_to_check(ui, check):
    checks = [ui.doctor.groups.row(at).group.check for at in range(ui.doctor.groups.total)]
    ui.doctor.groups.move_to(checks.index(check))
    await ui.settle()


async def test_findings_are_filtered_lead_to_their_evidence_and_are_fixed_by_a_plan(demo_copy):
    async with running(demo_copy, size=(80, 24)) as ui:
        assert ui.doctor.scan is None
        await ui.press("5")
        assert all(word in ui.screen.splitlines()[0] for word in ("5 Doctor", "W Why", "● rw"))
        report = ui.doctor.scan.report
        assert ui.doctor.groups.total == len(report.groups)

        await ui.press("s", "t")
        wanted = {f.check for f in report.findings if (f.severity, f.tier) == ("error", 1)}
        assert {ui.doctor.groups.row(at).group.check for at in range(ui.doctor.groups.total)} == wanted
        await ui.press("escape")
        assert ui.doctor.groups.total == len(report.groups)

        for group in report.groups:
            await go_to_check(ui, group.check)
            finding = ui.doctor.findings.current
            if finding.fact or finding.thread:
                await ui.press("o")
                reached = ui.facts.rows.current if finding.fact else ui.main.tab.thread
                assert reached.id == (finding.fact or finding.thread)
                await ui.press("escape")
                assert ui.main.tab is ui.doctor
                assert ui.doctor.findings.current is finding

        await go_to_check(ui, "expired")
        await ui.press("A", "y")
        assert "expired" not in {group.check for group in ui.doctor.scan.report.groups}
        assert "stores changed" not in ui.screen


async def test_a_sound_store_says_what_was_checked_and_is_scanned_again_only_on_request(tmp_path):
    graph = agent(tmp_path / "a.db")
    talk(graph, "hello")
    async with running(tmp_path / "a.db", size=(150, 50)) as ui:
        await ui.press("5", "f", "A", "o", "s", "t", "escape")
        assert "All is well" in ui.screen and "1 thread and 0 facts" in ui.screen
        assert all(c.title in ui.screen for c in ui.app.workspace.doctor_checks() if c.tier < 3)
        await asyncio.to_thread(talk, graph, "[/x] my key is sk-ant-1234567890abcdefghij")
        await ui.until(lambda: "stores changed" in ui.screen)
        assert "All is well" in ui.screen
        await ui.press("l")
        assert "All is well" not in ui.screen and "1234567890abc" not in ui.screen
        assert ui.doctor.findings.current.thread == "t"


async def test_thousands_of_one_kind_do_not_bury_one_leak(tmp_path):
    talk(agent(tmp_path / "a.db"), "my key is sk-ant-1234567890abcdefghij")
    async with running(tmp_path / "a.db", size=(80, 24)) as ui:
        report = ui.app.workspace.doctor()
        leak = report.groups[0]
        many = (structs.replace(leak.findings[0], check="expired", severity="warning"),) * 5000
        crowd = structs.replace(leak, check="expired", title="Expired facts", count=5000, findings=many)
        crowded = structs.replace(report, groups=(leak, crowd), findings=leak.findings + many)
        with patch.object(tierscope.Workspace, "doctor", return_value=crowded):
            await ui.press("5", "j", "enter", "G")
        assert leak.title in ui.screen and "5,000 of 5,000" in ui.screen


async def test_a_scan_shows_progress_and_escape_stops_it(tmp_path):
    talk(agent(tmp_path / "a.db"), "hello")
    stopped = threading.Event()

    def endless(*_, progress):
        try:
            while not stopped.wait(0.01):
                progress("Checking threads", 3, 500)
        finally:
            stopped.set()

    async with running(tmp_path / "a.db") as ui, asyncio.timeout(30):
        with patch.object(tierscope.Workspace, "doctor", endless):
            await ui.strike("5")
            while "3 of 500" not in ui.screen:
                await ui.pilot.pause(0.02)
            await ui.press("escape")
        assert stopped.is_set() and "Stopped" in ui.screen
        await ui.press("l")
        assert "All is well" in ui.screen
