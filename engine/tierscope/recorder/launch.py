"""Run a command with the recorder switched on, and work out what to say of it afterwards."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import NamedTuple

from tierscope_core.errors import InvalidInput

from . import notes
from .file import NotARecording, requests_ever
from .process import run_command

_STARTUP = Path(__file__).absolute().with_name("startup")
_SQLITE_HEADER = b"SQLite format 3\0"
_CANNOT_RUN, _NOT_FOUND = 126, 127
_HOOK_IGNORED = (
    "Python ignores the recorder if it runs with -I, -E or -S, in a container, or with a PYTHONPATH that "
    "replaces the one that it inherits."
)


class RecordedRun(NamedTuple):
    status: int
    """The command's exit code, or minus the signal that ended it."""
    requests: int
    remarks: list[str]
    """Why the file lacks some requests, or all."""


def record_command(command: Sequence[str], output: str) -> RecordedRun:
    path = os.path.realpath(os.path.expanduser(output))  # noqa: PTH111
    before = after = _check_output(Path(path), output)
    with NamedTemporaryFile(prefix="tierscope-record-", delete=False) as written:
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")])),
            notes.RECORDING_VARIABLE: path,
            notes.NOTES_VARIABLE: written.name,
        }
        try:
            status = run_command(command, environment)
        except OSError as error:
            return _not_started(command[0], error)
        finally:  # In a long run, a cleaner of temporary files may have got there first.
            Path(written.name).unlink(missing_ok=True)
        noted = notes.parse_notes(written.read())
    files = {os.path.realpath(file) for file in noted.get(notes.FILE, ())}
    remarks = [*_gaps(noted, sorted(files - {path}))]
    # This also folds in the write-ahead log of a process that was killed.
    with suppress(sqlite3.Error, NotARecording):
        after = requests_ever(path)
    added = after - before if after >= before else after
    # If Python started and none of its recorders used the file, some other process added them.
    if added and (path in files or notes.PYTHON not in noted):
        return RecordedRun(status, added, remarks)
    first, *more = remarks or [_likely_cause(noted, status)]
    return RecordedRun(status, 0, [f"Nothing was recorded in {output}. {first}", *more])


def _check_output(path: Path, given: str) -> int:
    """Return the requests that it has had so far. A new file is left to the first request to create."""
    try:
        if given == "-" or (path.exists() and not path.is_file()):
            raise NotARecording("a recording must be a regular file")
        TemporaryFile(dir=path.parent).close()
        with suppress(FileNotFoundError), path.open("r+b") as file:
            if file.read(len(_SQLITE_HEADER)) not in (b"", _SQLITE_HEADER):
                raise NotARecording("it is not a recording")
        return requests_ever(str(path))
    except (OSError, sqlite3.Error, NotARecording) as error:
        reason = getattr(error, "strerror", None) or error
        raise InvalidInput(f"Cannot record to {given} (-o): {reason}. The command was not run.") from error


def _not_started(program: str, error: OSError) -> RecordedRun:
    is_missing = isinstance(error, FileNotFoundError)
    reason = "command not found" if is_missing else error.strerror
    hint = f" To run a script, write: -- python {program}" if program.endswith(".py") else ""
    return RecordedRun(_NOT_FOUND if is_missing else _CANNOT_RUN, 0, [f"{program}: {reason}.{hint}"])


def _gaps(noted: dict[str, list[str]], other_files: list[str]) -> Iterator[str]:
    for python in noted.get(notes.UNLOADED, ()):
        yield (
            f"The recorder could not be loaded in {python}. Install Python 3.10 or later with its sqlite3 "
            "module there, and langchain-core 0.2.27 or later."
        )
    for detail in noted.get(notes.MISSING, ()):
        yield f"Requests are missing from {detail}."
    if other_files:
        yield f"The program has its own Recorder, and those requests went only to {', '.join(other_files)}."


def _likely_cause(noted: dict[str, list[str]], status: int) -> str:
    if notes.FILE in noted:
        return "The program called a model, but ended before the requests were written."
    if notes.PYTHON not in noted:
        return f"No Python process started, or it did not load the recorder. {_HOOK_IGNORED}"
    if notes.LANGCHAIN in noted:
        what = "imported LangChain, but called no model through it"
    else:
        what = "never imported LangChain"
    if status:
        return f"The program {what}. It may have failed or been stopped before it got that far."
    return (
        f"The program {what}. Calls through a provider's SDK or another framework are not seen. "
        "They need an OpenTelemetry trace, or Recorder.record() in the code."
    )
