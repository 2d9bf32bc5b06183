import os
import shutil
import sqlite3
import threading
from contextlib import closing, suppress
from typing import Annotated, TypedDict

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.channels.delta import DeltaChannel
from langgraph.graph.message import _messages_delta_reducer

import tierscope
from support.graphs import Chat, agent, config, talk
from tierscope_backends.langgraph.blobs import Blob, decode
from tierscope_backends.langgraph.checkpoint import CheckpointRow, read_checkpoint
from tierscope_core.kit import batches
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.kit.databases.sqlite import SqliteDatabase


class Delta(TypedDict):
    messages: Annotated[list, DeltaChannel(_messages_delta_reducer, snapshot_frequency=5)]


def execute(path, sql, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(sql, parameters)


@pytest.mark.parametrize("schema", [Chat, Delta])
def test_following_a_writing_agent_ends_with_what_the_agent_reads(tmp_path, schema):
    graph = agent(tmp_path / "a.db", schema)
    talk(graph, "first")
    writer = threading.Thread(target=talk, args=(graph, *map(str, range(25))))
    with tierscope.open(tmp_path / "a.db") as workspace:
        pulse = workspace.pulse()
        assert workspace.pulse() == pulse
        writer.start()
        while writer.is_alive():
            workspace.threads.timeline("t")
        assert workspace.pulse() != pulse
        history = workspace.threads.timeline("t")
        assert workspace.threads.timeline("t") is history
    expected = graph.get_state(config()).values["messages"]
    assert [(m.id, m.text) for m in history.messages_at(history.head)] == [
        (m.id, m.content) for m in expected
    ]
    assert len(history.turns) == 26


def test_one_damaged_snapshot_does_not_hide_the_rest(tmp_path):
    talk(agent(tmp_path / "a.db"), "one", "two")
    warnings = []
    with tierscope.open(tmp_path / "a.db", on_warning=warnings.append) as workspace:
        damaged = workspace.threads.history("t")[2].id
        execute(
            tmp_path / "a.db", "UPDATE checkpoints SET checkpoint = x'c1c1' WHERE checkpoint_id = ?", damaged
        )
        assert [s.id for s in workspace.threads.history("t") if s.unreadable] == [damaged]
        assert "damaged" in workspace.threads.show("t", damaged).unreadable
        assert len(workspace.threads.show("t").messages) == 4
        assert len(workspace.threads.search("Noted")) == 2
    assert "1 snapshots could not be read" in warnings[0]


@pytest.mark.parametrize("parent", ["gone", "itself", "head"])
def test_missing_parents_and_cycles_end_the_walk(tmp_path, parent):
    talk(agent(tmp_path / "a.db"), "one", "two")
    with tierscope.open(tmp_path / "a.db") as workspace:
        ids = [snapshot.id for snapshot in workspace.threads.history("t")]
    target = {"gone": "nowhere", "itself": ids[3], "head": ids[-1]}[parent]
    execute(
        tmp_path / "a.db",
        "UPDATE checkpoints SET parent_checkpoint_id = ? WHERE checkpoint_id = ?",
        target,
        ids[3],
    )
    with tierscope.open(tmp_path / "a.db") as workspace:
        assert workspace.threads.timeline("t").lineage == ids[3:]
        assert workspace.threads.context("t").parts[-1].text == "two"


def test_store_that_is_replaced_or_deleted_while_open(langgraph_fixture, tmp_path):
    old, new = langgraph_fixture("0.6.11"), langgraph_fixture("1.0.10")
    with tierscope.open(old.path) as workspace:
        workspace.threads.list()
        os.rename(shutil.copy(new.path, tmp_path / "next"), old.path)  # noqa: PTH104
        assert {thread.id for thread in workspace.threads.list()} == new.expected["threads"].keys()
        old.path.unlink()
        assert "deleted" in workspace.pulse().problems[0]
        with pytest.raises(tierscope.SourceError):
            workspace.threads.list()
    assert not old.path.exists()


def test_a_blob_that_names_a_function_is_only_data(tmp_path):
    marker = tmp_path / "made"
    call = msgspec.msgpack.Ext(0, msgspec.msgpack.encode(["os", "mkdir", str(marker)]))
    assert decode(Blob("msgpack", msgspec.msgpack.encode(call))).plain() == str(marker)
    assert not marker.exists()


def test_deep_nesting_is_refused():
    for blob in (Blob("msgpack", b"\x91" * 100_000 + b"\x01"), Blob("json", b"[" * 100_000 + b"]" * 100_000)):
        with pytest.raises(tierscope.Unreadable, match="nested"):
            decode(blob).plain()


KEYS = st.sampled_from(
    ["type", "role", "content", "id", "lc", "kwargs", "args", "tool_calls", "text", "function"]
)
WORDS = st.sampled_from(
    ["ai", "human", "constructor", "UUID", "date", "Send", "AIMessage", "tool_result", "time"]
)
TREES = st.recursive(
    st.none() | st.integers(-2, 8) | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=5),
)


@given(tree=TREES, code=st.integers(0, 9), noise=st.binary(max_size=40))
def test_any_blob_gives_data_or_says_it_is_unreadable(tree, code, noise):
    packed = msgspec.msgpack.encode(tree)
    wrapped = msgspec.msgpack.encode(msgspec.msgpack.Ext(code, packed))
    blobs = [Blob("msgpack", data) for data in (packed, wrapped, noise, wrapped[:-1])]
    for blob in [*blobs, Blob("json", msgspec.json.encode(tree)), Blob(None, noise)]:
        with suppress(tierscope.Unreadable):
            plain = decode(blob).plain()
            assert msgspec.json.decode(tierscope.to_json([read_message(plain), "end"]))[1] == "end"
        with pytest.raises(tierscope.Unreadable):
            read_checkpoint(CheckpointRow("t", "", "id", None, blob, None))


def test_without_wal_the_agent_can_write_between_the_large_rows_of_a_long_read(tmp_path, monkeypatch):
    path, graph = tmp_path / "a.db", agent(tmp_path / "a.db")
    talk(graph, "word " * 10_000, "second", "third")
    graph.checkpointer.conn.execute("PRAGMA journal_mode = DELETE").fetchall()
    monkeypatch.setattr(batches, "MAX_BYTES", 120_000)
    stream, rows_in_a_read = SqliteDatabase.stream, []

    def counted(database, *query):
        graph.checkpointer.conn.executescript("PRAGMA busy_timeout = 0; BEGIN EXCLUSIVE; COMMIT")
        rows_in_a_read.append(0)
        for row in stream(database, *query):
            rows_in_a_read[-1] += 1
            yield row

    monkeypatch.setattr(SqliteDatabase, "stream", counted)
    with tierscope.open(path) as workspace:
        assert len(workspace.threads.timeline("t").turns) == 3
    assert rows_in_a_read == [2, 2, 2, 2, 1]
