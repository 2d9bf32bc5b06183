"""What the rules make of a memory at one moment. Nothing here writes."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from tierscope_core.facts import Fact, FactQuery
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.progress import Progress, silent
from tierscope_core.text.terms import wording
from tierscope_rules.actions.promote import promote
from tierscope_rules.actions.retain import retentions
from tierscope_rules.claims import Address, Claims, address
from tierscope_rules.decisions import Candidate, Decisions, Due, Memory, Removal
from tierscope_rules.schema import RulesFile
from tierscope_rules.where import blaming_timeouts_on

_REPORT_EVERY = 2000


def decide(
    rules: RulesFile,
    memory: Memory,
    now: datetime,
    conventions: Conventions,
    progress: Progress = silent,
    *,
    folders: Sequence[Path] = (),
) -> Decisions:
    """Extractors are looked for in `folders`. Raises `InvalidInput` if a pattern runs out of time."""
    claims = Claims(rules.rules, memory, now, conventions)
    claims.settle(_scan(memory, now, progress))
    removals = claims.removals()
    for rule in claims.rules:
        if rule.promote:
            with blaming_timeouts_on(rule):
                known = [fact for fact in claims.staying() if not fact.logged]
                found, skipped = promote(rule, memory, now, known, progress, folders=folders)
            claims.propose(_not_retired(found, removals), skipped)
    threads = list(retentions(claims.rules, memory, now, claims.skips, progress))
    order = [rule.name for rule in rules.rules]
    leaving = {address(removal.fact) for removal in removals}
    return Decisions(
        removals=removals,
        candidates=[
            new
            for new in claims.candidates.values()
            if new.action != "supersede" or address(new.replaces[0]) not in leaving
        ],
        retentions=threads,
        skipped=sorted(claims.skips.listed() + claims.skipped_elsewhere, key=lambda s: order.index(s.rule)),
    )


def due_dates(
    rules: RulesFile, memory: Memory, now: datetime, conventions: Conventions
) -> dict[Address, Due]:
    """For each fact that a rule will remove if nothing changes, by its source, collection and id."""
    claims = Claims(rules.rules, memory, now, conventions, look_ahead=True)
    claims.settle(_scan(memory, now, silent))
    dates = claims.upcoming
    for place, claim in claims.claimed.items():
        if isinstance(claim.by, Removal):
            dates[place] = Due(rule=claim.by.rule, at=claim.at, then=claim.by.then)
        elif claim.by.waits_because:
            dates.pop(place, None)
        else:
            dates[place] = Due(rule=claim.by.rule, at=claim.at, then="archive")
    return dates


def _scan(memory: Memory, now: datetime, progress: Progress) -> Iterator[Fact]:
    for done, fact in enumerate(memory.facts(FactQuery())):
        if done % _REPORT_EVERY == 0:
            progress("Judging facts", done, None)
        if not fact.is_history(now):
            yield fact


def _not_retired(candidates: list[Candidate], removals: list[Removal]) -> list[Candidate]:
    """A run does not bring back the words that it removes. `Memory` knows those of earlier runs."""
    owners = {new.owner for new in candidates}
    retired = {(r.fact.owner, wording(r.fact.text or "")) for r in removals if r.fact.owner in owners}
    return [new for new in candidates if (new.owner, wording(new.text)) not in retired]
