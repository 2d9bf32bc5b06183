import json
import os

import pytest

import tierscope
from support.cli import run, run_json, run_on_terminal
from support.demo import copy_demo
from support.files import fingerprint
from tierscope_console.cli.output.files import output_file


def by_id(facts):
    """Without what an export adds for `facts import`."""
    return {f["id"]: {key: f[key] for key in f.keys() - {"format", "hashes", "stored"}} for f in facts}


def test_facts_export_gives_what_list_gives(in_demo, tmp_path):
    assert by_id(json.loads(run("facts", "export").stdout)) == by_id(run_json("facts", "list"))
    file = tmp_path / "maya.json"
    answer = run_json("facts", "export", "--owner", "maya", "-o", file)
    listed = run_json("facts", "list", "--owner", "maya")
    assert answer == {"file": str(file), "facts": len(listed)}
    assert by_id(json.loads(file.read_bytes())) == by_id(listed)
    assert file.stat().st_mode & 0o777 == 0o600
    assert run_json("facts", "export", "--owner", "nobody") == []


def test_unknown_collection_prints_no_half_document(in_demo):
    assert run("facts", "export", "--collection", "nope", exits=1).stdout == ""


def test_markdown_is_exact_in_files_and_pipes_but_inert_on_a_terminal(hostile_store, hostile_text, tmp_path):
    args = ["threads", "export", "t[", "-s", hostile_store]
    run(*args, "-o", tmp_path / "t.md")
    written = (tmp_path / "t.md").read_bytes()
    assert written.startswith(b"# Thread")
    assert hostile_text.encode() in written
    assert run(*args, "--format", "markdown").stdout_bytes == written
    shown = run_on_terminal(*args, "--format", "markdown")
    assert "␛[2J" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    "target",
    ["support.db", "support.db-wal", "chroma/chroma.sqlite3", "link.json", "hard.json", "tierscope.yaml"],
)
def test_export_never_overwrites_a_store(tmp_path_factory, tmp_path, monkeypatch, target):
    folder = copy_demo(tmp_path_factory, tmp_path)
    monkeypatch.chdir(folder)
    (folder / "link.json").symlink_to("support.db")
    os.link(folder / "chroma/chroma.sqlite3", folder / "hard.json")
    before = fingerprint(folder)
    assert "Nothing was written" in run("facts", "export", "-o", target, exits=1).stderr
    assert "Nothing was written" in run("threads", "export", "moving", "-o", target, exits=1).stderr
    assert fingerprint(folder) == before


def test_interrupted_export_leaves_the_earlier_file(in_demo, tmp_path):
    file = tmp_path / "facts.json"
    file.write_text("earlier")
    with (
        tierscope.open() as workspace,
        pytest.raises(KeyboardInterrupt),
        output_file(str(file), workspace) as out,
    ):
        out.write("half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"facts.json": "earlier"}


def test_output_in_a_missing_folder_is_named(in_demo, tmp_path):
    file = tmp_path / "missing" / "facts.json"
    assert f"{file}: No such file" in run("facts", "export", "-o", file, exits=1).stderr


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.html"])
def test_a_thread_is_not_written_under_the_ending_of_another_format(in_demo, tmp_path, name):
    assert "Nothing was written" in run("threads", "export", "moving", "-o", tmp_path / name, exits=1).stderr
