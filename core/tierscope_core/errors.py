"""Every failure that a user should see as one message, with its exit code."""

from collections.abc import Sequence
from enum import IntEnum


class ExitCode(IntEnum):
    DONE = 0
    ERROR = 1
    USAGE = 2
    FOUND = 3
    REFUSED = 4


class TierscopeError(Exception):
    """The message gives the cause and what to do. It may quote stored text, so show it through `inert`."""

    exit_code = ExitCode.ERROR

    @property
    def reason(self) -> str:
        """The message without the closing "Nothing was changed." of a refusal."""
        return str(self.args[0]) if self.args else ""


class SourceError(TierscopeError):
    """A store is missing, foreign, damaged, locked or out of reach."""


class Damaged(SourceError):
    """A store's file cannot be read, and waiting will not help."""


class InvalidInput(TierscopeError):
    """A value or a file that the user gave cannot be used."""


class NotFound(TierscopeError):
    """No thread, snapshot, turn, message or fact has that id."""


class Unreadable(TierscopeError):
    """A record exists, but its content cannot be decoded."""


class Refused(TierscopeError):
    """A write was not made, and nothing changed."""

    exit_code = ExitCode.REFUSED

    def __str__(self) -> str:
        return f"{self.reason} Nothing was changed."


class Incomplete(TierscopeError):
    """Something was written, but not all that was planned. The message says what is left to do."""


class AmbiguousId(TierscopeError):
    """An id fits several records. `candidates` describes each of them."""

    def __init__(self, noun: str, given: str, candidates: Sequence[str], way_out: str) -> None:
        self.candidates = list(candidates)
        lines = [f"  {candidate}" for candidate in candidates[:20]]
        if len(candidates) > len(lines):
            lines.append("  and more")
        super().__init__("\n".join([f'"{given}" fits more than one {noun}. {way_out}', *lines]))
