"""A plan as a diff, and what came of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tierscope_console import wording
from tierscope_console.cli import terminal
from tierscope_core.plans import Effect, Plan
from tierscope_core.safety.display import inert
from tierscope_core.util.groups import grouped

if TYPE_CHECKING:
    from tierscope import Outcome

_STYLES = {"add": "green", "change": "yellow", "remove": "red"}
_MOST_EFFECTS = 30
_FEWEST_FOR_AN_OWNER = 3
_MOST_LETTERS = 400
_MOST_LETTERS_IN_A_DRY_RUN = 10_000
_LEAD_IN = 80


def plan_lines(plan: Plan, *, whole: bool = False) -> Iterator[str]:
    yield terminal.phrase(plan.summary, "bold")
    most = None if whole else _MOST_EFFECTS
    if forgetting := plan.work.forgetting:
        yield from _by_owner(plan.effects, most, forgetting.owner is not None)
    else:
        yield from effect_lines(plan.effects, most)
    yield ""
    for warning in plan.warnings:
        yield terminal.phrase(f"! {warning}", "yellow")
    if not plan.empty:
        yield from map(terminal.phrase, wording.plan_consequences(plan))


def effect_lines(effects: Sequence[Effect], most: int | None) -> Iterator[str]:
    """With `most`, texts are cut shorter as well."""
    if effects:
        yield ""
    for effect in effects[:most]:
        sign = terminal.paint(wording.SIGNS[effect.action], f"bold {_STYLES[effect.action]}")
        yield f"{sign} {terminal.phrase(wording.effect_title(effect))}"
        yield from _texts(effect, _MOST_LETTERS if most else _MOST_LETTERS_IN_A_DRY_RUN)
    if most and (hidden := effects[most:]):
        actions = Counter(effect.action for effect in hidden)
        counts = ", ".join(f"{count:,} to {action}" for action, count in actions.items())
        yield terminal.paint(f"… and {len(hidden):,} more ({counts}). --dry-run shows them all.", "dim")


def outcome_lines(plan: Plan, outcome: "Outcome | None") -> Iterator[str]:
    if plan.empty:
        yield "There is nothing to change."
    elif outcome is None:
        yield "This was a dry run: nothing was changed."
    else:
        yield from map(terminal.phrase, wording.outcome_lines(outcome))
        if outcome.receipt is None:
            yield terminal.phrase(_done(plan, outcome.operation), "bold green")
        elif outcome.receipt.complete:
            done = _done(plan, outcome.operation) if outcome.receipt.erased else "No record held it."
            yield terminal.phrase(done, "bold green")


def _done(plan: Plan, operation: str | None) -> str:
    if operation is None:
        return "Done."
    if plan.work.kind == "undo":
        return f"Operation {operation} is undone."
    way_back = "" if plan.undo == "never" else f" To take it back: tierscope undo {operation}"
    return f"Done, as operation {operation}.{way_back}"


def _by_owner(effects: Sequence[Effect], most: int | None, by_owner: bool) -> Iterator[str]:
    """Every owner is named, however long the plan: a text may match people who were not meant."""
    owned = grouped(effects, lambda effect: effect.owner)
    if not owned:
        yield from ("", "No thread or fact that can be written matches. Old bytes are still cleared out.")
    for owner, its_effects in owned.items():
        is_linked = owner is None and by_owner
        whose = "No owner of their own, but linked to them" if is_linked else wording.owner_heading(owner)
        heading = f"{whose}: {wording.counted(len(its_effects), 'change')}"
        yield from ("", terminal.phrase(heading, "bold cyan"))
        share = most and max(most // len(owned), _FEWEST_FOR_AN_OWNER)
        yield from (f"  {line}" for line in effect_lines(its_effects, share) if line)


def _texts(effect: Effect, limit: int | None) -> Iterator[str]:
    before, after = inert(effect.before or ""), inert(effect.after or "")
    if limit and max(len(before), len(after)) > limit:
        # Start near the first difference, so that cutting does not hide it.
        alike = next((at for at, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None)
        start = max(0, (min(len(before), len(after)) if alike is None else alike) - _LEAD_IN)
        before, after = (_cut(text, start, limit) for text in (before, after))
    if before == after:
        yield from terminal.block(before, "dim", "      ")
        return
    old, new = wording.changed_words(before, after)
    marked = bool(before and after)
    if before:
        yield from _side("-", old, "red", marked=marked)
    if after:
        yield from _side("+", new, "green", marked=marked)


def _cut(text: str, start: int, limit: int) -> str:
    return "…" * bool(start) + text[start : start + limit] + "…" * (len(text) > start + limit)


def _side(sign: str, pieces: list[tuple[str, bool]], colour: str, *, marked: bool) -> list[str]:
    margin = terminal.paint(f"    {sign} ", colour)
    lines = [margin]
    for text, differs in pieces:
        style = f"bold reverse {colour}" if differs and marked else colour
        first, *others = (terminal.paint(line, style) for line in text.split("\n"))
        lines[-1] += first
        lines += [margin + line for line in others]
    return lines
