"""The parts of the write path, put together on first use so that reading never loads them."""

from pathlib import Path

from tierscope.sources.stores import Attached
from tierscope.facts.facts import Facts
from tierscope.state.database import StateDatabase
from tierscope.state.operations import OperationLog
from tierscope.threads.threads import Threads
from tierscope.upkeep.archive import Archive
from tierscope.upkeep.review import Review
from tierscope.writes.preparer import Preparer
from tierscope.writes.forget.erasure import Erasure
from tierscope.writes.executor import Executor
from tierscope.writes.journal import Journal
from tierscope.writes.places import Places
from tierscope.writes.planner import Planner
from tierscope.writes.writers import Writers
from tierscope.writes.forget.traces import Traces


class WritePath:
    def __init__(self, attached: Attached, threads: Threads, facts: Facts, home: Path) -> None:
        self.state = StateDatabase(home)
        log, writers = OperationLog(self.state), Writers(attached, self.state)
        traces = Traces(attached, log, writers)
        self.preparer = Preparer(writers, facts.embedders, Places(attached))
        self.journal = Journal(attached, log, writers)
        self.planner = Planner(attached, threads, facts, self.preparer, self.journal, log, traces)
        self.archive, self.review = Archive(writers), Review(writers)
        self.executor = Executor(log, self.journal, writers, Erasure(attached, log, writers, traces))
