"""Kill real write commands at random points, and check that nothing is lost.

Each kill is aimed between the moment a command takes the write lock and the moment it lets go.
Commands run in forked children, so that the time goes into writes and not into imports.
"""

import argparse
import io
import json
import os
import random
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import tierscope
from tierscope.writes.recovery import IN_FLIGHT
from tierscope_console import demo
from tierscope_console.cli.app import app

NOW = "2100-01-01T00:00:00Z"
FACT = "d6e4b36c-dba1-5281-bf5a-37eabe1c2336"
BOTH = ("support.db", "chroma")


@dataclass(frozen=True)
class Case:
    command: str
    sources: tuple[str, ...] = BOTH
    earlier: str | None = None
    """A command that runs to its end first."""


CASES = (
    Case("facts delete --where user_id=maya", ("chroma", "chroma-2")),
    Case("threads prune --keep 2", ("support.db", "support-2.db")),
    Case("forget --text Portland", earlier="threads delete moving-house"),
    Case("undo", earlier="facts delete --where type=episodic"),
    Case(f"facts edit {FACT} --text Large --set checked=true"),
    Case("threads compact trip-porto --keep 1"),
    Case("facts add --collection facts --id new --text Tea"),
    Case("threads delete trip-porto"),
    Case("threads fork trip-porto --at head --as copy"),
    Case("undo", earlier="threads prune --keep 1"),
    Case("forget --owner daniel"),
    Case("threads prune --keep 3 --vacuum"),
)


def require(holds: object, what: str) -> None:
    if not holds:
        raise AssertionError(what)


def run(command: str, sources: tuple[str, ...], kill_after: float | None = None) -> tuple[int, float]:
    """Return the exit code, and for how long the command was writing."""
    arguments = [*command.split(), "--yes", "--now", NOW, *(f"--source={source}" for source in sources)]
    sys.stdout.flush()
    child = os.fork()
    if not child:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        try:
            os._exit(app(arguments, prog_name="tierscope", standalone_mode=False) or 0)
        finally:
            traceback.print_exc()
            os._exit(1)
    marker, began, last_seen = Path("home", IN_FLIGHT), None, 0.0
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if marker.exists():
            last_seen = time.monotonic()
            began = began or last_seen
            if kill_after is not None and last_seen - began >= kill_after:
                os.kill(child, signal.SIGKILL)
        time.sleep(0.0003)
    return os.waitstatus_to_exitcode(ended[1]), last_seen - (began or last_seen)


def content(source: str) -> object:
    """What the agent has, without the ids and times that each run makes anew."""
    with tierscope.open(source) as workspace:
        export = io.StringIO()
        workspace.facts.export(export)
        facts = {
            fact["id"]: (fact["text"], fact["metadata"], fact.get("vector"), fact.get("stored"))
            for fact in json.loads(export.getvalue())
        }
        threads = {
            thread.id: (thread.snapshots, [said.text for said in workspace.threads.show(thread).messages])
            for thread in workspace.threads.list()
        }
    return facts, threads


def exactly(source: str) -> object:
    """Checkpoints byte for byte, and facts with their vectors."""
    path = Path(source, "chroma.sqlite3") if Path(source).is_dir() else Path(source)
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as connection:
        require(connection.execute("PRAGMA quick_check").fetchone() == ("ok",), f"{source} is damaged")
        if Path(source).is_dir():
            return content(source)
        return [set(connection.execute(f"SELECT * FROM {table}")) for table in ("checkpoints", "writes")]


