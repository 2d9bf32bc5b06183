import asyncio

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import after_model, before_agent, before_model

from support.cli import run, run_json
from support.graphs import agent, saver, talk
from support.next_turns import Listener
from support.tui import running


def place(ui):
    return ui.timeline.snapshots.current.snapshot


async def test_search_jumps_to_where_a_compacted_message_came_and_went(on_demo):
    async with on_demo() as ui:
        (hit,) = ui.app.workspace.threads.search("My refund number is", thread="refund-7731")
        await ui.enter("slash", "my refund number is")
        assert place(ui).id == hit.snapshot
        await ui.press("n")
        assert place(ui).id == hit.removed_in
        assert "compaction" in ui.screen
        await ui.press("enter")
        entry = ui.timeline.entries.current
        assert (entry.margin, entry.text) == ("−", hit.text)


async def test_search_reaches_other_threads(on_demo):
    async with on_demo() as ui:
        first = ui.app.workspace.threads.search("Hokkaido")[0]
        await ui.enter("slash", "Hokkaido")
        assert "No message in this thread" in ui.screen
        await ui.press("G", "enter")
        assert (ui.timeline.thread.id, place(ui).id) == (first.thread, first.snapshot)


async def test_the_tree_shows_branches_subgraphs_and_marks(on_demo):
    async with on_demo(size=(80, 70)) as ui:
        await ui.press("2", "a")
        shown = {
            "trip-porto": "├─○",
            "broken-wheel": "├─◇",
            "tent-refund": "interrupt",
            "late-samples": "error",
        }
        for thread, mark in shown.items():
            await ui.choose_thread(thread)
            assert mark in ui.screen
            assert ui.main.side.rows.current.id == thread
            assert ui.timeline.snapshots.total == len(ui.app.workspace.threads.history(thread))


async def test_steps_jumps_and_diffs_against_a_mark_while_the_agent_runs(tmp_path):
    graph = agent(tmp_path / "a.db")
    talk(graph, "one", "two", "three")
    async with running(tmp_path / "a.db") as ui:
        await ui.press("2")
        head = place(ui)
        await ui.press("[")
        assert place(ui).id == head.parent
        await ui.press("]", "v", "v")
        assert "agent → messages" in ui.screen
        await ui.enter("t", "2")
        second = place(ui)
        assert second.turn == 2
        await ui.press("m", "l")
        entries = ui.timeline.entries
        assert [entries.row(at).text for at in range(entries.total)] == ["Noted: 3", "three", "Noted: 5"]
        await ui.enter("t", "2001-01-01")
        assert "no snapshot from 2001-01-01" in ui.toasts[-1]
        await ui.enter("t", second.id[-8:])
        await asyncio.to_thread(talk, graph, "four")
        await ui.until(lambda: "Noted: 7" in ui.screen)
        assert place(ui).id == second.id
        await ui.enter("t", "2999-01-01")
        assert place(ui).id == ui.timeline.history.head


async def test_middleware_steps_that_changed_nothing_are_folded(tmp_path):
    class State(AgentState):
        _loaded: bool

    @before_agent(state_schema=State)
    def load(state, runtime):
        return {"_loaded": True}

    @before_model
    def check(state, runtime):
        return None

    @after_model
    def log(state, runtime):
        return None

    source = tmp_path / "a.db"
    talk(create_agent(Listener(), middleware=[load, check, log], checkpointer=saver(source)), "one", "two")
    shown = [
        "input",
        "__start__",
        "load.before_agent",
        "model",
        "input",
        "__start__",
        "model",
        "log.after_model",
    ]
    history = ["threads", "history", "t", "-s", source]
    folded, every = run(*history), run_json(*history)
    assert [row.split()[4] for row in folded.stdout.splitlines()[1:]] == shown
    assert "4 steps" in folded.stderr
    assert len(every) == len(run(*history, "--all").stdout.splitlines()[1:]) == 12
    async with running(source) as ui:
        await ui.press("2", "[", "[")
        assert (ui.timeline.snapshots.total, place(ui).nodes) == (8, ("__start__",))
        assert "4 folded" in ui.screen
        await ui.enter("t", every[3]["id"])
        assert (ui.timeline.snapshots.total, place(ui).id) == (12, every[3]["id"])
        await ui.press("a")
        assert (ui.timeline.snapshots.total, place(ui).id) == (8, every[2]["id"])
