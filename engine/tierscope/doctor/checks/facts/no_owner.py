"""Facts that belong to nobody, among facts that have owners."""

from collections.abc import Iterator

from tierscope.doctor.check import Finding, Fix, quoted
from tierscope.doctor.checks.facts.common import AllFactsCheck
from tierscope_core.errors import AmbiguousId, NotFound
from tierscope_core.facts import Fact
from tierscope_core.metadata.scopes import scope_of
from tierscope_core.util.plurals import counted

_SHARED = ("global", "shared", "public", "all")


class NoOwner(AllFactsCheck):
    name, tier = "no-owner", 3
    title = "Facts with no owner"
    advice = "Write the owner with every fact. If it is under an unusual key, name that in `keys.owner`."

    def finish(self) -> Iterator[Finding]:
        for (source, collection), facts in self.by_collection().items():
            ownerless = [fact for fact in facts if scope_of(fact) is None and not _is_meant_for_all(fact)]
            if not ownerless:
                continue
            owned = next((fact for fact in facts if fact.owner is not None), None)
            if owned is None:
                message = (
                    f"Nothing says whose {counted(len(ownerless), 'fact')} in it may be, so every user "
                    "of the agent shares them. They are not checked for duplicates or conflicts."
                )
                yield self.finding(collection, message, severity="info", collection=collection, source=source)
                continue
            key = self.scan.facts.conventions.key_in("owner", owned.metadata or {})
            for fact in ownerless:
                message = (
                    f"{quoted(fact.text or '')} has no owner, though others in {collection} do. "
                    "A search by owner misses it, and any other serves it to everyone."
                )
                yield self.on_fact(fact, message, fix=self._owner_fix(fact, key))

    def _owner_fix(self, fact: Fact, key: str | None) -> Fix | None:
        """A fix that gives the fact the owner of the thread that it names, if it names one."""
        if not (key and (named := fact.provenance.thread)):
            return None
        try:
            thread = self.scan.threads.get(named)
        except (NotFound, AmbiguousId):
            return None
        is_known = thread.id == named and thread.owner
        return Fix("facts.edit", fact, {"metadata": {key: thread.owner}}) if is_known else None


def _is_meant_for_all(fact: Fact) -> bool:
    metadata = fact.metadata or {}
    return metadata.get("visibility") in _SHARED or metadata.get("shared") is True
