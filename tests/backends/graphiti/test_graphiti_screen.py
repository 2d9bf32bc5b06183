from support.tui import running


def listed(ui):
    return {ui.facts.rows.row(at).id for at in range(ui.facts.rows.total)}


async def test_the_facts_tab_goes_back_in_time_along_entities_and_to_the_episode(url):
    async with running([url]) as ui:
        await ui.press("3")
        await ui.enter("slash", "asof:2025-04-01 owner:maya")
        assert listed(ui) == {"lisbon", "acme"}
        await ui.enter("slash", "asof:2025-13-45")
        assert "not a time" in ui.screen
        await ui.enter("slash", "id:lisbon")
        assert "true until 2025-03-01" in ui.screen
        assert "retired    2025-06-01" in ui.screen
        await ui.press("n")
        assert (listed(ui), ui.facts.search.filters["entity"]) == ({"lisbon"}, "Lisbon")
        await ui.press("n")
        assert listed(ui) == {"lisbon", "acme", "porto", "lease"}
        await ui.enter("slash", "id:porto")
        await ui.press("p")
        assert ui.timeline.display
        assert "I moved to Porto" in ui.screen
