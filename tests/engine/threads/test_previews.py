"""A thread is listed with the start of its first user message."""

import pytest

import tierscope
from support.cli import run, run_json
from support.files import AES_KEY
from support.graphs import agent, talk
from support.next_turns import write
from support.tui import running

KEY = "AKIA" + "A1B2" * 4


@pytest.mark.parametrize("release", ["0.1.19", "0.2.76", "1.3.6-encrypted", "1.3.6-postgres"])
def test_the_first_checkpoint_gives_the_first_turn(release, langgraph_fixture, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", AES_KEY)
    with tierscope.open(langgraph_fixture(release).path) as ws:
        for thread in ws.threads.list():
            turns = ws.threads.timeline(thread).turns
            first = turns[0].message.text.strip() if turns else None
            assert thread.preview == (first and (first if len(first) <= 100 else first[:99] + "…")), thread.id


async def test_a_secret_is_masked_on_screen_and_never_cut_in_half(tmp_path):
    source = tmp_path / "a.db"
    graph = agent(source)
    talk(graph, f"Use {KEY}", "Thanks")
    talk(graph, f"{'word ' * 17}{KEY}", thread="long")
    write(source, "prune", keep=1)
    previews = [thread["preview"] for thread in run_json("threads", "list", "-s", source)]
    assert previews == [f"{'word ' * 17}…", f"Use {KEY}"]
    shown = run("threads", "list", "-s", source).stdout
    assert ("Use " in shown, "AKIA" in shown) == (True, False)
    async with running(source) as ui:
        assert ("Use " in ui.screen, "AKIA" in ui.screen) == (True, False)
