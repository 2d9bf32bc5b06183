"""Input past a limit, and the findings of fuzzing, get one clear message."""

import gzip
import json
import tracemalloc

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver

import tierscope
from support import graphs, small_stores
from support.cli import run, run_json
from support.postgres import sql
from support.small_stores import changed
from tierscope_backends.langgraph import blobs
from tierscope_core.errors import InvalidInput, Refused, SourceError, TierscopeError, Unreadable
from tierscope_core.kit import sqlite as sqlite_files

HEAD = "checkpoint_id = (SELECT max(checkpoint_id) FROM checkpoints)"


def nested(levels):
    return '{"a":' * levels + "1" + "}" * levels


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(blobs, "MAX_BYTES", 50_000)
    monkeypatch.setattr(sqlite_files, "MAX_VALUE_BYTES", 50_000)


def test_a_blob_past_the_limit_is_never_fetched_or_copied_as_empty(tmp_path, low_limit):
    path = small_stores.checkpoints(tmp_path, "Porto", None)
    changed(path, f"UPDATE checkpoints SET checkpoint = zeroblob(20000000) WHERE {HEAD}")
    with tierscope.open(path, on_warning=lambda _: None) as workspace:
        tracemalloc.start()
        history = workspace.threads.history("t")
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < 10_000_000
        assert "the limit for one stored value" in history[-1].unreadable
        with pytest.raises(TierscopeError, match="the limit for one"):
            workspace.plan.threads.fork("t", "head", "copy", force=True)


def test_a_blob_past_the_limit_stays_on_the_server(postgres_url, low_limit):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        (saver := PostgresSaver(connection)).setup()
        graphs.talk(graphs.line(agent=graphs.echo).compile(saver), "short", "long " * 20_000)
    stored = sql(postgres_url, "SELECT sum(length(blob)) FROM checkpoint_blobs")
    with tierscope.open(postgres_url, on_warning=lambda _: None) as workspace:
        assert "the limit for one stored value" in workspace.threads.history("t")[-1].unreadable
        with pytest.raises(Refused, match="past the limit"):
            workspace.plan.threads.fork("t", "head", "copy", force=True)
        workspace.apply(workspace.plan.threads.delete("t", force=True))
        workspace.apply(workspace.plan.undo())
    assert sql(postgres_url, "SELECT sum(length(blob)) FROM checkpoint_blobs") == stored


@pytest.mark.parametrize("make", [small_stores.chroma, small_stores.items])
def test_a_fact_past_the_limit_is_refused(make, tmp_path, unpacked_fixtures, low_limit):
    path = make(tmp_path, "x" * 60_000, unpacked_fixtures)
    with pytest.raises(SourceError, match="the limit for one"), tierscope.open(path) as workspace:
        workspace.facts.list()


@pytest.mark.parametrize("levels", [150, 900, 50_000])
class TestNesting:
    def test_a_store_item_is_named_and_hides_no_other(self, tmp_path, levels):
        path = small_stores.items(tmp_path, "Porto", None)
        changed(path, "UPDATE store SET value = ? WHERE key = 'home'", nested(levels))
        drink, home = sorted(run_json("facts", "list", "-s", path), key=lambda fact: fact["id"])
        assert drink["text"] == "Ann likes tea."
        assert "nested more than 100 levels" in home["notes"][-1]

    def test_a_line_of_a_log_is_left_out(self, tmp_path, levels):
        with (path := small_stores.events(tmp_path, "Porto", None)).open("a") as log:
            log.write(f'{{"kind": "fact", "text": "Deep.", "more": {nested(levels)}}}\n')
        done = run("facts", "list", "--json", "-s", path)
        assert len(json.loads(done.stdout)) == 1
        assert "line 5: it is nested" in done.stderr

    def test_the_arguments_of_a_call_stay_text(self, tmp_path, levels):
        call = {"id": "c", "function": {"name": "find", "arguments": nested(levels)}}
        (tmp_path / "a.jsonl").write_text(json.dumps({"thread_id": "t", "role": "ai", "tool_calls": [call]}))
        (message,) = run_json("threads", "show", "t", "-s", tmp_path / "a.jsonl")["messages"]
        assert message["tool_calls"][0]["args"] == nested(levels)

    def test_an_agent_file_is_refused(self, tmp_path, levels):
        (tmp_path / "a.af").write_text(f'{{"agents": [{{"metadata": {nested(levels)}}}]}}')
        with pytest.raises(SourceError, match="nested more than 100 levels"):
            tierscope.open(tmp_path / "a.af")

    def test_an_import_is_refused(self, tmp_path, levels):
        (tmp_path / "a.json").write_text(f'{{"text": "Deep.", "metadata": {nested(levels)}}}')
        path = small_stores.items(tmp_path, "Porto", None)
        with tierscope.open(path) as workspace, pytest.raises(InvalidInput, match="more than 100 levels"):
            workspace.plan.facts.import_file(tmp_path / "a.json", collection="a")


def test_compressed_and_endless_files_are_refused_at_once(tmp_path):
    (packed := tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b'{"text": "Tea."}\n', mtime=0))
    importing = "facts", "import", "--dry-run", "-s", small_stores.items(tmp_path, "Porto", None)
    assert "compressed: unpack it" in run("status", "-s", packed, exits=1).stderr
    assert "compressed. Unpack it" in run(*importing, packed, exits=1).stderr
    assert "it is not text" in run(*importing, "/dev/zero", exits=1).stderr
    assert "larger than the limit" in run("probe", "--compare", "/dev/zero", "/dev/zero", exits=1).stderr


def test_a_length_that_claims_gigabytes_is_damage():
    for claim in (b"\xdd\xff\xff\xff\xff", b"\xdf\xff\xff\xff\xff", b"\xc7\x05\x05\xdb\xff\xff\xff\xff"):
        with pytest.raises(Unreadable, match="damaged"):
            blobs.decode(blobs.Blob("msgpack", claim)).plain()


@pytest.mark.parametrize(("pasted", "promoted"), [(10, 1), (30_000, 0)])
def test_pasted_data_is_not_promoted_as_a_sentence(tmp_path, pasted, promoted):
    said = {"thread_id": "t", "role": "user", "user_id": "ann", "content": f"I always use {'z' * pasted}."}
    (tmp_path / "a.jsonl").write_text(json.dumps(said))
    small_stores.items(tmp_path, "Porto", None)
    rule = "{name: a, promote: {match: always, min_threads: 1, to: {collection: users.ann.memories}}}"
    (tmp_path / "rules.yaml").write_text(f"version: 1\nrules: [{rule}]\n")
    with tierscope.open(tmp_path, rules=tmp_path / "rules.yaml") as workspace:
        assert len(workspace.rules.plan().plan.effects) == promoted
