"""One pass over each tier, showing every record to the checks that want it."""

from collections.abc import Sequence
from typing import Any

from tierscope.doctor.check import Check, Scan
from tierscope.doctor.results import Finding
from tierscope.doctor.thread_view import ThreadView
from tierscope_core.errors import NotFound, SourceError, TierscopeError
from tierscope_core.facts import FactQuery
from tierscope_core.threads import Thread, ThreadQuery

_FACTS_BETWEEN_REPORTS = 250


class Scanner:
    def __init__(self, scan: Scan, checks: Sequence[Check], unreadable: Check) -> None:
        """`unreadable` reports what could not be read, even if it is not among `checks`."""
        self._scan = scan
        self._checks = checks
        self._unreadable = unreadable
        self._failed: set[tuple[str | None, str]] = set()
        self.findings: list[Finding] = []
        self.threads = self.facts = 0

    def run(self) -> None:
        if checks := self._implementing("thread"):
            self._scan_threads(checks)
        if checks := self._implementing("fact"):
            self._scan_facts(checks)
        for check in self._implementing("finish"):
            try:
                self.findings.extend(check.finish())
            except TierscopeError as error:
                # Every check that needs a damaged store fails on it. Once is enough.
                if not any(each.source and each.message.endswith(str(error)) for each in self.findings):
                    self._failure(check.name, check.tier, error)
        for store in self._scan.stores:
            if gaps := " ".join(store.gaps()):
                self._failure(
                    store.location, 2 if store.threads else 3, SourceError(gaps), source=store.location
                )
        for each in self._scan.stores.passed_over.unreadable:
            message = f"It was not checked: {each.reason}"
            self.findings.append(self._unreadable.finding(each.location, message, source=each.location))

    def _implementing(self, hook: str) -> list[Check]:
        return [check for check in self._checks if getattr(type(check), hook) is not getattr(Check, hook)]

    def _scan_threads(self, checks: Sequence[Check]) -> None:
        threads: list[Thread] = []
        for store in self._scan.stores:
            try:
                threads.extend(self._scan.threads.scan(ThreadQuery(), source=store.location))
            except SourceError as error:
                self._failure(store.location, 2 if store.threads else 1, error, source=store.location)
        for thread in threads:
            self._scan.progress("Checking threads", self.threads, len(threads))
            view = ThreadView(thread, self._scan.threads, self._scan.stores, self._scan.settings)
            for check in checks:
                try:
                    self.findings.extend(check.thread(view))
                except TierscopeError as error:
                    if not (isinstance(error, NotFound) and self._was_deleted(thread)):
                        self._failure(thread.id, 2, error, thread=thread.id, source=thread.source)
            self.threads += 1

    def _scan_facts(self, checks: Sequence[Check]) -> None:
        of_history = [check for check in checks if check.reads_invalidated]
        on_logged = [check for check in checks if check.reads_logged]
        for location, reader in self._scan.stores.fact_readers.items():
            try:
                total = self.facts + sum(collection.facts for collection in reader.collections())
                for fact in reader.scan(FactQuery()):
                    if self.facts % _FACTS_BETWEEN_REPORTS == 0:
                        self._scan.progress("Checking facts", self.facts, total)
                    self.facts += 1
                    fitting = of_history if fact.is_history(self._scan.now) else checks
                    for check in on_logged if fact.logged else fitting:
                        try:
                            self.findings.extend(check.fact(fact))
                        except TierscopeError as error:
                            place = {"fact": fact.id, "collection": fact.collection, "source": location}
                            self._failure(fact.id, 3, error, **place)
            except SourceError as error:
                self._failure(location, 3, error, source=location)

    def _was_deleted(self, thread: Thread) -> bool:
        try:
            self._scan.threads.get(thread)
        except TierscopeError as error:
            return isinstance(error, NotFound)
        return False

    def _failure(self, subject: str, tier: int, error: TierscopeError, **place: Any) -> None:
        if (key := (place.get("source"), subject)) not in self._failed:
            self._failed.add(key)
            message = f"It could not be checked in full. {error}"
            self.findings.append(self._unreadable.finding(subject, message, tier=tier, **place))
