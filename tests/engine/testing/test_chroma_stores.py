import pytest

from support.chroma import ServedDatabase
from support.files import MEM0_RELEASES, fingerprint
from tierscope.testing import StoreConformance
from tierscope_core.settings import Settings


class TestChromaServer(StoreConformance):
    @pytest.fixture
    def served(self, chroma_fixture):
        return ServedDatabase(chroma_fixture().path)

    @pytest.fixture
    def source(self, served):
        return served.url

    @pytest.fixture
    def fingerprint(self, served):
        return served.content


class TestMem0Folder(StoreConformance):
    @pytest.fixture(params=MEM0_RELEASES)
    def source(self, request, chroma_fixture):
        return chroma_fixture(f"mem0-{request.param}").path

    @pytest.fixture
    def fingerprint(self, tmp_path):
        return lambda: fingerprint(tmp_path)


class TestMem0OnAServer(StoreConformance):
    @pytest.fixture
    def folder(self, chroma_fixture):
        return chroma_fixture("mem0-2.2.1").path

    @pytest.fixture
    def source(self, folder):
        return ServedDatabase(folder).url

    @pytest.fixture
    def settings(self, folder):
        return Settings(mem0_history=str(folder / "history.db"))
