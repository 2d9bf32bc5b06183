"""`tierscope why`: which tier failed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import option
from tierscope_console.cli.output import terminal
from tierscope_console.cli.output.terminal import details, paint, phrase, wrapped
from tierscope_console.views.incidents import SIGNAL_WORDS
from tierscope_console.views.text import QUIET
from tierscope_console.views.units import TIER_NAMES
from tierscope_console.views.why import BY_WORDS, STEP_MARKS, cause_text, clue_place, verdict_colour
from tierscope_core.safety.display import inert

if TYPE_CHECKING:
    from tierscope import Clue, Diagnosis

_MARGIN = 10
_LONGEST_QUOTE = 240


def run(
    call: Call,
    thread: options.SomeThreadId = None,
    owner: Annotated[
        str | None,
        option("--owner", "OWNER", "In place of a thread: look for the turn in this owner's threads."),
    ] = None,
    turn: options.Turn = None,
    expect: Annotated[
        str | None,
        option("--expect", "TEXT", "What the agent should have known: a statement, a topic or a question."),
    ] = None,
    wrong: Annotated[str | None, option("--wrong", "TEXT", "What the agent wrongly said.")] = None,
) -> None:
    """Say which tier of memory failed in a turn, with the evidence and a fix.

    Someone complains: tierscope why --owner lena --expect "her allergy"

    A turn went wrong: tierscope why chat-12 --turn 3

    It forgot something: tierscope why chat-12 --expect "lives in Lisbon"

    It said something false: tierscope why chat-12 --turn 3 --wrong "shipping is free"

    To find the turns that went wrong: tierscope incidents
    """
    if expect is not None and wrong is not None:
        raise typer.BadParameter(
            "Give one of --expect (what the agent should have known) and --wrong (what it wrongly said)."
        )
    if (thread is None) == (owner is None) or (owner is not None and turn is not None):
        raise typer.BadParameter("Give a THREAD, with --turn if you know it, or else --owner.")
    diagnosis = call.workspace.why(
        thread, owner=owner, turn=turn, expect=expect, wrong=wrong, progress=terminal.progress
    )
    call.answer(diagnosis, _diagnosis_lines(diagnosis))


def _diagnosis_lines(diagnosis: "Diagnosis") -> Iterator[str]:
    about = details(f"turn {diagnosis.turn}", f"{diagnosis.origin} request")
    yield f"{phrase(diagnosis.thread, 'bold')}  {paint(about, QUIET)}"
    for label, text in (("user", diagnosis.question), ("agent", diagnosis.reply)):
        yield from _labelled(label, inert(text or "", one_line=True, limit=_LONGEST_QUOTE), label_style=QUIET)
    yield from _labelled("found", inert(diagnosis.found or "", one_line=True, limit=_LONGEST_QUOTE))
    if diagnosis.signal:
        yield from _labelled("false", inert(diagnosis.wrong or "", one_line=True, limit=_LONGEST_QUOTE))
        yield from _labelled("signal", SIGNAL_WORDS[diagnosis.signal], label_style=QUIET)
    yield ""
    for clue in diagnosis.evidence:
        if clue.step != "note" or clue.what not in diagnosis.summary:
            yield from _clue_lines(clue, diagnosis.thread)
    if diagnosis.evidence:
        yield ""
    verdict = details(diagnosis.verdict, _blame(diagnosis))
    yield from _labelled("verdict", verdict, f"bold {verdict_colour(diagnosis)}")
    yield from _labelled("", diagnosis.summary)
    yield from _labelled("cause", cause_text(diagnosis))
    yield from _labelled("may be", ", ".join(diagnosis.candidates))
    yield from _labelled("ruled out", ", ".join(diagnosis.ruled_out))
    if diagnosis.fix:
        # Never wrapped, so that it can be pasted.
        yield paint("fix".ljust(_MARGIN), "bold") + paint(inert(diagnosis.fix), "$primary")
    yield from _labelled("advice", diagnosis.advice or "")
    if diagnosis.matching == "words":
        yield from _labelled("matching", BY_WORDS, QUIET, label_style=QUIET)


def _blame(diagnosis: "Diagnosis") -> str:
    if diagnosis.verdict == "unsure":
        return "the stores cannot settle which tier"
    return f"tier {diagnosis.tier}, {TIER_NAMES[diagnosis.tier]}" if diagnosis.tier else "no tier failed"


def _clue_lines(clue: "Clue", thread: str) -> Iterator[str]:
    yield from _labelled(clue.step, clue.what, label_style=f"bold {STEP_MARKS[clue.step].style}")
    if clue.text:
        yield from _labelled("", f'"{inert(clue.text, one_line=True, limit=_LONGEST_QUOTE)}"')
    yield from _labelled("", details(*clue_place(clue, thread)), QUIET)


def _labelled(label: str, text: str, style: str = "", *, label_style: str = "bold") -> Iterator[str]:
    for at, line in enumerate(wrapped(text, _MARGIN, style)):
        yield line if at else paint(label, label_style) + line[len(label) :]
