"""Inspect and mend the memory of an AI agent.

    with tierscope.open(["checkpoints.db", "chroma/"]) as workspace:
        newest = workspace.threads.list(limit=1)[0]
        print(workspace.threads.context(newest.id).tokens)

Names load on first use, so that importing this package costs an agent next to nothing.
To read the source, start at `workspace`, which puts all the other parts together.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tierscope.doctor.baseline import baseline_text as baseline_text
    from tierscope.doctor.results import CheckInfo as CheckInfo
    from tierscope.doctor.results import Finding as Finding
    from tierscope.doctor.results import Group as Group
    from tierscope.doctor.results import Report as Report
    from tierscope.facts.consistency.results import FactGroup as FactGroup
    from tierscope.incidents.results import Incident as Incident
    from tierscope.incidents.results import IncidentGroup as IncidentGroup
    from tierscope.incidents.results import IncidentReport as IncidentReport
    from tierscope.ledger.results import MemoryOperation as MemoryOperation
    from tierscope.ledger.results import TurnMemory as TurnMemory
    from tierscope.ledger.results import Version as Version
    from tierscope.ledger.tools import MemoryTool as MemoryTool
    from tierscope.owners.results import Owner as Owner
    from tierscope.owners.results import OwnerRecord as OwnerRecord
    from tierscope.probe.comparison import ProbeComparison as ProbeComparison
    from tierscope.probe.comparison import compare_probes as compare_probes
    from tierscope.probe.junit import probe_junit as probe_junit
    from tierscope.probe.results import ProbeReport as ProbeReport
    from tierscope.state.operations import Operation as Operation
    from tierscope.threads.beliefs import Belief as Belief
    from tierscope.upkeep.files import check_rules as check_rules
    from tierscope.upkeep.results import AppliedRules as AppliedRules
    from tierscope.upkeep.results import Archived as Archived
    from tierscope.upkeep.results import ForecastWeek as ForecastWeek
    from tierscope.upkeep.results import ReviewItem as ReviewItem
    from tierscope.upkeep.results import RulesPlan as RulesPlan
    from tierscope.upkeep.results import RuleSummary as RuleSummary
    from tierscope.upkeep.results import WatchRun as WatchRun
    from tierscope.why.results import Clue as Clue
    from tierscope.why.results import Diagnosis as Diagnosis
    from tierscope.workspace import Workspace as Workspace
    from tierscope.workspace import open as open
    from tierscope.workspace import run_probe as run_probe
    from tierscope.writes.executor import Outcome as Outcome
    from tierscope.writes.fixes import Fix as Fix
    from tierscope.writes.forget.receipt import NotForgotten as NotForgotten
    from tierscope.writes.forget.receipt import Receipt as Receipt
    from tierscope_core.context import Context as Context
    from tierscope_core.errors import AmbiguousId as AmbiguousId
    from tierscope_core.errors import Incomplete as Incomplete
    from tierscope_core.errors import InvalidInput as InvalidInput
    from tierscope_core.errors import NotFound as NotFound
    from tierscope_core.errors import Refused as Refused
    from tierscope_core.errors import SourceError as SourceError
    from tierscope_core.errors import TierscopeError as TierscopeError
    from tierscope_core.errors import Unreadable as Unreadable
    from tierscope_core.facts import Fact as Fact
    from tierscope_core.facts import FactQuery as FactQuery
    from tierscope_core.messages import Message as Message
    from tierscope_core.plans import Effect as Effect
    from tierscope_core.plans import Plan as Plan
    from tierscope_core.settings import Settings as Settings
    from tierscope_core.threads import Snapshot as Snapshot
    from tierscope_core.threads import Thread as Thread
    from tierscope_core.threads import ThreadState as ThreadState
    from tierscope_core.util.to_json import to_json as to_json
    from tierscope_core.util.to_json import to_plain as to_plain
    from tierscope_rules.decisions import Due as Due
    from tierscope_rules.decisions import Explanation as Explanation
    from tierscope_rules.decisions import RuleAction as RuleAction
    from tierscope_rules.schema import rules_schema as rules_schema

# The same names again, for run time. The imports above are only for type checkers.
_NAMES_BY_MODULE = {
    "tierscope.doctor.baseline": "baseline_text",
    "tierscope.doctor.results": "CheckInfo Finding Group Report",
    "tierscope.facts.consistency.results": "FactGroup",
    "tierscope.incidents.results": "Incident IncidentGroup IncidentReport",
    "tierscope.ledger.results": "MemoryOperation TurnMemory Version",
    "tierscope.ledger.tools": "MemoryTool",
    "tierscope.owners.results": "Owner OwnerRecord",
    "tierscope.probe.comparison": "ProbeComparison compare_probes",
    "tierscope.probe.junit": "probe_junit",
    "tierscope.probe.results": "ProbeReport",
    "tierscope.state.operations": "Operation",
    "tierscope.threads.beliefs": "Belief",
    "tierscope.upkeep.files": "check_rules",
    "tierscope.upkeep.results": (
        "AppliedRules Archived ForecastWeek ReviewItem RulesPlan RuleSummary WatchRun"
    ),
    "tierscope.why.results": "Clue Diagnosis",
    "tierscope.workspace": "Workspace open run_probe",
    "tierscope.writes.executor": "Outcome",
    "tierscope.writes.fixes": "Fix",
    "tierscope.writes.forget.receipt": "NotForgotten Receipt",
    "tierscope_core.context": "Context",
    "tierscope_core.errors": (
        "AmbiguousId Incomplete InvalidInput NotFound Refused SourceError TierscopeError Unreadable"
    ),
    "tierscope_core.facts": "Fact FactQuery",
    "tierscope_core.messages": "Message",
    "tierscope_core.plans": "Effect Plan",
    "tierscope_core.settings": "Settings",
    "tierscope_core.threads": "Snapshot Thread ThreadState",
    "tierscope_core.util.to_json": "to_json to_plain",
    "tierscope_rules.decisions": "Due Explanation RuleAction",
    "tierscope_rules.schema": "rules_schema",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version("tierscope")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'tierscope' has no attribute {name!r}")
        return getattr(import_module(_MODULE_OF[name]), name)

else:
    __version__: str
