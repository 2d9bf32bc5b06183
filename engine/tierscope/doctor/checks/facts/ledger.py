"""What the ledger shows to have gone wrong in an agent that keeps its own memory through tools."""

from collections.abc import Iterable, Iterator

from tierscope.doctor.check import Check, CheckOptions, Finding, Scan, ThreadView, listed, quoted
from tierscope.ledger.losses import number_of, successor, was_asked_for
from tierscope.ledger.memory import OwnerMemory
from tierscope.ledger.results import Version
from tierscope.ledger.sources import added_by, claims_in, source_in_thread
from tierscope.writes.facts.repairs import corrected, put_back, refreshed
from tierscope_core.text.clauses import clauses, sentence_with
from tierscope_core.text.misstatements import misstatement
from tierscope_core.text.paraphrases import nearest_clauses, weighed
from tierscope_core.text.query import Query
from tierscope_core.text.support import support
from tierscope_core.text.terms import wording
from tierscope_core.text.thresholds import LIKELY
from tierscope_core.threads import Thread
from tierscope_core.util.groups import grouped
from tierscope_core.util.plurals import counted


class LedgerCheck(Check):
    def __init__(self, scan: Scan, options: CheckOptions) -> None:
        super().__init__(scan, options)
        self.threads: list[Thread] = []
        self._has_calls = False

    def thread(self, view: ThreadView) -> Iterable[Finding]:
        self.threads.append(view.thread)
        self._has_calls = self._has_calls or view.history.has_calls
        return ()

    def heard(self, version: Version, memory: OwnerMemory) -> str:
        """The message that the version was written from."""
        call = version.made.call if version.made else None
        said = call and source_in_thread(version.text, call, self.scan.open_index(), memory, None)
        return said.message.text if said else ""

    def memories(self) -> Iterator[OwnerMemory]:
        """Each owner's. Nothing is indexed in full unless the newest threads show a memory tool."""
        scan = self.scan
        if self._has_calls and scan.facts.attached and scan.open_ledger().sampled_tools(scan.progress):
            scan.open_index().update(scan.progress)
            scopes = dict.fromkeys((each.owner, None if each.owner else each.id) for each in self.threads)
            for done, scope in enumerate(scopes):
                scan.progress("Reading the ledger", done, len(scopes))
                yield scan.open_ledger().memory(*scope)


class LostInUpdate(LedgerCheck):
    name, tier = "lost-in-update", 3
    title = "Updates that dropped something the user never took back"
    advice = "Keep one statement in each fact, and have the agent add a fact where it would rewrite one."

    def finish(self) -> Iterator[Finding]:
        for memory in self.memories():
            for version in memory.versions:
                if not (version.ended and version.ended.call):
                    continue
                index, meaning = self.scan.open_index(), self.scan.open_meaning()
                following = successor(version, memory)
                for clause in claims_in(version.text, self.heard(version, memory)):
                    # A clause that outlived this write is judged at the write that dropped it.
                    if following and wording(clause) in wording(following.text):
                        continue
                    if self._is_kept(clause, version.fact.owner, memory) or was_asked_for(
                        clause, version, memory, index, meaning
                    ):
                        continue
                    ended = version.ended
                    yield self.on_fact(
                        version.fact,
                        f"The {ended.op} in turn {ended.turn} of {ended.thread} dropped {quoted(clause)}, "
                        "which the user never took back.",
                        fix=put_back(clause, version, number_of(version, memory)),
                        key=ended.snapshot,
                        thread=ended.thread,
                        turn=ended.turn,
                    )
                    break

    def _is_kept(self, clause: str, owner: str | None, memory: OwnerMemory) -> bool:
        query, meaning = Query(clause, owner), self.scan.open_meaning()
        live = (version.text for version in memory.versions if version.is_current)
        return any(
            weighed(query, support(query, text), text, meaning, scan=True).score >= LIKELY for text in live
        )


