"""Run the checks, and make a report of what they found."""

import os
from collections.abc import Sequence

from msgspec import structs

from tierscope.doctor.baseline import Baseline, is_accepted, read_baseline
from tierscope.doctor.check import Check, Scan
from tierscope.doctor.checks.unreadable import UnreadableRecords
from tierscope.doctor.options import DoctorConfig, all_checks
from tierscope.doctor.results import SEVERITY_RANK, Finding, Group, Report
from tierscope.doctor.scanner import Scanner
from tierscope.sources.stores import Stores
from tierscope.writes.facts.repairs import doubt_about
from tierscope.writes.fixes import CommandLine, Fix
from tierscope_core.safety.secrets import mask

_TEXTS = ("subject", "message", "thread", "message_id", "fact", "collection")


def run_checks(
    scan: Scan,
    tuning: DoctorConfig,
    names: Sequence[str],
    baseline: str | os.PathLike[str] | None,
    command_line: CommandLine,
) -> Report:
    accepted = {} if baseline is None else read_baseline(baseline)
    checks = {
        name: all_checks()[name](scan, tuning.options(name)) for name in (*names, UnreadableRecords.name)
    }
    scanner = Scanner(scan, [checks[name] for name in names], checks[UnreadableRecords.name])
    scanner.run()
    found = [_with_usable_fix(each, scan.stores) for each in _one_for_each_subject(scanner.findings)]
    reported = [finding for finding in found if not tuning.silences(finding)]
    groups = [
        _group(check, own, accepted, command_line)
        for check in checks.values()
        if (own := [finding for finding in reported if finding.check == check.name])
    ]
    groups.sort(key=lambda group: (group.known == group.count, -SEVERITY_RANK[group.severity], group.count))
    return Report(
        findings=tuple(finding for group in groups for finding in group.findings),
        groups=tuple(groups),
        checks=tuple(names),
        threads=scanner.threads,
        facts=scanner.facts,
        silenced=len(found) - len(reported),
    )


def _one_for_each_subject(findings: Sequence[Finding]) -> list[Finding]:
    """Keep the most severe finding of each check and subject."""
    kept: dict[tuple[str | None, ...], Finding] = {}
    for finding in sorted(findings, key=lambda finding: -SEVERITY_RANK[finding.severity]):
        kept.setdefault((finding.check, finding.source, finding.collection, finding.subject), finding)
    return list(kept.values())


def _with_usable_fix(finding: Finding, stores: Stores) -> Finding:
    """Drop a fix that the finding's store cannot take."""
    store = next((store for store in stores if store.location == finding.source), None)
    if finding.remedy is None or store is None:
        return finding
    if doubt_about(finding.remedy, stores):
        return structs.replace(finding, remedy=None)
    if finding.fact:
        is_read_only = store.fact_writer is None
    else:
        is_read_only = bool(finding.thread and store.threads) and store.thread_writer is None
    return structs.replace(finding, remedy=None) if is_read_only else finding


def _group(check: Check, findings: Sequence[Finding], accepted: Baseline, command_line: CommandLine) -> Group:
    shown = [_shown(finding, is_accepted(finding, accepted), command_line) for finding in findings]
    shown.sort(key=lambda finding: finding.known)
    remedy = check.fix_all(findings)
    return Group(
        check=check.name,
        tier=findings[0].tier,
        severity=findings[0].severity,
        title=check.title,
        advice=check.advice,
        count=len(shown),
        known=sum(finding.known for finding in shown),
        fix=_command(remedy, command_line),
        remedy=remedy,
        findings=tuple(shown),
    )


def _shown(finding: Finding, known: bool, command_line: CommandLine) -> Finding:
    masked = {name: mask(text) for name in _TEXTS if (text := getattr(finding, name))}
    related = tuple(map(mask, finding.related))
    fix = _command(finding.remedy, command_line)
    return structs.replace(finding, known=known, fix=fix, related=related, **masked)


def _command(fix: Fix | None, command_line: CommandLine) -> str | None:
    """A command that holds a secret would not run once masked, so only its plan is offered."""
    command = command_line(fix) if fix else None
    return command if command and mask(command) == command else None
