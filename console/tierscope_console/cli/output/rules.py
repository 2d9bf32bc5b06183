"""Rules, their plans and the review queue, as lines."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tierscope_console.cli.output.plans import consequence_lines
from tierscope_console.cli.output.tables import time_cell
from tierscope_console.cli.output.terminal import block, details, paint, phrase
from tierscope_console.views.plans import tally
from tierscope_console.views.text import QUIET, colour
from tierscope_core.safety.display import inert
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import Explanation, Fact, Plan, ReviewItem, RuleAction, RulesPlan, RuleSummary

_MOST_FOR_A_RULE = 10
_MOST_EVIDENCE = 5
_MOST_IDS = 3
_MOST_LETTERS = 300


def check_lines(file: Path, rules: Sequence["RuleSummary"]) -> Iterator[str]:
    yield phrase(f"{file} is valid: {counted(len(rules), 'rule')}.", "bold $success")
    for rule in rules:
        yield f"  {phrase(rule.name, 'bold')}{'' if rule.enabled else ' (off)'}"
        yield from block(rule.description, "", "    ")


def plan_lines(shown: "RulesPlan", *, whole: bool) -> Iterator[str]:
    yield from action_lines(shown, whole=whole, all_by="--all")
    if shown.refused:
        yield phrase(f"! It cannot be applied. {shown.refused}", "$warning")
    elif shown.actions or shown.threads or shown.review:
        yield "Nothing was changed. To carry it out: tierscope rules apply"
        if any(action.outcome == "create" for action in shown.actions):
            yield "New facts need the agent's embedder. Without one, they are deferred."


def apply_lines(shown: "RulesPlan", plan: "Plan", *, whole: bool) -> Iterator[str]:
    yield from action_lines(shown, whole=whole, all_by="--dry-run")
    deferred = tuple(action.reason for action in shown.deferred)
    yield from consequence_lines(plan, (each for each in plan.warnings if not each.endswith(deferred)))


def digest_lines(shown: "RulesPlan", operation: str | None) -> Iterator[str]:
    """Counts and causes only. Stored text in cron's mail would be out of the reach of `forget`."""
    if shown.has_work:
        yield phrase(details(shown.summary, operation and f"operation {operation}"))
    for why in dict.fromkeys(action.reason for action in shown.deferred):
        yield phrase(f"Deferred: {why}")


def action_lines(
    shown: "RulesPlan", *, whole: bool = False, all_by: str = "rules plan --all"
) -> Iterator[str]:
    entries: dict[str, list[tuple[str, str, str | None]]] = {}
    for action in (*shown.actions, *shown.review):
        about = details(f"{action.fact} in {action.collection}", action.owner, action.reason)
        entries.setdefault(action.rule, []).append((action.outcome, about, action.text))
    for each in shown.threads:
        entries.setdefault(each.rule, []).append(
            (each.outcome, f"thread {each.thread} · {each.reason}", None)
        )
    for rule, its_entries in entries.items():
        yield f"{phrase(rule, 'bold')}: {tally(outcome for outcome, _, _ in its_entries)}"
        for outcome, about, text in its_entries[: None if whole else _MOST_FOR_A_RULE]:
            yield f"  {paint(outcome.ljust(7), colour(outcome))}  {phrase(about, QUIET)}"
            yield from _text(text, " " * 11, whole=whole)
        if not whole and (hidden := its_entries[_MOST_FOR_A_RULE:]):
            yield paint(f"  … and {len(hidden):,} more. {all_by} shows them all.", QUIET)
        yield ""
    yield from _deferred_lines(shown.deferred, whole=whole)
    if shown.skipped:
        yield paint("Skipped", "bold")
        for skip in shown.skipped:
            ids = ", ".join(skip.ids[:_MOST_IDS]) + ", …" * (skip.count > _MOST_IDS)
            why = phrase(f"{skip.rule}: {skip.count:,} ({skip.reason})")
            yield f"  {why}  {phrase(ids, QUIET)}"
        yield ""
    yield paint(f"Plan: {shown.summary}.", "bold")


def explanation_lines(fact: "Fact", explanations: Sequence["Explanation"]) -> Iterator[str]:
    yield phrase(details(f"{fact.id} in {fact.collection}", fact.owner), "bold")
    yield from _text(fact.text, "  ", whole=False)
    for each in explanations:
        verdict, style = "no match", QUIET
        if each.matched:
            verdict, style = f"matches: {each.then}", "bold $error"
        elif each.due_at:
            verdict, style = f"not yet: {each.then} at {time_cell(each.due_at)}", "$warning"
        yield ""
        yield f"{phrase(each.rule, 'bold')} ({each.action})  {paint(verdict, style)}"
        yield from block(each.reason)


def review_lines(items: Sequence["ReviewItem"]) -> Iterator[str]:
    for item in items:
        about = details(item.owner, f"for {item.collection}", item.rule, item.reason)
        yield f"{phrase(item.id, 'bold $primary')}  {phrase(about, QUIET)}"
        yield from block(item.text, "bold")
        yield "  " + phrase(f"It waits because {item.waits_because}.", "$warning")
        if item.action == "supersede":
            yield "  Approve it to archive the older fact below, or reject it to keep both."
        if item.stale:
            yield "  " + phrase(f"Stale: {item.stale}", "bold $error")
        for each in item.evidence[:_MOST_EVIDENCE]:
            where = details(time_cell(each.at), f"fact {each.fact}" if each.fact else each.thread)
            yield f"    {phrase(where, QUIET)}  {phrase(each.text)}"
        if hidden := item.evidence[_MOST_EVIDENCE:]:
            yield paint(f"    … and {len(hidden):,} more. --json shows them all.", QUIET)
        yield ""


def _deferred_lines(deferred: Sequence["RuleAction"], *, whole: bool) -> Iterator[str]:
    for why, actions in grouped(deferred, lambda action: action.reason).items():
        heading = paint(f"Deferred, {counted(len(actions), 'fact')}", "bold $warning")
        yield f"{heading}: {phrase(why)}"
        for action in actions[: None if whole else _MOST_FOR_A_RULE]:
            yield f"  {action.outcome.ljust(7)}  {phrase(f'{action.fact} · {action.rule}', QUIET)}"
            yield from _text(action.text, " " * 11, whole=whole)
        yield ""


def _text(text: str | None, margin: str, *, whole: bool) -> list[str]:
    shown = inert(text or "", one_line=True, limit=None if whole else _MOST_LETTERS)
    return [margin + shown] if shown else []
