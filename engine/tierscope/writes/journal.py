"""`workspace.journal`: what was written, by whom and why."""

import builtins
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from filelock import FileLock, Timeout

from tierscope.state.database import StateDatabase
from tierscope.state.operations import Operation, OperationLog
from tierscope.writes.recovery import IN_FLIGHT, LOCK, remove_marker, roll_back_interrupted
from tierscope.writes.writers import Writers
from tierscope_core.errors import InvalidInput, NotFound, Refused, SourceError
from tierscope_core.plans import Effect
from tierscope_core.util.disk import problem
from tierscope_core.util.ids import pick
from tierscope_core.util.times import typed_duration

_LOCK_SECONDS = 120


@dataclass(eq=False, repr=False)
class Journal:
    """The operations on the attached stores."""

    _state: StateDatabase
    _log: OperationLog
    _writers: Writers
    _keep_undo: str
    _warn: Callable[[str], None]

    def list(self, *, limit: int | None = None) -> builtins.list[Operation]:
        """Newest first. If a kill cut an operation short, its stores are read first to see how far it got."""
        found = self._log.read()
        if any(operation.recovery_hint for operation in found) or self._expired(found):
            try:
                with FileLock(self._state.home / LOCK, timeout=0, mode=0o600):
                    self._settle()
            except Timeout:
                self._warn("Another tierscope process is writing just now.")
            except (OSError, SourceError) as error:
                cause = problem(error, self._state.home) if isinstance(error, OSError) else error
                self._warn(f"The journal could not be brought up to date. {cause}")
            found = self._log.read()
        return found[:limit]

    def get(self, operation: str) -> Operation:
        """The operation with this id, or a unique start or end of it. Raises `NotFound`."""
        for candidates in (self.list(), self._log.read(all_stores=True)):
            if chosen := pick(operation, candidates, noun="operation", id_of=lambda o: o.id):
                return chosen
        raise NotFound(f'No operation has the id "{operation}". `tierscope journal` lists them.')

    def effects(self, operation: str) -> tuple[Effect, ...]:
        """The diff that was confirmed, for as long as the undo data is kept."""
        return self._log.effects(self.get(operation).id)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Take the lock that lets one tierscope process write at a time, and bring the journal up to date."""
        home = self._state.home
        files = [path for writer in self._writers.all().values() for path in writer.sqlite_files]
        self._state.make_home()
        lock = FileLock(home / LOCK, mode=0o600)
        with ExitStack() as held:
            held.callback(lock.release)
            try:
                lock.acquire(timeout=_LOCK_SECONDS)
                self._settle()
                held.callback(remove_marker, home, files)
                (home / IN_FLIGHT).touch(mode=0o600)
                (home / IN_FLIGHT).write_text(json.dumps({"version": 1, "files": [*map(str, files)]}))
            except Timeout:
                raise Refused(
                    "Another tierscope process is still writing. Try again when it has finished."
                ) from None
            except OSError as error:
                raise self._state.unwritable(error) from error
            yield

    def _settle(self) -> None:
        """Drop expired undo data, and ask the stores about each part that a kill left in doubt."""
        roll_back_interrupted(self._state.home)
        found = self._log.read()
        self._log.drop_undo_data(self._expired(found), f"undo data is kept for {self._keep_undo}")
        for operation in found:
            states = {part.number: part.state for part in operation.parts}
            for part in () if operation.no_undo else operation.parts:
                if part.state not in ("applying", "undoing") or not (
                    writer := self._writers.find(part.target)
                ):
                    continue
                status = writer.status(self._log.change(part))
                if status == "after":
                    states[part.number] = "applied"
                elif status == "partly":
                    states[part.number] = "partly"
                elif status == "before":
                    states[part.number] = "waiting" if part.state == "applying" else "undone"
                self._log.mark(part.number, states[part.number])
            if set(states.values()) == {"waiting"}:
                self._log.discard(operation.id)
            elif operation.undone_at is None and set(states.values()) <= {"undone", "waiting"}:
                self._log.mark_undone(operation.id, None)

    def _expired(self, operations: Iterable[Operation]) -> builtins.list[str]:
        """An operation that was cut short never expires: its rows are needed to finish or undo it."""
        try:
            kept_for = typed_duration(self._keep_undo)
        except InvalidInput as error:
            raise InvalidInput(f"keep_undo in the settings: {error}") from error
        now = datetime.now(UTC)
        return [o.id for o in operations if now - o.at > kept_for and not (o.no_undo or o.recovery_hint)]
