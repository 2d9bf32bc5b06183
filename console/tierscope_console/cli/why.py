"""`tierscope why`: which tier failed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from tierscope_console.cli import options, terminal
from tierscope_console.cli.common import Call
from tierscope_console.cli.terminal import details, paint, phrase
from tierscope_core.display import inert

if TYPE_CHECKING:
    from tierscope.diagnosis.results import Clue, Diagnosis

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
_WIDEST = 110


def explain(
    call: Call,
    thread: options.ThreadId,
    turn: Annotated[
        int | None, typer.Option("--turn", metavar="N", help="The Nth user message. By default the last.")
    ] = None,
    expect: Annotated[
        str | None, typer.Option("--expect", metavar="TEXT", help="What the agent should have known.")
    ] = None,
    wrong: Annotated[
        str | None, typer.Option("--wrong", metavar="TEXT", help="What the agent wrongly said.")
    ] = None,
) -> None:
    """Say which tier of memory failed in a turn, with the evidence and a fix.

    It forgot something: tierscope why chat-12 --expect "lives in Lisbon"

    It said something false: tierscope why chat-12 --turn 3 --wrong "shipping is free"

    To find the thread: tierscope threads list --owner NAME, or tierscope threads search TEXT
    """
    if (expect is None) == (wrong is None):
        raise typer.BadParameter(
            "Give one of --expect (what the agent should have known) and --wrong (what it wrongly said)."
        )
    with terminal.progress() as progress:
        diagnosis = call.workspace.why(thread, turn=turn, expect=expect, wrong=wrong, progress=progress)
    call.answer(diagnosis, diagnosis_lines(diagnosis))


def diagnosis_lines(diagnosis: "Diagnosis") -> Iterator[str]:
    from tierscope_console import wording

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


def _clue_lines(clue: "Clue", thread: str) -> Iterator[str]:
    from tierscope_console import wording

    yield from _labelled(clue.step, clue.what, label_style=_STEP_STYLES[clue.step])
    if clue.text:
        yield from _labelled("", f'"{inert(clue.text, one_line=True, limit=_LONGEST_QUOTE)}"')
    yield from _labelled("", details(*wording.clue_place(clue, thread)), "dim")


def _labelled(label: str, text: str, style: str = "", *, label_style: str = "bold") -> Iterator[str]:
    import textwrap

    safe, room = inert(text, one_line=True), terminal.width()
    lines = [safe] if safe else []
    if room:
        lines = textwrap.wrap(safe, max(min(room, _WIDEST) - _MARGIN, 20), break_on_hyphens=False)
    for at, line in enumerate(lines):
        yield (paint(label.ljust(_MARGIN), label_style) if label and not at else " " * _MARGIN) + paint(
            line, style
        )
