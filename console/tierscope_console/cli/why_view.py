"""A diagnosis as lines of text."""

from collections.abc import Iterator

from tierscope import Clue, Diagnosis
from tierscope_console import wording
from tierscope_console.cli import terminal
from tierscope_console.cli.terminal import details, paint, phrase
from tierscope_core.safety.display import inert

_STEP_STYLES = {
    "said": "cyan",
    "stored": "magenta",
    "kept": "green",
    "sent": "green",
    "lost": "bold red",
    "absent": "bold yellow",
    "note": "dim",
}
_MARGIN = 10
_LONGEST_QUOTE = 240


def diagnosis_lines(diagnosis: Diagnosis) -> Iterator[str]:
    about = details(f"turn {diagnosis.turn}", f"{diagnosis.origin} request")
    yield f"{phrase(diagnosis.thread, 'bold')}  {paint(about, 'dim')}"
    for label, text in (("user", diagnosis.question), ("agent", diagnosis.reply)):
        yield from _labelled(label, inert(text or "", one_line=True, limit=_LONGEST_QUOTE), label_style="dim")
    yield ""
    for clue in diagnosis.evidence:
        if clue.step != "note" or clue.what not in diagnosis.summary:
            yield from _clue_lines(clue, diagnosis.thread)
    if diagnosis.evidence:
        yield ""
    style = "bold yellow" if diagnosis.verdict == "unsure" else "bold red" if diagnosis.tier else "bold green"
    yield from _labelled("verdict", details(diagnosis.verdict, wording.blame(diagnosis)), style)
    yield from _labelled("", diagnosis.summary)
    yield from _labelled("may be", ", ".join(diagnosis.candidates))
    yield from _labelled("ruled out", ", ".join(diagnosis.ruled_out))
    if diagnosis.fix:
        # Never wrapped, so that it can be pasted.
        yield paint("fix".ljust(_MARGIN), "bold") + paint(inert(diagnosis.fix), "cyan")
    yield from _labelled("advice", diagnosis.advice or "")


def _clue_lines(clue: Clue, thread: str) -> Iterator[str]:
    yield from _labelled(clue.step, clue.what, label_style=_STEP_STYLES[clue.step])
    if clue.text:
        yield from _labelled("", f'"{inert(clue.text, one_line=True, limit=_LONGEST_QUOTE)}"')
    yield from _labelled("", details(*wording.clue_place(clue, thread)), "dim")


def _labelled(label: str, text: str, style: str = "", *, label_style: str = "bold") -> Iterator[str]:
    for at, line in enumerate(terminal.wrapped(text, _MARGIN)):
        margin = paint(label.ljust(_MARGIN), label_style) if label and not at else " " * _MARGIN
        yield margin + paint(line, style)
