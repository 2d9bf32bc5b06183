import sqlite3
import struct
from contextlib import closing

import pytest

import tierscope
from support.demo import copy_demo
from support.graphs import agent, talk
from tierscope_backends.chroma.index_files import layout
from tierscope_backends.langgraph import blobs
from tierscope_core.errors import SourceError


def test_a_snapshot_past_the_blob_limit_is_named_and_hides_no_earlier_one(tmp_path, monkeypatch):
    talk(agent(tmp_path / "a.db"), "short", "long " * 20_000)
    monkeypatch.setattr(blobs, "MAX_BYTES", 50_000)
    with tierscope.open(tmp_path / "a.db", on_warning=lambda _: None) as workspace:
        history = workspace.threads.history("t")
    assert not history[2].unreadable
    assert "the limit for one stored value" in history[-1].unreadable


def test_a_schema_damaged_into_bytes_that_are_no_text_is_named(tmp_path):
    path = tmp_path / "a.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE requests (id)")
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE", b"CREATE TA\xb9LE"))
    with pytest.raises(SourceError, match="truncated or damaged"):
        tierscope.open(path)


@pytest.mark.parametrize("at", [1e300, 1e18])
def test_a_recorded_time_out_of_range_is_named(tmp_path_factory, tmp_path, at):
    path = copy_demo(tmp_path_factory, tmp_path) / "requests.db"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE requests SET at = ?", (at,))
    with pytest.raises(SourceError, match="request is damaged"), tierscope.open(path) as workspace:
        workspace.threads.list()


@pytest.mark.parametrize(("size", "label_at", "vector_at"), [(0, 148, 132), (156, 148, 133), (156, 148, 152)])
def test_an_index_header_that_describes_no_vector_is_refused(size, label_at, vector_at):
    with pytest.raises(ValueError, match="header is damaged"):
        layout(struct.pack("<i6Q", 1, 0, 100, 2**60, size, label_at, vector_at))
