from unittest.mock import patch

import pytest
from langgraph.graph import MessagesState

from support.graphs import agent, talk
from support.tui import running
from tierscope.threads.threads import Threads

EVEN = {f"place {n}": 1 / 8 for n in range(8)}
SURE = {"[/attic]": 0.95, "cellar": 0.05}


class Seeker(MessagesState):
    beliefs: dict


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_the_plot_marks_gates_jumps_and_stale_turns_and_follows_the_cursor(tmp_path, size):
    maps = iter([EVEN, *[SURE] * 7, EVEN])
    talk(agent(tmp_path / "a.db", Seeker, agent=lambda _: {"beliefs": next(maps)}), *"abcdefghi")
    async with running(tmp_path / "a.db", size=size) as ui:
        await ui.press("2")
        assert "turn 9 · 3.00 bits · full" in ui.screen
        assert all(mark in ui.screen for mark in ("2.5┤", "1.0┤", "↓" + " " * 14 + "~" * 6 + "↑"))
        await ui.enter("t", "8")
        assert "turn 8 · 0.29 bits · no model · stale" in ui.screen
        await ui.press("k")
        assert ui.timeline.snapshots.current.snapshot.trigger == "input" and "turn 7 · 0.29" in ui.screen
        assert "[/attic]" in ui.screen and "95%" in ui.screen
        await ui.pilot.click("BeliefPane", offset=(6, 2))
        await ui.settle()
        assert ui.timeline.snapshots.current.snapshot.turn == ui.timeline.beliefs.at.turn == 1
        await ui.press("p")
        assert "bits" not in ui.screen
        await ui.press("p")
        assert "turn 1 · 3.00 bits" in ui.screen


async def test_a_thread_without_beliefs_has_no_plot_and_is_not_read_for_one(tmp_path):
    talk(agent(tmp_path / "a.db"), "hello")
    with patch.object(Threads, "beliefs") as beliefs:
        async with running(tmp_path / "a.db") as ui:
            await ui.press("2", "k", "p")
            assert not ui.timeline.beliefs.display
    beliefs.assert_not_called()
