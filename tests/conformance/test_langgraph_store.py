import shutil

import pytest

from support.langgraph_store import filled, real_store
from tierscope.testing import StoreConformance


class TestStoreOnSqlite(StoreConformance):
    @pytest.fixture
    def source(self, unpacked_fixtures, tmp_path):
        return shutil.copy(unpacked_fixtures / "langgraph-1.3.6-store.sqlite", tmp_path)


class TestStoreWithPgvector(StoreConformance):
    @pytest.fixture
    def source(self, postgres_url):
        with real_store(postgres_url) as store:
            filled(store)
        return postgres_url


class TestCheckpointsAndStoreOnPostgres(StoreConformance):
    @pytest.fixture
    def source(self, unpacked_fixtures, postgres_server):
        return postgres_server.restored(unpacked_fixtures / "langgraph-1.3.6-postgres.sql")
