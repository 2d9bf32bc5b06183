import json
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import pytest

import tierscope
from support.cli import COMMAND, run, run_json
from tierscope_backends.chroma.writes.writer import ChromaWriter

TTL = "{name: ttl, expire: {}}"


@contextmanager
def watching(*options, stop=signal.SIGTERM):
    """Gives the lines of the log as they come."""
    command = [*COMMAND, "rules", "watch", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield map(json.loads, process.stdout)
            process.send_signal(stop)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, errors) == (0, "")


def test_watch_needs_consent_a_valid_file_and_a_real_interval(rules):
    run("rules", "watch", exits=4)
    run("rules", "watch", "--yes", "--read-only", exits=4)
    run("rules", "watch", "--yes", "--every", "0s", exits=1)
    rules("{name: bad}")
    run("rules", "watch", "--yes", exits=1)


def test_watch_outlasts_a_lock_and_a_broken_file(folder, rules):
    rules(TTL)
    with closing(sqlite3.connect(folder / "chroma/chroma.sqlite3", isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with watching("--yes", "--every", "0.2s") as log:
            assert "locked" in next(log)["error"]
            other.execute("ROLLBACK")
            assert next(line for line in log if not line["error"])["deleted"] == 2
            rules("{name: bad, expier: {}}")
            assert next(line for line in log if "expier" in (line["error"] or ""))["operation"] is None
            other.execute("BEGIN EXCLUSIVE")
            rules("{name: old, expire: {after: 80d, then: archive}}")
            assert any("locked" in (line["error"] or "") for line in log)
            other.execute("ROLLBACK")
            assert next(line for line in log if line["operation"])["archived"] == len(run_json("archive")) > 0


def test_an_idle_watch_runs_again_after_a_change_and_a_dry_one_writes_nothing(rules):
    rules(TTL)
    with watching("--dry-run", "--idle", "0.2s", stop=signal.SIGINT) as log:
        assert next(log)["deleted"] == 2
        run("facts", "delete", run_json("facts", "list", "--expired")[0]["id"], "--yes")
        assert next(log)["deleted"] == 1
    assert len(run_json("facts", "list", "--expired")) == 1


@pytest.mark.parametrize(("during", "left"), [("prepare", 2), ("apply", 0)])
def test_a_stop_comes_before_a_write_or_after_it(rules, monkeypatch, during, left):
    asked, real = [], getattr(ChromaWriter, during)
    monkeypatch.setattr(ChromaWriter, during, lambda *arguments: asked.append(True) or real(*arguments))
    rules("{name: ttl, expire: {then: archive}}")
    with tierscope.open() as ws:
        list(ws.rules.watch(stop=lambda: bool(asked)))
        assert (len(ws.facts.list(expired=True)), len(ws.archive.list())) == (left, 2 - left)
