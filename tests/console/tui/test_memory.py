from support.tui import running


async def test_an_overwritten_fact_is_followed_from_the_timeline_and_restored(langmem_stores):
    async with running(langmem_stores) as ui:
        await ui.press("2")
        await ui.choose_thread("lena-2")
        await ui.press("k")
        for shown in ("◆ read", "◆ update", "version 2", "allergic to shellfish"):
            assert shown in ui.screen

        await ui.press("enter", "j", "enter")
        assert ui.main.tab is ui.facts
        for shown in ("2 versions", "1  create", "manage_memory · lena-1"):
            assert shown in ui.screen
        await ui.press("R", "enter")
        assert "Restore version 1" in ui.screen
        await ui.press("y")
        assert ui.facts.rows.current.text.endswith("allergic to shellfish")
        assert "3 versions" in ui.screen


async def test_a_subagents_request_is_one_key_away(deep_stores):
    async with running(deep_stores, read_only=True) as ui:
        assert "↳ subagent" in ui.screen
        await ui.press("s")
        assert "subagent analyst" in ui.screen
        assert "Work on the brief" in ui.screen
        await ui.press("s")
        assert ui.context.request is ui.context.context
        await ui.press("k", "enter")
        assert ui.context.request.agent == "analyst"
