import pytest

import tierscope
from support.tui import running
from tierscope_console.tui.tabs.facts.search import FactSearch


def listed(ui):
    return [ui.facts.rows.row(at) for at in range(ui.facts.rows.total)]


async def test_search_filters_and_sort_give_what_the_api_gives(on_demo):
    async with on_demo() as ui:
        facts = ui.app.workspace.facts
        await ui.press("3")
        assert listed(ui) == facts.list()
        await ui.enter("slash", "address owner:maya")
        assert listed(ui) == facts.list(text="address", owner="maya") != []
        await ui.press("escape", "x")
        assert listed(ui) == facts.list(expired=True) != []
        await ui.press("x", "t", "s", "r")
        assert listed(ui) == facts.list(kind="episodic", sort="expiry", reverse=True)
        await ui.enter("slash", "no such words")
        assert "No fact fits" in ui.screen


async def test_code_is_highlighted_and_provenance_opens_another_thread(on_demo):
    async with on_demo() as ui:
        await ui.press("3")
        await ui.enter("slash", "def quote_for")
        assert any((span.start, span.end) == (0, len("def")) for span in ui.facts.detail.content.spans)
        await ui.press("p")
        assert "names no thread" in ui.toasts[-1]
        await ui.enter("slash", "Juniper")
        origin = ui.facts.rows.current.provenance
        await ui.press("p")
        assert (ui.timeline.thread.id, ui.timeline.entries.current.message) == (origin.thread, origin.message)


async def test_search_by_meaning_ranks_as_the_api_does_and_deletes_nothing_in_bulk(demo_copy):
    async with running(demo_copy, now="2100-01-01") as ui:
        await ui.press("3", "m", *"vip")
        assert ui.facts.box.value == "by:meaning vip"
        ui.facts.box.value = "by:meaning half-life:9000d owner:maya shipping address"
        await ui.press("enter", "D")
        ranked = ui.app.workspace.facts.search_semantic("shipping address", owner="maya", half_life="9000d")
        assert listed(ui) == ranked
        for shown in ("age weight", f"{ranked[0].similarity:.3f}", f"{ranked[0].age_weight:.3f}"):
            assert shown in ui.screen
        assert "ranks every fact" in ui.toasts[-1]


async def test_an_inferred_source_is_marked_and_linked_both_ways(demo_copy):
    with tierscope.open(demo_copy) as workspace:
        workspace.apply(
            workspace.plan.facts.add("facts", "Priya prefers email over phone calls.", owner="priya")
        )
    async with running(demo_copy) as ui:
        await ui.press("3")
        fact = ui.app.workspace.facts.traced(ui.facts.rows.current)
        assert f"inferred, confidence {fact.provenance.confidence:.2f}" in ui.screen
        assert ui.screen.count("runner-up") == len(fact.provenance.runners_up) > 0
        await ui.press("p")
        assert "I prefer email" in ui.timeline.entries.current.text
        await ui.press("f")
        assert fact.id in [each.id for each in listed(ui)]
        await ui.enter("slash", "verified VIP")
        assert "its source is a tool result" in ui.screen


@pytest.mark.parametrize("value", ["ana", "Ana María", 'say "hi"', "\x1b[2J\u202e", "a kind:b", ""])
def test_any_stored_value_survives_the_search_box(value):
    search = FactSearch("two words").with_filter("owner", value)
    assert FactSearch.parse(str(search)) == search
    assert str(search).isprintable()


async def test_the_detail_shows_the_history_that_the_store_keeps(chroma_fixture):
    fixture = chroma_fixture("mem0-2.2.1")
    first, *_, last = max(fixture.expected["history"].values(), key=len)
    async with running([fixture.path]) as ui:
        await ui.press("3")
        await ui.enter("slash", last["new_memory"])
        assert first["new_memory"] in ui.facts.detail.content.plain
