import asyncio

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import after_model, before_agent, before_model

from support.cli import run, run_json
from support.graphs import agent, config, echo, line, saver, talk
from support.next_turns import Listener
from support.tui import running
from tierscope_console.tui.tabs.timeline.turns import TurnRow


def place(ui):
    return ui.timeline.snapshots.current.snapshot


def entries(ui):
    return [*map(ui.timeline.entries.row, range(ui.timeline.entries.total))]


def said(graph):
    return [message.content for message in graph.get_state(config()).values["messages"]]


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


async def test_a_folded_turn_hints_at_its_branches_subgraphs_and_marks(on_demo):
    async with on_demo(size=(80, 70)) as ui:
        await ui.press("2", "a", "o")
        shown = {
            "trip-porto": ("○ abandoned branch", "├─○"),
            "broken-wheel": ("◇ subgraph warranty", "├─◇"),
            "tent-refund": ("! interrupt", "interrupt"),
            "late-samples": ("! error", "error"),
            "refund-7731": ("! compaction removed 26 messages", "head"),
        }
        for thread, (hint, mark) in shown.items():
            await ui.choose_thread(thread)
            assert hint in ui.screen
            await ui.press("o")
            assert mark in ui.screen
            history = ui.app.workspace.threads.timeline(thread)
            assert ui.timeline.snapshots.total == len(history.snapshots) + len(history.turns)
            await ui.press("o")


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
        assert [entry.text for entry in entries(ui)] == ["Noted: 3", "three", "Noted: 5"]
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
        await ui.press("2", "o", "[", "[")
        assert (ui.timeline.snapshots.total, place(ui).nodes) == (2 + 8, ("__start__",))
        assert "4 folded" in ui.screen
        await ui.enter("t", every[3]["id"])
        assert (ui.timeline.snapshots.total, place(ui).id) == (2 + 12, every[3]["id"])
        await ui.press("a")
        assert (ui.timeline.snapshots.total, place(ui).id) == (2 + 8, every[2]["id"])


def rows(ui):
    """A turn's number, or a snapshot's step."""
    listed = map(ui.timeline.snapshots.row, range(ui.timeline.snapshots.total))
    return [f"turn {row.number}" if isinstance(row, TurnRow) else row.snapshot.step for row in listed]


async def test_turns_open_and_fold_by_key_and_for_a_step(tmp_path):
    talk(agent(tmp_path / "a.db"), "one", "two")
    async with running(tmp_path / "a.db", size=(40, 24)) as ui:
        await ui.press("2")
        assert rows(ui) == ["turn 1", "turn 2"]
        assert all(shown in ui.screen for shown in ("▸ 1 user   one", "agent  Noted: 1", "turn 2 · ends at"))
        await ui.press("enter")
        assert rows(ui) == ["turn 1", "turn 2", 2, 3, 4]
        await ui.press("j", "space")
        assert rows(ui) == ["turn 1", "turn 2"]
        await ui.press("o")
        assert rows(ui) == ["turn 1", -1, 0, 1, "turn 2", 2, 3, 4]
        await ui.press("o", "[", "[", "[")
        assert (rows(ui), place(ui).step) == (["turn 1", -1, 0, 1, "turn 2"], 1)
        await ui.press("l")
        assert (rows(ui), place(ui).id) == (["turn 1", "turn 2"], ui.timeline.history.head)


async def test_a_folded_turn_is_followed_while_the_agent_runs_and_kept_after_a_step_back(tmp_path):
    graph = agent(tmp_path / "a.db")
    talk(graph, *"abcdef")
    async with running(tmp_path / "a.db", size=(80, 24)) as ui:
        await ui.press("2")
        await asyncio.to_thread(talk, graph, "seven")
        await ui.until(lambda: "agent  Noted: 13" in ui.screen)
        assert ui.timeline.snapshots.current.number == 7
        await ui.press("k")
        await asyncio.to_thread(talk, graph, "eight")
        await ui.until(lambda: "8 turns" in ui.screen)
        assert ui.timeline.snapshots.current.number == 6


async def test_a_write_on_a_folded_turn_names_its_target(tmp_path):
    graph = agent(tmp_path / "a.db")
    talk(graph, "one", "two", "three")
    whole = said(graph)
    async with running(tmp_path / "a.db", size=(80, 24)) as ui:
        await ui.press("2", "k", "B")
        assert "Fork t at the end of turn 2" in ui.screen
        await ui.press("escape", "R")
        assert "Roll t back to the end of turn 2" in ui.screen
        await ui.press("y")
        assert said(graph) == whole[:4]
        assert "○ abandoned branch · three" in ui.screen
        await ui.press("g", "e")
        assert "Edit which message of turn 1?" in ui.screen
        await ui.press("k", "enter")
        await ui.fill(text="uno")
        await ui.press("y")
        assert said(graph) == ["uno", *whole[1:4]]
        await ui.press("tab", "g", "d", "y")
        assert said(graph) == ["uno", whole[1], whole[3]]


async def test_turns_that_share_a_snapshot_are_listed_but_cannot_be_rolled_back_to(tmp_path):
    talked = [("user", "one"), ("assistant", "first"), ("user", "two")]
    agent(tmp_path / "a.db").invoke({"messages": talked}, config())
    async with running(tmp_path / "a.db") as ui:
        await ui.press("2")
        assert [entry.text for entry in entries(ui)] == ["two", "Noted: 3"]
        await ui.press("g", "R")
        assert [entry.text for entry in entries(ui)] == ["one", "first"]
        assert "No snapshot ends with turn 1" in ui.toasts[-1]
        await ui.press("enter")
        assert place(ui).id == ui.timeline.history.turns[0].first


async def test_a_thread_in_which_no_user_speaks_lists_its_snapshots(tmp_path):
    agent(tmp_path / "a.db").invoke({"messages": []}, config())
    async with running(tmp_path / "a.db") as ui:
        await ui.press("2", "a", "[", "space", "o")
        assert (rows(ui), place(ui).step) == ([-1, 0, 1], 0)
        assert "no turns to fold" in ui.toasts[-1]


async def test_each_call_of_a_subgraph_that_keeps_its_history_stands_in_its_own_turn(tmp_path):
    inner = line(agent=echo).compile(checkpointer=True)
    talk(agent(tmp_path / "a.db", inner=inner), "one", "two")
    async with running(tmp_path / "a.db") as ui:
        await ui.press("2")
        assert ui.screen.count("◇ subgraph inner") == 2
        await ui.press("o", "g", "j", "j", "j", "]", "]", "]")
        assert (place(ui).ns, ui.timeline.snapshots.turn.number) == ("inner", 2)
