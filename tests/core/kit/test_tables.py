"""The kit for sessions in tables, on both databases."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.postgres import sql
from tierscope_core.errors import Refused
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.layouts import TableLayout
from tierscope_core.kit.sql_sources import open_database
from tierscope_core.kit.table_writers import SessionWriter
from tierscope_core.kit.tables import Tables
from tierscope_core.progress import silent
from tierscope_core.requests import Blank, DeleteThread
from tierscope_core.threads import Thread

SCHEMA = """
CREATE TABLE "Chats" (id text PRIMARY KEY, at timestamptz);
CREATE TABLE lines (chat text REFERENCES "Chats", n integer, data jsonb, PRIMARY KEY (chat, n));
INSERT INTO "Chats" VALUES ('a', '2026-03-01T10:00:00Z'), ('b', NULL);
INSERT INTO lines VALUES ('a', 1, '{"role": "user", "text": "I am a user in Porto"}'), ('b', 1, '{}');
"""
THREAD = Thread(id="a", source="", owner=None, snapshots=1, created_at=None, updated_at=None, head="1")


class Layout(TableLayout):
    label = "chats"

    def written_tables(self, tables):
        return {"Chats", "lines"} & tables.keys()


class Writer(SessionWriter):
    contents = {"lines": ["data"]}  # noqa: RUF012
    structure = ("role",)

    def rows_of(self, thread, fetch=None):
        found = [("lines", row) for row in self.tables.rows("lines", chat=thread, fetch=fetch)]
        return found + [("Chats", row) for row in self.tables.rows("Chats", id=thread, fetch=fetch)]

    def thread_of(self, table, row):
        return row["chat"]


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """The tables, and a function by which the agent writes to them."""
    source = (
        request.getfixturevalue("postgres_url") if request.param == "postgres" else str(tmp_path / "c.db")
    )

    def write(statements):
        if request.param == "postgres":
            return sql(source, statements)
        with closing(sqlite3.connect(source)) as connection:
            return connection.executescript(statements)

    write(SCHEMA)
    with closing(open_database(source, Layout())) as opened:
        yield Tables(opened, {"Chats": ["id"], "lines": ["chat", "n"]}), write


def everything(tables):
    return [[*tables.scan(table)] for table in tables.keys]


def test_a_deleted_thread_comes_back_row_for_row_but_not_if_it_has_grown(database):
    tables, write = database
    writer, before = Writer(tables), everything(tables)
    change = writer.prepare([DeleteThread(THREAD)], silent)
    writer.apply(change)
    assert (writer.status(change), writer.rows_of("a")) == ("after", [])
    writer.apply(writer.reverse(change))
    assert everything(tables) == before
    write("INSERT INTO lines VALUES ('a', 2, '{}')")
    with pytest.raises(Refused, match="thread a"):
        writer.apply(change)
    assert len(writer.rows_of("a")) == 3


def test_a_text_is_blanked_inside_json_and_the_structure_stays(database):
    writer = Writer(database[0])
    change = writer.prepare([Blank(Forgetting(text="user"))], silent)
    writer.apply(change)
    [row] = writer.tables.rows("lines", chat="a")
    assert json.loads(row["data"]) == {"role": "user", "text": "I am a [forgotten] in Porto"}
    assert writer.status(change) == "after"


def test_a_scan_pages_through_a_key_of_two_columns(database):
    tables, write = database
    write("INSERT INTO lines VALUES " + ", ".join(f"('a', {n}, '{{}}')" for n in range(2, 2101)))
    assert [int(row["n"]) for row in tables.scan("lines")] == [*range(1, 2101), 1]
