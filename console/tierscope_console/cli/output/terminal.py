"""Lines for a terminal or a pipe. Rich is not used: it would parse markup, and slow the start."""

import os
import shutil
import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO, TypeVar

from tierscope_console.views.text import QUIET, Phrase, Span
from tierscope_console.views.units import out_of
from tierscope_core.safety.display import inert

T = TypeVar("T")

_CODES = {
    "bold": 1,
    "reverse": 7,
    "$quiet": 2,
    "$faint": 2,
    "$error": 31,
    "$success": 32,
    "$warning": 33,
    "$accent": 33,
    "$orange": 33,
    "$secondary": 35,
    "$primary": 36,
    "$teal": 94,
    "$pink": 95,
}
"""The ANSI code for each word of a style."""
_ERASE_LINE = "\r\x1b[K"
_WIDEST_PROSE = 110
_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1
_GATHER_SECONDS = 0.2
_progress_due: float | None = None


def width() -> int | None:
    """The terminal's columns, or None if the output goes elsewhere and must not be cut."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def paint(safe_text: str, style: str, stream: TextIO | None = None) -> str:
    """Colour text that is already inert."""
    if not (style and safe_text and _obeys_escapes(stream or sys.stdout)) or os.environ.get("NO_COLOR"):
        return safe_text
    return f"\x1b[{';'.join(str(_CODES[word]) for word in style.split())}m{safe_text}\x1b[0m"


def paint_spans(safe_spans: Iterable[Span]) -> str:
    return "".join(paint(*span) for span in safe_spans)


def phrase(text: str, style: str = "") -> str:
    """Any text, made inert, on one line."""
    return paint(inert(text, one_line=True), style)


def details(*parts: object) -> str:
    """Join the parts that are there."""
    return " · ".join(str(part) for part in parts if part)


def dotted(phrases: Iterable[Phrase], style: str = "") -> str:
    """A view's phrases, made inert, on one line. `style` is for those that have none."""
    spans = (Span(each, style) if isinstance(each, str) else each for each in phrases if each)
    return paint(" · ", QUIET).join(phrase(*span) for span in spans if span.text)


def section(title: str, lines: Iterable[str]) -> list[str]:
    """Lines under a heading, or nothing if there are no lines."""
    return ["", paint(title, "bold"), *body] if (body := list(lines)) else []


def block(text: str, style: str = "", prefix: str = "  ") -> list[str]:
    """Any text, made inert. Every line is prefixed, so that none can pass for a heading of ours."""
    return [paint((prefix + line).rstrip(" "), style) for line in inert(text).split("\n")] if text else []


def wrapped(text: str, margin: int, style: str = "") -> list[str]:
    """Any text, made inert, indented by `margin` and wrapped to fit. A pipe gets one line."""
    safe, room = inert(text, one_line=True), width()
    lines = [safe] if safe else []
    if room:
        lines = textwrap.wrap(safe, max(min(room, _WIDEST_PROSE) - margin, 20), break_on_hyphens=False)
    return [" " * margin + paint(line, style) for line in lines]


def write(lines: Iterable[str]) -> None:
    """A closed pipe does not stop the command, which may still have a write to make."""
    end_progress()
    try:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()
    except BrokenPipeError:
        discard_output()


def gathered(parts: Iterable[Sequence[T]]) -> Iterator[list[T]]:
    """Join the parts that come close together, so that a quick answer is laid out as one."""
    held: list[T] = []
    due = 0.0
    for part in parts:
        if not held:
            due = time.monotonic() + _GATHER_SECONDS
        held += part
        if time.monotonic() >= due:
            yield held
            held = []
    if held:
        yield held


def discard_output() -> None:
    """Send the rest of the output nowhere, so that Python's flush at exit does not hit the closed pipe."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def agrees(question: str) -> bool:
    """Anything but a yes is a no."""
    print(f"{paint(question, 'bold', sys.stderr)} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def tell(message: str, label: str = "", style: str = "") -> None:
    """Say something on standard error."""
    erase = _ERASE_LINE if _obeys_escapes(sys.stderr) else ""
    print(f"{erase}{paint(label, style, sys.stderr)}{inert(message)}", file=sys.stderr, flush=True)


def warn(message: str) -> None:
    tell(message, "Warning: ", "$warning")


def progress(what: str, done: int, total: int | None) -> None:
    """One line on standard error, once the work has lasted. Logs and pipes are spared it."""
    global _progress_due
    if _progress_due is None:
        _progress_due = time.monotonic() + _QUIET_SECONDS
    if time.monotonic() >= _progress_due and _obeys_escapes(sys.stderr):
        _progress_due = time.monotonic() + _REDRAW_SECONDS
        print(f"{_ERASE_LINE}{inert(what)}… {out_of(done, total)}", end="", file=sys.stderr, flush=True)


def announce(what: str) -> None:
    """The line of progress for work that cannot count its steps. It may be brief, so it shows at once."""
    global _progress_due
    if _obeys_escapes(sys.stderr):
        _progress_due = time.monotonic() + _QUIET_SECONDS
        print(f"{_ERASE_LINE}{inert(what)}…", end="", file=sys.stderr, flush=True)


def counting(what: str, items: Iterable[T]) -> Iterator[T]:
    """The items, with their number as the progress."""
    for done, item in enumerate(items, 1):
        progress(what, done, None)
        yield item


def end_progress() -> None:
    """Erase the line of progress, so that nothing is printed after it."""
    global _progress_due
    if _progress_due is not None and _obeys_escapes(sys.stderr):
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
    _progress_due = None


def _obeys_escapes(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"
