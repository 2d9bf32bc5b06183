import pytest

from support.files import fingerprint
from support.graphs import agent
from support.recording import Model, responder, say
from tierscope.recorder import Recorder
from tierscope.testing import StoreConformance


class InFiles(StoreConformance):
    @pytest.fixture
    def fingerprint(self, tmp_path):
        return lambda: fingerprint(tmp_path)


class TestLangGraphSqlite(InFiles):
    @pytest.fixture(params=["0.2.14", "1.3.6"])
    def source(self, request, langgraph_fixture):
        return langgraph_fixture(request.param).path


class TestChromaFolder(InFiles):
    @pytest.fixture(params=["0.5.23", "1.5.9"])
    def source(self, request, chroma_fixture):
        return chroma_fixture(f"chroma-{request.param}").path


class TestRecording(InFiles):
    @pytest.fixture
    def source(self, tmp_path):
        graph, path = agent(":memory:", agent=responder(Model())), tmp_path / "requests.db"
        for owner in ("ann", "bob"):
            say(
                graph,
                Recorder(path),
                f"My name is {owner}.",
                "Where is my order?",
                thread=owner,
                user_id=owner,
            )
        return path
