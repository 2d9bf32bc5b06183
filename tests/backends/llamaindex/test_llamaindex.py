import json
import sqlite3
from contextlib import closing

import pytest

import tierscope
from support.cli import run_json
from support.postgres import sql
from support.read_only import check_commands, head_messages, left_by_forget, sample  # noqa: F401
from tierscope.testing import StoreConformance

SAMPLE = "llamaindex"
INSERT = "INSERT INTO llama_index_memory (key, timestamp, role, status, data) VALUES ('old', 1.7e18, ?, ?, ?)"


@pytest.fixture
def database(sample):  # noqa: F811
    return sample / "memory.db"


class TestLlamaIndex(StoreConformance):
    @pytest.fixture
    def source(self, database):
        add(
            database, ("user", "archived", {"role": "user", "blocks": [{"block_type": "text", "text": "Hi"}]})
        )
        return database

    @pytest.fixture
    def fingerprint(self, source):
        return source.read_bytes


def add(database, *rows):
    with closing(sqlite3.connect(database)) as db, db:
        db.executemany(INSERT, [(role, status, json.dumps(data)) for role, status, data in rows])


def check_read_back(source, database):
    with tierscope.open(source) as workspace:
        found = {
            thread.id: {
                "owner": thread.owner,
                "texts": [m.text for m in head_messages(workspace, thread) if m.text],
                "all": [x.message.text for x in workspace.threads.timeline(thread).lives if x.message.text],
            }
            for thread in workspace.threads.list()
        }
        joe = head_messages(workspace, "joe-1")
        assert [hit.thread for hit in workspace.threads.search("invoices")] == ["billing_chats/joe-1"]
    assert found == json.loads(database.with_name("truth.json").read_text())
    assert [(m.reasoning, len(m.tool_calls)) for m in joe if m.tool_calls] == [("I should look.", 2)]
    assert [m.attachments for m in joe if m.attachments] == [("image",)]


def test_each_session_has_what_the_library_reads_back(database, monkeypatch):
    check_read_back(database, database)
    monkeypatch.chdir(database.parent)
    assert [each["kind"] for each in run_json("status")["sources"]] == ["llamaindex"]


def test_the_same_rows_are_read_from_postgres(database, postgres_url):
    columns = "id serial PRIMARY KEY, key varchar, timestamp bigint, role varchar, status varchar, data json"
    with closing(sqlite3.connect(database)) as db:
        for table in ("llama_index_memory", "billing_chats"):
            sql(postgres_url, f"CREATE TABLE {table} ({columns})")
            rows = db.execute(f"SELECT * FROM {table}").fetchall()
            values = ", ".join(["(%s, %s, %s, %s, %s, %s)"] * len(rows))
            sql(postgres_url, f"INSERT INTO {table} VALUES {values}", [cell for row in rows for cell in row])
    check_read_back(postgres_url, database)


def test_the_commands_work_and_change_nothing(database):
    check_commands(database, database.parent)


def test_calls_of_earlier_releases_are_read_and_a_bad_row_is_named(database):
    call = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"a": 1}'}}
    reply = {"role": "assistant", "blocks": [], "additional_kwargs": {"tool_calls": [call]}}
    add(database, ("user", "active", [1]), ("assistant", "active", reply))
    with tierscope.open(database) as workspace:
        assert [m.full_text for m in head_messages(workspace, "old")] == ['look({"a": 1})']
    assert "row 24 of llama_index_memory" in left_by_forget("--text", "never stored", "-s", database)
