"""Plan to remove what a probe made the agent write, and nothing else."""

import re
from datetime import timedelta

from tierscope.facts.facts import Facts
from tierscope.probe.answers import contains
from tierscope.probe.results import ProbeReport
from tierscope.threads.threads import Threads
from tierscope.writes.preparer import Preparer
from tierscope.writes.writers import assemble
from tierscope_core.errors import InvalidInput
from tierscope_core.facts import Fact
from tierscope_core.plans import Plan
from tierscope_core.requests import DeleteFact, DeleteThread
from tierscope_core.util.plurals import counted

_PROBE_ID = re.compile(r"probe-[0-9a-f]{12}")
# Some stores keep whole seconds.
_CLOCK_SLACK = timedelta(seconds=1)


def plan_removal(probe: ProbeReport | str, threads: Threads, facts: Facts, preparer: Preparer) -> Plan:
    probe_id, report = (probe, None) if isinstance(probe, str) else (probe.id, probe)
    if not _PROBE_ID.fullmatch(probe_id):
        raise InvalidInput(f'"{probe_id}" is no probe\'s id. Give it whole, like probe-0123456789ab.')
    mark = f"{probe_id}-r"
    its_facts, doubtful = [], 0
    for fact in facts.scan():
        if mark in (fact.owner or fact.collection):
            its_facts.append(fact)
        elif mark in (fact.provenance.thread or "") or _has_probe_value(fact, report):
            # The agent may have merged the probe's words into a fact that was there before.
            if fact.owner is None and _is_new(fact, report):
                its_facts.append(fact)
            else:
                doubtful += 1
    its_threads = threads.list(text=mark)
    keeps_threads = {store.location for store in preparer.writers.stores if store.thread_writer}
    keeps_facts = {store.location for store in preparer.writers.stores if store.fact_writer}
    old_threads = [DeleteThread(thread) for thread in its_threads if thread.source in keeps_threads]
    old_facts = [DeleteFact(fact) for fact in its_facts if fact.source in keeps_facts]
    warnings = []
    if doubtful:
        warnings.append(
            f"Left, as perhaps not the probe's alone: {counted(doubtful, 'fact')} with its words."
        )
    if stuck := len(its_threads) + len(its_facts) - len(old_threads) - len(old_facts):
        warnings.append(f"Left in stores that tierscope cannot delete from: {counted(stuck, 'record')}.")
    removed = f"{counted(len(old_threads), 'thread')} and {counted(len(old_facts), 'fact')}"
    return assemble(
        f"Remove the {removed} of {probe_id}",
        preparer.threads(old_threads) + preparer.facts(old_facts),
        warnings=warnings,
    )


def _is_new(fact: Fact, report: ProbeReport | None) -> bool:
    return bool(report and fact.created_at and fact.created_at >= report.started_at - _CLOCK_SLACK)


def _has_probe_value(fact: Fact, report: ProbeReport | None) -> bool:
    return bool(
        report and _is_new(fact, report) and any(contains(fact.text or "", v) for v in report.invented)
    )
