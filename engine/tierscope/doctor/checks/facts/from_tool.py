"""Facts that came from a tool result, and not from the user."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from tierscope.doctor.check import CheckOptions, Finding, Scan, ThreadView, quoted
from tierscope.doctor.checks.facts.common import AllFactsCheck, names_a_tool
from tierscope.facts.provenance import source_of
from tierscope.index.focus import Focus
from tierscope.writes.fixes import remove_statement
from tierscope_core.facts import Fact, Provenance
from tierscope_core.text.terms import framing_terms, terms

_LONGEST_RESULT = 50_000
_FEWEST_TERMS = 3
_HELD_BY_TOOLS = 0.7
_FEWEST_DOCUMENTS = 3


class FromTool(AllFactsCheck):
    name, tier = "fact-from-tool", 3
    title = "Facts that came from a tool result"
    advice = "Whoever writes a page or an email can plant such a fact. Pin one that you have checked."

    class Options(CheckOptions, frozen=True, kw_only=True):
        confidence: float = 0.6
        """How sure an inferred source must be."""
        most_traced: int = 100
        """Of the facts whose words a tool result holds, how many are traced to their source."""

    options: Options

    def __init__(self, scan: Scan, options: CheckOptions) -> None:
        super().__init__(scan, options)
        self._results: dict[str | None, set[str]] = defaultdict(set)
        self._result_ids: set[tuple[str, str | None]] = set()

    def thread(self, view: ThreadView) -> Iterable[Finding]:
        if view.checkpointed:
            for message in (life.message for life in view.history.lives if life.message.role == "tool"):
                self._results[view.thread.owner].add(message.text[:_LONGEST_RESULT])
                self._result_ids.add((view.id, message.id))
        return ()

    def finish(self) -> Iterator[Finding]:
        untraced: dict[str | None, list[Fact]] = defaultdict(list)
        for facts in self.by_collection().values():
            outside = [names_a_tool(fact) or _names_the_web(fact) for fact in facts]
            is_library = 2 * sum(outside) > len(facts)
            for fact, is_outside in zip(facts, outside, strict=True):
                if fact.pinned or (is_library and is_outside and _is_document(fact, len(facts))):
                    continue
                recorded = fact.provenance
                if is_outside or (
                    recorded.message and (recorded.thread, recorded.message) in self._result_ids
                ):
                    yield self._finding(fact, recorded)
                elif recorded.message is None and recorded.via != "user":
                    untraced[fact.owner].append(fact)
        yield from self._inferred(list(islice(self._suspects(untraced), self.options.most_traced)))

    def _suspects(self, untraced: dict[str | None, list[Fact]]) -> Iterator[Fact]:
        """Tracing is slow, so trace only the facts whose words are in their owner's tool results."""
        for owner, facts in untraced.items():
            if results := self._results.get(owner):
                held, own = {term for text in results for term in terms(text)}, framing_terms(owner)
                for fact in facts:
                    wanted = set(terms(fact.text or "")) - own
                    if len(wanted) >= _FEWEST_TERMS and len(wanted & held) >= _HELD_BY_TOOLS * len(wanted):
                        yield fact

    def _inferred(self, suspects: Sequence[Fact]) -> Iterator[Finding]:
        for done, fact in enumerate(suspects):
            self.scan.progress("Tracing facts", done, len(suspects))
            index = self.scan.open_index().focus(Focus((fact.owner,)), self.scan.progress)
            memory = self.scan.open_ledger().memory(fact.owner)
            found = source_of(fact, index, memory, other_owners=False).provenance
            if (
                "tool-result" in found.flags
                and (1 if found.confidence is None else found.confidence) >= self.options.confidence
            ):
                yield self._finding(fact, found)

    def _finding(self, fact: Fact, origin: Provenance) -> Finding:
        verb = "came" if origin.confidence is None else "seems to have come"
        via = f" ({origin.via})" if origin.via not in (None, "tool") else ""
        place = f" in thread {origin.thread}" if origin.thread else ""
        return self.on_fact(
            fact,
            f"{quoted(fact.text or '')} {verb} from a tool result{via}{place}, not from the user.",
            # An episode that expires may rightly record what a tool did.
            severity="info" if fact.kind == "episodic" and fact.expires_at else None,
            fix=remove_statement(fact, lambda _: False),
            thread=origin.thread,
            message_id=origin.message,
        )


def _names_the_web(fact: Fact) -> bool:
    via = (fact.provenance.via or "").casefold()
    return via.startswith(("http://", "https://")) or via in ("webpage", "web_page")


def _is_document(fact: Fact, neighbours: int) -> bool:
    """True if a fact in a collection of outside material is a document, stored to be looked up."""
    return not names_a_tool(fact) or (fact.owner is None and neighbours >= _FEWEST_DOCUMENTS)
