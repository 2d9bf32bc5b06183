import asyncio
import threading

from hypothesis import given
from hypothesis import strategies as st
from textual.events import Paste
from textual.widgets.text_area import Document

import tierscope
from support.graphs import agent, config, talk
from support.tui import running
from tierscope_console.tui.writes.form import editable, exact
from tierscope_console.tui.writes.request import WriteRequest
from tierscope_core.plans import Effect, Plan, Work

HOSTILE = "[/INST] \x1b[2J\r\n\t\u202e <U+0041> sk-ant-1234567890abcdefghij\n"


def said(graph, thread="t"):
    return [message.content for message in graph.get_state(config(thread)).values.get("messages", [])]


def stored_facts(folder, **filters):
    with tierscope.open(folder) as workspace:
        return workspace.facts.list(**filters)


TRICKY = st.sampled_from([*"<>U+\r\n\x1b\x85\x0c\u2028\ud800", "<U+003C>", "U+0041>"])


# `st.text` would first spend seconds on its tables of Unicode.
@given(st.lists(TRICKY | st.integers(0, 0x10FFFF).map(chr) | st.integers(0, 0xFF).map(chr)))
def test_any_text_survives_the_editor(pieces):
    text = "".join(pieces)
    assert exact(Document(editable(text)).text) == text
    assert not set(editable(text)) & set("\x1b\r\x85\u2028\ud800")


async def test_a_message_is_edited_exactly_then_undone_from_the_journal(tmp_path):
    graph = agent(tmp_path / "a.db")
    talk(graph, HOSTILE, thread="t")
    async with running(tmp_path / "a.db", size=(80, 24)) as ui:
        await ui.press("g", "e")
        assert "holds a secret" in ui.screen and "1234567890abc" not in ui.screen
        await ui.press("enter")
        assert ui.app.screen is ui.main
        await ui.press("e", "y", "ctrl+s")
        assert "nothing to change" in ui.toasts[-1]
        await ui.press("e", "y")
        ui.app.post_message(Paste("ok\x1b"))
        await ui.settle()
        assert "<U+001B>[2J" in ui.screen
        assert not set(ui.screen) & set("\x1b\u202e")
        await ui.press("ctrl+s", "enter")
        assert (said(graph)[0], ui.main.query_one("#mode").content) == (HOSTILE, "rw")
        await ui.press("ctrl+s")
        await ui.enter("r", "a typo")
        await ui.press("y")
        assert said(graph)[0] == HOSTILE + "ok\x1b"
        assert "z undoes" in ui.toasts[-1]
        assert "● rw*" in ui.screen
        await ui.press("J")
        assert "a typo" in ui.screen
        await ui.press("z", "y")
        assert said(graph)[0] == HOSTILE
        assert ui.app.screen.operations.current.undone
        await ui.press("C", "y", "enter")
        assert ui.app.workspace.journal.list()
        await ui.enter("end", "yes")
        assert "Nothing has been written" in ui.screen


async def test_threads_are_forked_rolled_back_compacted_pruned_and_deleted(tmp_path):
    graph = agent(tmp_path / "a.db")
    talk(graph, "one", "two", "three", thread="t")
    whole = said(graph)
    async with running(tmp_path / "a.db", size=(100, 30)) as ui:
        await ui.press("2", "d", "enter", "y")
        assert said(graph) == whole[:-1]
        await ui.press("z", "y", "C")
        await ui.fill(keep="some", summary="Counting.")
        assert "not a number" in ui.screen
        await ui.fill(keep="1")
        await ui.press("y")
        assert "Counting." in said(graph)[0]
        assert said(graph)[1:] == whole[-2:]
        await ui.enter("t", "2")
        await ui.press("[", "[", "B", "enter", "y")
        assert said(graph, "t-fork") == whole[:2]
        await ui.enter("t", "2")
        await ui.press("[", "[", "R", "y", "P")
        await ui.fill(keep="1")
        await ui.press("y")
        assert said(graph) == whole[:2]
        assert len(list(graph.get_state_history(config("t")))) == 1
        await ui.press("D", "y")
        assert said(graph) == []
        assert ui.timeline.history.thread.id == "t-fork"


async def test_a_mid_run_refusal_keeps_the_typing_and_offers_force(tmp_path):
    graph = agent(tmp_path / "a.db")
    talk(graph, "one", thread="t")
    graph.update_state(config("t"), {"messages": [("user", "two")]}, as_node="__start__")
    async with running(tmp_path / "a.db", size=(80, 24)) as ui:
        await ui.press("g", "e")
        await ui.fill(text="uno")
        assert "looks mid-run" in ui.screen
        await ui.press("enter", "ctrl+s", "f")
        assert "Forced" in ui.screen
        await ui.press("y")
        assert said(graph)[0] == "uno"


