"""How the program starts, fails and ends."""

import json
import os
import re
import subprocess
import sys

import pytest

import tierscope
from support.cli import COMMAND, run, run_json
from tierscope_console.cli.output import terminal

HEAVY = {
    "chromadb",
    "dateparser",
    "genai_prices",
    "langgraph",
    "numpy",
    "pydantic",
    "textual",
    "toktok",
    "yaml",
}


def imported_by(*args):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *map(str, args)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"\| +([a-z][\w.]+)", log))


def test_help_imports_no_store():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {*HEAVY, "msgspec", "sqlalchemy", "sqlite3", "tierscope_backends"}


@pytest.mark.parametrize("command", [["list", "--limit", "1"], ["show", "t["], ["show", "t[", "--json"]])
def test_reading_threads_imports_nothing_heavy(hostile_store, command):
    imported = imported_by("threads", *command, "-s", hostile_store)
    assert "msgspec" in imported
    assert not imported & {*HEAVY, "rich" if "--json" in command else "rich.console"}
    assert not imported & {"filelock", "sqlalchemy", "tierscope.writes.executor", "tierscope.state.database"}


def test_sorting_facts_imports_nothing_heavy(in_demo):
    assert not imported_by("facts", "list", "--sort", "owner", "--limit", "3") & (HEAVY - {"yaml"})


def test_closed_standard_output_is_quiet(hostile_store):
    command = [*COMMAND, "threads", "list", "-s", hostile_store]
    done = subprocess.run(command, stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (0, b"")


def test_closed_pipe_is_quiet(hostile_store):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*COMMAND, "threads", "list", "-s", hostile_store], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_json_is_utf_8_in_any_locale(hostile_store, hostile_text):
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output(
        [*COMMAND, "threads", "show", "t[", "--json", "-s", hostile_store], env=environment
    )
    assert json.loads(output)["messages"][0]["text"] == hostile_text


@pytest.mark.parametrize(
    ("error", "exits", "said"),
    [
        (KeyboardInterrupt(), 130, ""),
        (PermissionError(13, "Permission denied", "a.db"), 1, "Error: a.db: Permission denied."),
        (tierscope.NotFound("no \x1b[2J"), 1, "Error: no ␛[2J"),
        (KeyError("x"), 1, "Error: KeyError: 'x'"),
    ],
)
def test_failures_end_in_one_message(monkeypatch, error, exits, said):
    def fail(*args, **options):
        raise error

    monkeypatch.setattr("tierscope.workspace.open", fail)
    result = run("status", exits=exits)
    assert (result.stdout, result.stderr.partition("\n")[0]) == ("", said)


@pytest.mark.parametrize(
    "args", [["threads", "show"], ["threads", "list", "--limit", "-1"], ["facts", "list", "--sort", "size"]]
)
def test_wrong_usage_exits_2(args):
    assert "Usage:" in run(*args, exits=2).stderr


def test_version():
    assert run("--version").stdout == f"tierscope {tierscope.__version__}\n"


@pytest.mark.parametrize(
    ("typed", "meant"), [("thread", "'threads'"), ("Stauts", "'status'"), ("history", "'threads history'")]
)
def test_mistyped_command_gets_a_suggestion(tmp_path, monkeypatch, typed, meant):
    monkeypatch.chdir(tmp_path)
    assert meant in run(typed, exits=2).stderr


def test_without_a_terminal_a_bad_source_is_still_named(hostile_store, tmp_path):
    assert "needs a terminal" in run(hostile_store, exits=1).stderr
    for args in ([tmp_path / "typo.db"], ["-s", tmp_path / "typo.db", "--now", "2026-01-01"]):
        assert "typo.db: no such file" in run(*args, exits=1).stderr
    assert not (tmp_path / "typo.db").exists()


def test_screen_is_given_the_sources_and_the_clock(in_demo, monkeypatch):
    opened = []
    monkeypatch.setattr("tierscope_console.cli.commands.open.has_terminal", lambda: True)
    monkeypatch.setattr(
        "tierscope_console.tui.run", lambda open_workspace, **_: opened.append(open_workspace(print))
    )
    run("chroma", "--now", "2030-01-01", "-s", "support.db")
    with opened[0] as workspace:
        assert [source.tiers for source in workspace.status().sources] == [(3,), (1, 2)]
        assert workspace.now().year == 2030


def test_common_options_may_stand_before_the_command(hostile_store):
    assert [thread["id"] for thread in run_json("-s", hostile_store, "threads", "list")] == ["t[/b]"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("thr", "threads"), ("threads hi", "history"), ("threads show -s support.db mov", "moving-house")],
)
def test_shell_completes_commands_and_threads(in_demo, typed, offered):
    words = {"COMP_WORDS": f"tierscope {typed}", "COMP_CWORD": str(len(typed.split()))}
    environment = {**os.environ, "_TIERSCOPE_COMPLETE": "complete_bash", **words}
    assert subprocess.check_output(COMMAND, env=environment, text=True).split() == [offered]


def test_work_that_cannot_be_counted_is_named_at_once(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    terminal.end_progress()
    capsys.readouterr()
    terminal.announce("Reading facts")
    terminal.write(["found"])
    assert capsys.readouterr() == ("found\n", "\r\x1b[KReading facts…\r\x1b[K")


def test_progress_shows_on_a_terminal_and_is_erased(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    terminal.progress("Searching threads", 3, 1200)
    terminal.write(["found"])
    assert capsys.readouterr() == ("found\n", "\r\x1b[KSearching threads… 3 of 1,200\r\x1b[K")
