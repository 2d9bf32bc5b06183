from support.tui import running


async def test_an_overwritten_fact_is_followed_from_the_timeline_and_restored(langmem_stores):
    async with running(langmem_stores) as ui:
        await ui.press("2")
        await ui.choose_thread("lena-2")
        for shown in (
            "◆ read   Diet: lactose",
            "◆ update",
            "−allergic to shellfish +gluten free",
            "version 2",
        ):
            assert shown in ui.screen

        await ui.press("[", "enter", "j", "enter")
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


async def test_a_facts_history_has_its_diffs_and_leads_to_the_turn_that_read_it(langmem_stores):
    async with running(langmem_stores, size=(80, 24), read_only=True) as ui:
        await ui.press("3")
        assert "2 versions · read in 1 turn" in ui.screen
        await ui.press("h")
        events = ui.app.screen.events
        assert [events.row(at).what.text for at in range(events.total)] == ["create", "read", "update"]
        assert 'got version 1 for "diet"' in ui.screen
        marked = [part.text for strip in ui.paint() for part in strip if part.style and part.style.reverse]
        assert "shellfish" in "".join(marked) and "lactose" not in "".join(marked)
        await ui.press("R")
        assert ui.app.screen.events is events and ui.toasts
        await ui.press("k", "enter")
        assert (ui.main.tab, ui.timeline.thread.id) == (ui.timeline, "lena-2")
        assert 'search_memory · "diet" → 1 fact' in ui.screen
        await ui.press("3", "u")
        assert "read in lena-2 · turn 1" in ui.screen


async def test_a_deleted_fact_is_listed_linked_to_and_restored(langmem_stores):
    async with running(langmem_stores, size=(80, 24)) as ui:
        await ui.press("3", "X")
        gone = ui.facts.rows.current
        assert (ui.facts.box.value.strip(), ui.facts.rows.total, gone.owner) == ("is:deleted", 1, "ben")
        assert "by manage_memory" in ui.screen
        for key in "edD":
            await ui.press(key)
            assert "R restores it" in ui.toasts[-1]
        await ui.enter("slash", "is:deleted owner:lena")
        assert not ui.facts.rows.total
        await ui.enter("slash", f"id:{gone.id}")
        await ui.press("h")
        assert "Locker is number 12. [/b]" in ui.screen
        assert not any(leak in ui.screen for leak in ("\x1b", "\u202e", "0123456789"))
        await ui.press("R", "y")
        assert ui.app.workspace.facts.get(gone.id).text == gone.text
        await ui.enter("slash", "is:deleted")
        assert "No deleted fact" in ui.screen


async def test_a_fact_deleted_here_can_be_restored_but_a_forgotten_one_is_not_listed(langmem_stores):
    async with running(langmem_stores) as ui:
        await ui.press("3", "d", "y", "X")
        assert [ui.facts.rows.row(at).deleted_by for at in (0, 1)] == ["tierscope", "manage_memory"]
        await ui.press("R", "enter")
        assert "Restore version 2" in ui.screen
        await ui.press("escape", "F")
        await ui.fill(owner="lena")
        await ui.press("y")
        await ui.enter("end", "yes")
        assert (ui.facts.rows.total, ui.facts.rows.current.owner) == (1, "ben")