class Trial:
    """One case: its stores as they begin and as they should end."""

    def __init__(self, case: Case, stores: Path, scratch: Path) -> None:
        self.case, self.stage, self.saved = case, scratch / "stage", Path(tempfile.mkdtemp(dir=scratch))
        self._put_on_stage(stores)
        shutil.copytree("chroma", "chroma-2")
        shutil.copy("support.db", "support-2.db")
        self.restored = [exactly(source) for source in case.sources]
        if case.earlier:
            self._complete(case.earlier)
        shutil.copytree(self.stage, self.saved, dirs_exist_ok=True)
        self.before = self._contents()
        self.window = self._complete(case.command)
        self.after = self._contents()
        require(self.before != self.after, "the command changes nothing")

    def kill(self, chance: random.Random) -> str | None:
        """Return where the kill left the stores, or None if the command ended first."""
        case = self.case
        self._put_on_stage(self.saved)
        code, took = run(case.command, case.sources, chance.uniform(0, self.window))
        if code == 0:
            self.window = took
            return None
        require(code == -signal.SIGKILL, f"it exited {code}")
        with tierscope.open(case.sources) as workspace:
            journal = workspace.journal.list()
        now = self._contents()
        sides = zip(now, self.before, self.after, strict=True)
        require(all(found in (before, after) for found, before, after in sides), "a store is half written")
        left = "before" if now == self.before else "after" if now == self.after else "between stores"
        if case.command.startswith("forget"):
            require(left == "before" or journal[0].summary.startswith("Forget"), "the journal lacks it")
            require(left == "after" or not self._own(journal, "applied"), "the journal calls it done")
            self._complete(case.command)
            require(self._contents() == self.after, "running it again did not complete it")
            with tierscope.open(case.sources) as workspace:
                require(not self._own(workspace.journal.list(), "unsettled"), "it stays unsettled")
        else:
            self._check_undoable(journal, left, finish=chance.random() < 0.5)
        return left

    def _check_undoable(self, journal: list[tierscope.Operation], left: str, *, finish: bool) -> None:
        expected = {"before": [], "between stores": ["partial"], "after": ["applied"]}[left]
        if self.case.command == "undo":
            expected = ["applied" if left == "before" else "undone"]
        statuses = [operation.status for operation in journal]
        require(statuses == expected, f"the stores are {left}, but the journal says {statuses}")
        if statuses == ["partial"] and finish:
            self._complete(f"journal finish {journal[0].id}")
            require(self._contents() == self.after, "finishing did not complete it")
        if statuses in (["applied"], ["partial"]):
            self._complete("undo")
        require([exactly(source) for source in self.case.sources] == self.restored, "it is not restored")

    def _own(self, journal: list[tierscope.Operation], status: str) -> bool:
        return any(o.summary.startswith("Forget") and o.status == status for o in journal)

    def _complete(self, command: str) -> float:
        code, took = run(command, self.case.sources)
        require(code == 0, f"`{command}` exited {code}")
        return took

    def _contents(self) -> list[object]:
        return [content(source) for source in self.case.sources]

    def _put_on_stage(self, folder: Path) -> None:
        """Always at one path, since the journal knows a store by where it is."""
        os.chdir(self.stage.parent)
        if self.stage.exists():
            shutil.rmtree(self.stage)
        os.chdir(shutil.copytree(folder, self.stage))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--demo", type=Path, help="a demo's folder to copy, in place of building one")
    options = parser.parse_args()
    chance, outcomes = random.Random(options.seed), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        os.environ["TIERSCOPE_HOME"] = str(scratch / "stage" / "home")
        stores = options.demo.resolve() if options.demo else scratch / "demo"
        if not options.demo:
            demo.build(stores)
        trials: dict[Case, Trial] = {}
        while outcomes.total() < options.kills:
            case = CASES[outcomes.total() % len(CASES)]
            try:
                trials[case] = trials.get(case) or Trial(case, stores, scratch)
                if left := trials[case].kill(chance):
                    outcomes[left] += 1
            except (AssertionError, tierscope.TierscopeError) as error:
                print(f"FAILED: {case.command}: {error}", flush=True)
                outcomes["failed"] += 1
    counts = ", ".join(f"{count} {left}" for left, count in sorted(outcomes.items()))
    print(f"{outcomes.total()} kills: {counts}")
    sys.exit(bool(outcomes["failed"]))


if __name__ == "__main__":
    main()
