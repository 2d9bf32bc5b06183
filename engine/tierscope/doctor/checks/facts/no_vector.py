"""Facts that no search by meaning can find."""

from collections.abc import Iterator

from tierscope.doctor.check import Finding, quoted
from tierscope.doctor.checks.facts.common import AllFactsCheck


class NoVector(AllFactsCheck):
    name, tier = "no-vector", 3
    title = "Facts with no vector"
    advice = "Vectors get lost when two processes write one store, or its index files are not copied with it."

    def finish(self) -> Iterator[Finding]:
        readers = self.scan.stores.fact_readers
        for (source, collection), facts in self.by_collection().items():
            lacking = set(readers[source].without_vectors(collection, [fact.id for fact in facts]))
            for fact in facts:
                if fact.id in lacking:
                    message = (
                        f"{quoted(fact.text or '')} has no vector, so no search finds it. "
                        "Upsert it with the agent's own client."
                    )
                    yield self.on_fact(fact, message)