async def test_facts_are_edited_pinned_added_and_given_a_ttl(demo_copy):
    async with running(demo_copy, size=(80, 24)) as ui:
        await ui.press("3")
        await ui.enter("slash", "Juniper")
        before = ui.facts.rows.current
        await ui.press("e")
        await ui.fill(metadata=ui.app.screen.boxes["metadata"].text.replace("{", '{"checked": 1,', 1))
        await ui.press("y", "P", "y", "L")
        await ui.fill(ttl="2d")
        await ui.press("y")
        after = next(fact for fact in stored_facts(demo_copy) if fact.id == before.id)
        assert (after.text, after.metadata["checked"], after.pinned) == (before.text, 1, True)
        assert after.expiry_state(ui.app.workspace.now()) == "soon"
        await ui.press("a")
        await ui.fill(text="Juniper likes figs", metadata="{oops")
        assert "not JSON" in ui.screen
        await ui.fill(metadata="")
        await ui.press("y")
        assert [fact.owner for fact in stored_facts(demo_copy, text="likes figs")] == [before.owner]


async def test_facts_are_deleted_by_selection_or_search_and_forgotten_only_on_a_typed_yes(demo_copy):
    every = stored_facts(demo_copy)
    async with running(demo_copy, size=(80, 24)) as ui:
        await ui.press("3", "D")
        assert "Search first" in ui.toasts[-1]
        await ui.press("space", "space", "d", "y")
        assert stored_facts(demo_copy) == every[2:]
        await ui.press("z", "y", "x", "D", "y")
        assert stored_facts(demo_copy) == [fact for fact in every if not fact.expired(ui.app.workspace.now())]
        await ui.press("F")
        await ui.fill(text="juniper")
        await ui.press("y", "enter")
        assert stored_facts(demo_copy, text="Juniper")
        await ui.enter("end", "yes")
        assert stored_facts(demo_copy, text="Juniper") == []


async def test_quitting_waits_for_the_write(tmp_path, monkeypatch):
    graph, go_on = agent(tmp_path / "a.db"), threading.Event()
    talk(graph, "one", thread="t")
    async with running(tmp_path / "a.db", size=(80, 24)) as ui:
        apply = ui.app.workspace.apply
        monkeypatch.setattr(ui.app.workspace, "apply", lambda *a, **k: go_on.wait(30) and apply(*a, **k))
        await ui.press("D")
        for key in ("y", "escape", "ctrl+q", "q"):
            await ui.strike(key)
            while ui.app.typeahead.busy:
                await asyncio.sleep(0.01)
        assert (ui.app.flow.quit_afterwards, ui.app._exit) == (True, False)
        go_on.set()
        async with asyncio.timeout(30):
            while not ui.app._exit:
                await asyncio.sleep(0.02)
    assert said(graph) == []


async def test_a_plan_of_thousands_can_be_read_to_its_end(tmp_path):
    talk(agent(tmp_path / "a.db"), "one")
    effects = tuple(Effect(action="remove", what="fact", where="c", before=f"row {n}") for n in range(20_000))
    async with running(tmp_path / "a.db", size=(80, 24)) as ui:
        ui.app.post_message(
            WriteRequest(lambda _: Plan(summary="Many", effects=effects, work=Work(kind="clear")))
        )
        await ui.settle()
        await ui.press("j", "G")
        assert all(text in ui.screen for text in ("row 19999", "20,000 to remove", "Cancel"))


async def test_with_writes_off_the_keys_say_so_and_the_footer_fits(on_demo):
    async with on_demo(size=(80, 24)) as ui:
        for keys in ("1e", "2R", "3d", "z", "F"):
            ui.app.clear_notifications()
            await ui.press(*keys)
            assert ui.app.screen is ui.main
            assert "Writes are off" in ui.toasts[-1]
            assert "q Quit" in ui.screen


async def test_an_export_is_imported_after_a_wrong_path(demo_copy, tmp_path):
    with tierscope.open(demo_copy) as workspace, (tmp_path / "facts.jsonl").open("w") as file:
        workspace.facts.export(file)
        lost = workspace.facts.list(text="Juniper")
        workspace.apply(workspace.plan.facts.delete(lost))
    async with running(demo_copy, size=(80, 24)) as ui:
        await ui.press("3", "I")
        await ui.fill(file=str(tmp_path / "missing.jsonl"))
        assert ui.app.screen.boxes["file"].value.endswith("missing.jsonl")
        await ui.fill(file=str(tmp_path / "facts.jsonl"))
        await ui.press("y")
        assert stored_facts(demo_copy, text="Juniper") == lost != []
