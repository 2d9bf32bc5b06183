"""What fuzzing and respelled files have found."""

import json

import msgspec
import pytest

import tierscope
from support import small_stores
from support.cli import run, run_json
from support.small_stores import changed
from tierscope_core.errors import SourceError


def test_a_store_item_with_a_ttl_or_a_vector_of_the_wrong_type(tmp_path):
    path = small_stores.items(tmp_path, "Porto", None)
    changed(path, "UPDATE store SET ttl_minutes = 'soon'")
    assert len(run_json("facts", "list", "-s", path)) == 2
    changed(path, "UPDATE store_vectors SET embedding = 'x'")
    assert "store_vectors is damaged" in run("facts", "export", "-s", path, exits=1).stderr


@pytest.mark.parametrize("edit", [{"fields": None}, {"other_vectors": [["x"]]}, {"ttl_minutes": []}])
def test_an_export_whose_stored_part_was_edited_wrongly(tmp_path, edit):
    path = small_stores.items(tmp_path, "Porto", None)
    row = json.loads(run("facts", "export", "-s", path).stdout)[0]
    (tmp_path / "a.json").write_text(json.dumps(row | {"id": "new", "stored": row["stored"] | edit}))
    assert '"stored" of new' in run("facts", "import", tmp_path / "a.json", "-y", "-s", path, exits=1).stderr


def test_a_recorded_message_that_is_no_object(tmp_path):
    path = small_stores.requests(tmp_path, "Porto", None)
    changed(path, "UPDATE pieces SET data = 'null' WHERE data NOT NULL AND refs NOT NULL")
    with tierscope.open(path) as workspace, pytest.raises(SourceError, match="request is damaged"):
        workspace.threads.context("t")


def test_a_parent_id_that_is_no_text_is_a_missing_parent(tmp_path):
    path = small_stores.checkpoints(tmp_path, "Porto", None)
    changed(path, "UPDATE checkpoints SET parent_checkpoint_id = x'ff' WHERE rowid = 5")
    assert "missing-parent" in {
        found["check"] for found in run_json("doctor", "-s", path, exits=3)["findings"]
    }


def test_a_channel_version_that_is_no_number_stops_a_rewrite(tmp_path):
    path = small_stores.checkpoints(tmp_path, "Porto", None)
    ((rowid, data),) = changed(path, "SELECT max(rowid), checkpoint FROM checkpoints")
    checkpoint = msgspec.msgpack.decode(data)
    checkpoint["channel_versions"]["other"] = ""
    changed(
        path,
        "UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?",
        msgspec.msgpack.encode(checkpoint),
        rowid,
    )
    assert (
        "damaged"
        in run("threads", "compact", "t", "--keep", "1", "-y", "--force", "-s", path, exits=4).stderr
    )


@pytest.mark.parametrize("count", [1200.0, "1200"])
def test_a_token_count_as_a_spreadsheet_saves_it(tmp_path, count):
    said = {"thread_id": "t", "role": "user", "content": "Hello."}
    reply = {"thread_id": "t", "role": "assistant", "content": "Hi.", "usage": {"prompt_tokens": count}}
    (tmp_path / "a.jsonl").write_text(f"{json.dumps(said)}\n{json.dumps(reply)}\n")
    assert run_json("context", "t", "-s", tmp_path / "a.jsonl")["reported_tokens"] == 1200


def test_a_log_saved_as_one_array_says_how_to_convert_it(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        json.dumps([{"thread_id": "t", "role": "user", "content": "Hi."}], indent=1)
    )
    assert "jq -c" in run("status", "-s", tmp_path / "a.jsonl", exits=1).stderr