class Misstated(LedgerCheck):
    name, tier = "misstated-fact", 3
    title = "Facts that misstate what the user said"
    advice = "Have the agent save who a statement is about, in the user's own words."

    def finish(self) -> Iterator[Finding]:
        for memory in self.memories():
            for version in memory.versions:
                stored, call = version.stored, version.made.call if version.made else None
                if not (stored and call) or stored.pinned:
                    continue
                index, meaning = self.scan.open_index(), self.scan.open_meaning()
                for claim in (
                    each
                    for each in claims_in(added_by(version), self.heard(version, memory))
                    if wording(each) in wording(stored.text or "")
                ):
                    said = source_in_thread(claim, call, index, memory, meaning)
                    heard = said.message.text if said and said.message.role == "user" else ""
                    if said and (differs := misstatement(claim, heard, stored.owner, meaning)):
                        nearest = nearest_clauses(claim, heard, stored.owner, meaning)[0][1]
                        sentence = sentence_with(nearest, heard)
                        yield self.on_fact(
                            stored,
                            f"It says {quoted(claim)}, but the user's message {differs}: {quoted(sentence)}",
                            fix=corrected(stored, claim, sentence),
                            key=said.snapshot,
                            thread=said.thread,
                            turn=said.turn,
                            message_id=said.message.id,
                        )
                        break


class NeverRead(LedgerCheck):
    name, tier = "memory-never-read", 3
    title = "Memory that is written and never read"
    advice = "Load the owner's facts before every model call, and do not leave it to the model to search."

    class Options(CheckOptions, frozen=True, kw_only=True):
        threads: int = 3
        """How many threads must have begun after their owner's first fact."""

    options: Options

    def finish(self) -> Iterator[Finding]:
        """Without a recording, an agent that has no tool to read with may still put facts into its prompt."""
        unread, writers = list[Thread](), set[str]()
        by_owner = grouped(self.threads, lambda thread: thread.owner)
        for memory in self.memories():
            writes = [each for each in memory.writes if each.call and each.at]
            if any(map(memory.shown_by, memory.read_calls)):
                return
            if not (writes and writes[0].call):
                continue
            owner, first = writes[0].call.owner, min(each.at for each in writes if each.at)
            later = [t for t in by_owner.get(owner, ()) if owner and t.created_at and t.created_at > first]
            for thread in later:
                requests = self.scan.threads.recorded(thread.id)
                prompts = {m.text for request in requests for m in request.messages if m.role == "system"}
                if any(memory.shown_in(prompt, None) for prompt in prompts):
                    return
                if requests or any(tool.reads for tool in memory.tools.values()):
                    unread.append(thread)
            writers.update(each.tool for each in writes if each.tool)
        if len(unread) >= self.options.threads:
            yield self.finding(
                min(writers),
                f"The agent saves facts with {listed(sorted(writers))}, but none came back in any of the "
                f"{counted(len(unread), 'thread')} that their owners began afterwards.",
                related=tuple(thread.id for thread in unread[:5]),
            )


class OldCopy(LedgerCheck):
    name, tier = "old-copy", 2
    title = "Threads that hold an old copy of a memory"
    advice = "Load memory again in every turn. Deep Agents loads its memory files only once for each thread."

    def finish(self) -> Iterator[Finding]:
        for memory in self.memories():
            # Only the last load counts. A key that is loaded in every turn mends itself.
            loads = [call for call in memory.read_calls if call.in_state]
            for copy in {(call.thread, call.tool): call for call in loads}.values():
                old = next((each for each in memory.shown_by(copy) if each.ended), None)
                turns = {call.turn for call in loads if (call.thread, call.tool) == (copy.thread, copy.tool)}
                is_reloaded = copy.tool != "memory_contents" and (
                    len(turns) > 1 or not self._went_on(copy.thread, copy.turn)
                )
                if old and old.ended and old.ended.thread != copy.thread and not is_reloaded:
                    now = wording(old.stored.text or "") if old.stored else ""
                    gone = [each for each in clauses(old.text) if wording(each) not in now]
                    if gone:
                        yield self.finding(
                            copy.thread,
                            f"Its state key {copy.tool} still says {quoted(gone[0])}, which fact "
                            f"{old.fact.id} no longer does. Its next turn would be given that.",
                            fix=refreshed(copy, old, []),
                            key=old.ended.snapshot,
                            thread=copy.thread,
                            source=copy.source,
                        )

    def _went_on(self, thread: str, turn: int | None) -> bool:
        found = next(each for each in self.threads if each.id == thread)
        return len(self.scan.threads.timeline(found).turns) > (turn or 0)
