import pytest

from tierscope_console.tui.facts.filters import Search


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


@pytest.mark.parametrize("value", ["ana", "Ana María", 'say "hi"', "\x1b[2J\u202e", "a kind:b", ""])
def test_any_stored_value_survives_the_search_box(value):
    search = Search("two words").having("owner", value)
    assert Search.parse(str(search)) == search
    assert str(search).isprintable()
