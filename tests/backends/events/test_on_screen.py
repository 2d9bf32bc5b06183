import time

from support.tui import running


async def test_the_screen_follows_a_growing_file(tmp_path):
    (path := tmp_path / "events.jsonl").write_text(
        '{"thread_id": "t1", "role": "user", "content": "Hello"}\n'
    )
    async with running(path) as tui:
        await tui.until(lambda: "Hello" in tui.screen)
        with path.open("a") as file:
            file.write('{"thread_id": "t1", "role": "user", "content": "Still there?"}\n{"thread_id": "t')
        await tui.until(lambda: "Still there?" in tui.screen)
        assert tui.toasts == []


async def test_the_facts_tab_says_that_an_expired_item_is_still_readable(make_table):
    item = {"thread_id": "t1", "seq": 1, "role": "user", "content": "Hello", "ttl": int(time.time()) - 60}
    async with running(make_table([item]).url) as tui:
        await tui.until(lambda: "Hello" in tui.screen)
        await tui.press("3")
        assert "Expired but still readable" in tui.screen
