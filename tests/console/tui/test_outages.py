import asyncio
import threading

import pytest

import tierscope
from support.cli import run
from support.graphs import agent, talk
from support.tui import running
from tierscope.sources import discovery as sources
from tierscope.sources import liveness
from tierscope_core.backend import Store
from tierscope_core.errors import Refused, SourceError

URL = "fake://ann:hunter22@db/memory"


class Server:
    """A backend that serves a file under a URL. A restart kills its connections for good."""

    def __init__(self, path):
        self.path, self.connections, self.up = path, [], True
        self.answering = threading.Event()
        self.answering.set()

    def attach(self, source, settings):
        if not source.startswith("fake://"):
            return None
        self.answering.wait()
        if not self.up:
            raise SourceError("Connection refused.")
        self.connections.append(Connection(self, sources.attach_all([str(self.path)], settings, print)[0]))
        return self.connections[-1]

    def stop(self):
        self.up = False
        for connection in self.connections:
            connection.dead = True


class Connection(Store):
    kind = "fake"
    dead = closed = False

    def __init__(self, server, inner):
        self.server, self.inner = server, inner
        self.location, self.threads = inner.location, inner.threads

    def version(self):
        self.server.answering.wait()
        if self.dead:
            raise SourceError("Connection lost.")
        return self.inner.version()

    def close(self):
        self.closed = True
        self.inner.close()


@pytest.fixture
def server(tmp_path, monkeypatch):
    talk(agent(tmp_path / "served.db"), "from afar", thread="remote")
    server, backends = Server(tmp_path / "served.db"), sources._backends()
    monkeypatch.setattr(sources, "_backends", lambda: {"fake": server, **backends})
    monkeypatch.setattr(liveness, "FIRST_RETRY_SECONDS", 0)
    yield server
    server.answering.set()


@pytest.fixture
def local(tmp_path):
    talk(agent(tmp_path / "local.db"), "from here", thread="near")
    return tmp_path / "local.db"


async def test_a_server_that_is_down_at_start_or_later_is_marked_and_attached_again(server, local):
    server.stop()
    async with running([local, URL], size=(80, 24)) as ui:
        assert "✕ fake://" in ui.screen.splitlines()[0] and "Connection refused" in ui.screen
        assert "from here" in ui.screen and "hunter22" not in ui.screen
        await ui.press("D")
        assert ui.app.screen is ui.main and "needs every source" in ui.toasts[-1]
        await ui.press("5")
        assert "Not checked: fake://" in ui.screen and "All is well" not in ui.screen

        server.up = True
        await ui.press("1")
        await ui.until(lambda: "● rw" in ui.screen and ui.main.side.rows.total == 2)
        await ui.choose_thread("remote")
        assert "from afar" in ui.screen

        server.stop()
        await ui.until(lambda: "from afar" not in ui.screen and ui.main.side.rows.total == 1)
        await ui.press("2", "3", "4", "1")
        assert ui.main.side.rows.total == 1
        server.up = True
        await ui.until(lambda: "from afar" in ui.screen and "● rw" in ui.screen)
    assert [connection.closed for connection in server.connections] == [True, True]


async def test_a_server_that_hangs_does_not_stall_the_others(server, local, monkeypatch):
    async with running([URL, local]) as ui:
        await ui.until(lambda: "● live" in ui.screen and "from here" in ui.screen)
        monkeypatch.setattr(liveness, "SLOW_SECONDS", 0.2)
        monkeypatch.setattr(liveness, "DOWN_SECONDS", 1000)
        server.answering.clear()
        await asyncio.to_thread(talk, agent(local), "still going", thread="near")
        await ui.until(lambda: "still going" in ui.screen and "slow: served.db" in ui.screen)
        monkeypatch.setattr(liveness, "DOWN_SECONDS", 0.2)
        await ui.until(lambda: "no answer within" in ui.screen and ui.main.side.rows.total == 1)
        server.answering.set()
        await ui.until(lambda: "● live" in ui.screen and ui.main.side.rows.total == 2)


def test_a_hanging_server_holds_up_neither_opening_nor_closing(server, local, monkeypatch):
    monkeypatch.setattr(liveness, "PATIENCE_AT_START_SECONDS", 0.1)
    server.answering.clear()
    with tierscope.open([local, URL], keep_trying=True) as workspace:
        assert [thread.id for thread in workspace.threads.list()] == ["near"]
        with pytest.raises(Refused, match="needs every source"):
            workspace.apply(workspace.plan.threads.delete("near"))
        with pytest.raises(Refused, match="needs every source"):
            workspace.why("near", expect="from afar")


def test_commands_and_mistyped_sources_still_fail(server, local, tmp_path, monkeypatch):
    monkeypatch.setattr(liveness, "PATIENCE_AT_START_SECONDS", 30)
    server.stop()
    assert "Connection refused" in run("status", "-s", local, "-s", URL, exits=1).stderr
    for source, cause in (("fak://db", "no backend reads"), (tmp_path / "none.db", "no such file")):
        with pytest.raises(SourceError, match=cause):
            tierscope.open([local, source], keep_trying=True)
