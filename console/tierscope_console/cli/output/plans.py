"""A plan as a diff, and what came of it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from tierscope_console.cli.output.terminal import paint, phrase
from tierscope_console.views.plans import SIGNS, consequences, effect_diff, effect_title, outcome_notes, tally
from tierscope_console.views.text import QUIET
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import Effect, Outcome, Plan

_MOST_EFFECTS = 30
_FEWEST_FOR_AN_OWNER = 3
_MOST_LETTERS = 400
_MOST_LETTERS_IN_A_DRY_RUN = 10_000


def plan_lines(plan: "Plan", *, whole: bool = False) -> Iterator[str]:
    yield phrase(plan.summary, "bold")
    most = None if whole else _MOST_EFFECTS
    if forgetting := plan.work.forgetting:
        yield from _by_owner(plan.effects, most, forgetting.owner is not None)
    else:
        yield from effect_lines(plan.effects, most)
    yield ""
    yield from consequence_lines(plan, plan.warnings)


def consequence_lines(plan: "Plan", warnings: Iterable[str]) -> Iterator[str]:
    yield from (phrase(f"! {warning}", "$warning") for warning in warnings)
    if not plan.empty:
        yield from (phrase(*consequence) for consequence in consequences(plan))


def effect_lines(effects: Sequence["Effect"], most: int | None) -> Iterator[str]:
    """With `most`, texts are cut shorter as well."""
    if effects:
        yield ""
    for effect in effects[:most]:
        yield paint(*SIGNS[effect.action]) + phrase(effect_title(effect))
        for sign, spans in effect_diff(effect, _MOST_LETTERS if most else _MOST_LETTERS_IN_A_DRY_RUN):
            # Each line is painted apart, so that a sign can go before it.
            text = "".join(
                "\n".join(paint(line, style) for line in text.split("\n")) for text, style in spans
            )
            yield from (f"    {paint(*sign)}{line}" for line in text.split("\n"))
    if most and (hidden := effects[most:]):
        counts = tally(effect.action for effect in hidden)
        yield paint(f"… and {len(hidden):,} more ({counts}). --dry-run shows them all.", QUIET)


def outcome_lines(plan: "Plan", outcome: "Outcome | None") -> Iterator[str]:
    if plan.empty:
        yield "There is nothing to change."
    elif outcome is None:
        yield "This was a dry run: nothing was changed."
    else:
        yield from map(phrase, outcome_notes(outcome))
        if outcome.receipt is None:
            yield phrase(_done(plan, outcome.operation), "bold $success")
        elif outcome.receipt.complete:
            done = _done(plan, outcome.operation) if outcome.receipt.erased else "No record held it."
            yield phrase(done, "bold $success")


def _done(plan: "Plan", operation: str | None) -> str:
    if operation is None:
        return "Done."
    if plan.work.kind == "undo":
        return f"Operation {operation} is undone."
    way_back = "" if plan.undo == "never" else f" To take it back: tierscope undo {operation}"
    return f"Done, as operation {operation}.{way_back}"


def _by_owner(effects: Sequence["Effect"], most: int | None, by_owner: bool) -> Iterator[str]:
    """Every owner is named, however long the plan: a text may match people who were not meant."""
    owned = grouped(effects, lambda effect: effect.owner)
    if not owned:
        yield from ("", "No thread or fact that can be written matches. Old bytes are still cleared out.")
    for owner, its_effects in owned.items():
        unowned = "No owner of their own, but linked to them" if by_owner else "No known owner"
        whose = unowned if owner is None else f"Owner {owner}"
        heading = f"{whose}: {counted(len(its_effects), 'change')}"
        yield from ("", phrase(heading, "bold $primary"))
        share = most and max(most // len(owned), _FEWEST_FOR_AN_OWNER)
        yield from (f"  {line}" for line in effect_lines(its_effects, share) if line)
