import shutil

import pytest
import sqlalchemy as sa

import tierscope
from support.langgraph_store import filled, real_store
from support.postgres import sql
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
    def source(self, langgraph_fixture):
        """The suite reads every thread around each write, so one of each layout stays."""
        fixture = langgraph_fixture("1.3.6-postgres")
        kept = [fixture.thread(scenario) for scenario in ("unicode", "subgraph", "delta_exit")]
        for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
            sql(fixture.path, f"DELETE FROM {table} WHERE thread_id <> ALL(%s)", [kept])
        return fixture.path


def test_the_queries_of_a_write_on_postgres_do_not_grow_with_its_rows(langgraph_fixture):
    fixture, statements = langgraph_fixture("1.3.6-postgres"), []
    thread = fixture.thread("chat")
    blobs = "SELECT %s, '', 'note', n::text, 'empty', NULL FROM generate_series(1, 1000) n"
    sql(fixture.path, f"INSERT INTO checkpoint_blobs {blobs}", [thread])

    def note(connection, cursor, statement, *_):
        statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        with tierscope.open(fixture.path) as workspace:
            workspace.apply(workspace.plan.threads.delete(thread))
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert not sql(fixture.path, "SELECT 1 FROM checkpoint_blobs WHERE thread_id = %s", [thread])
    assert 0 < len(statements) < 300
