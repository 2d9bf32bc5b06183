"""The ways to mend the stores. Each of the `verdicts` names the one that fits it."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from tierscope.ledger.losses import number_of, was_asked_for, withdraws
from tierscope.why.causes import old_copy
from tierscope.why.matches import Matches
from tierscope.why.passages import Conclusion
from tierscope.why.turn_state import TurnState
from tierscope.writes.facts.repairs import corrected, doubt_about, put_back, quote, refreshed, requoted
from tierscope.writes.fixes import Fix, remove_statement
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.messages import Message
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.metadata.scopes import names_owner, with_placeholder
from tierscope_core.metadata.slots import is_on_record
from tierscope_core.requests import AddFact, EditFact, Fork, Rewrite, Rollback
from tierscope_core.safety.secrets import mask
from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import sentence_with
from tierscope_core.text.relations import conflict
from tierscope_core.text.statements import statements
from tierscope_core.text.support import support
from tierscope_core.text.terms import is_question, sentences, stems, term_set
from tierscope_core.text.thresholds import Certainty
from tierscope_core.util.times import seconds

RETIRE_OLD_FACTS = (
    "Retire the old fact when a new one is stored (a `supersede` rule), and leave out expired ones."
)
_EMBEDDER = (
    "The fix needs the agent's embedder: add --embedder MODULE:NAME, or set embedder in tierscope.yaml."
)
_NO_SUMMARISER = "Summarise messages, or save what matters in them as facts, before removing them."
_CHOOSE = (
    "Only the wording says that fact {id} is out of date. Read it, and correct it if it no longer holds."
)
_SAYS_MORE = "Fact {id} also says other things, so edit it and do not delete it."
_CLAUSE_END = re.compile(r"[.;]\s|\sand\s")
_LATER_MESSAGES = 100
_RENEWAL = "90d"


class Remedy(NamedTuple):
    fix: Fix | None = None
    note: str = ""
    """What to know or to do first. It is put before the advice."""
    advice: str | None = None
    """Takes the place of the verdict's own advice."""
    is_intended: bool = False
    """The user asked for the loss, or it is a secret."""


def unless_read_only(remedy: Remedy, state: TurnState) -> Remedy:
    """Drop a fix that its store would refuse, and say why."""
    if (fix := remedy.fix) is None:
        return remedy
    if doubt := doubt_about(fix, state.stores):
        return remedy._replace(fix=None, note=doubt)
    target = fix.target[0] if isinstance(fix.target, tuple) else fix.target
    if isinstance(target, Fact):
        sources = {target.source}
    elif fix.call.startswith("threads."):
        sources = {state.thread.source}
    else:
        sources = {store.location for store in state.stores if store.facts}
    reasons = [store.why_read_only for store in state.stores if store.location in sources]
    return remedy._replace(fix=None, note=reasons[0]) if reasons and all(reasons) else remedy


class Remedies:
    """A fix is for the stores as they are now, so there is none where they have already moved on."""

    def __init__(self, matches: Matches, conclusion: Conclusion, outranked: bool, now: datetime) -> None:
        self._matches = matches
        self._state = matches.state
        self._conclusion = conclusion
        self._outranked = outranked
        self._said = conclusion.said.item if conclusion.said else None
        judged = conclusion.fact.item if conclusion.fact else None
        self._fact, self._version = self._as_stored(judged), judged and self._state.version(judged)
        self._now = now

    def shorten(self) -> Remedy:
        held = self._message_in_thread()
        if held and sum(message.role == "user" for message in self._head) > 1 and self._would_fit(held):
            return Remedy(Fix("threads.compact", self._state.thread.id, {"keep": 1, "pin": [held]}))
        return Remedy() if self._fact else self.promote()

    def shorten_or_send_key(self) -> Remedy:
        if self._said and self._said.state_key:
            return Remedy(advice=f"Put the state key {self._said.state_key} into the prompt.")
        return self.shorten()

    def restore(self) -> Remedy:
        history, went = self._state.history, self._said and self._said.went
        messages = [*self._head, *(history.messages_at(went) if went else ())]
        summarises = any(message.summary for message in messages) or history.summaries_at(history.head)
        return Remedy(self._restoring_fix(), advice=None if summarises else _NO_SUMMARISER)

    def return_to_branch(self) -> Remedy:
        history, said = self._state.history, self._said
        if not self._state.stores.at(history.thread.source).accepts(Rollback):
            return Remedy(note="This store cannot be rolled back: only the agent can return to that branch.")
        for snapshot in reversed(history.snapshots):
            if (
                said
                and snapshot.abandoned
                and not snapshot.ns
                and said.message in history.messages_at(snapshot.id)
            ):
                return Remedy(Fix("threads.rollback", self._state.thread.id, {"to": snapshot.id}))
        return Remedy()

    def promote(self) -> Remedy:
        state = self._state
        stores = [store.facts for store in state.stores if store.facts and store.takes(AddFact)]
        found = [(reader, collection) for reader in stores for collection in reader.collections()]
        if not found or state.owner is None:
            return Remedy()
        theirs = [*self._matches.carried, *(match.item for match in self._matches.facts)]
        stored = [each.stored for each in state.memory.versions if each.is_current and each.stored]
        if obstacle := self._against_saving(stored):
            return obstacle
        theirs += stored[-1:]
        used = [fact.collection for fact in theirs if state.is_own(fact)]
        # An agent that loads a memory file would never see a fact beside it.
        if "memory_contents" in state.memory.tools:
            files = [fact for fact in theirs if state.is_own(fact) and self._as_stored(fact)]
            file = self._as_stored(files[0]) if files else None
            text = file and f"{(file.text or '').rstrip()}\n- {quote(self._statement())}\n"
            return Remedy(Fix("facts.edit", file, {"text": text}) if text else None)
        reader, collection = max(found, key=lambda pair: (used.count(pair[1].name), pair[1].facts))
        # A collection that names another owner is theirs alone. This owner's has the same shape.
        name = collection.name
        for fact in () if name in used else reader.page(FactQuery(collection=name), 0, 1).facts:
            name = with_placeholder(name, fact.owner) if fact.owner else name
            name = name.replace("{owner}", state.owner)
            if fact.namespace and fact.owner is None and not names_owner(name, state.owner):
                return Remedy()
        space = None if state.settings.embedder else reader.vector_space(collection.name)
        fix = Fix("facts.add", name, {"text": self._statement(), "owner": state.owner})
        return Remedy(fix, _EMBEDDER if space and not space.embedder else "")

    def _against_saving(self, stored: Sequence[Fact]) -> Remedy | None:
        """What has been said and stored since counts too, for the fact would be the newest of all."""
        state, statement, said = self._state, self._statement(), self._said
        if mask(statement) != statement:
            return Remedy(advice="It holds a secret, which no fact should.", is_intended=True)
        if any(support(self._matches.query, fact.text or "").holds(Certainty.SURE) for fact in stored):
            return Remedy(note="A fact holds it by now.")
        since = seconds(said.at if said else None)
        spoken = state.index.newest_said(roles=["user"], owners=[state.owner], limit=_LATER_MESSAGES)
        later = [each.message.text for each in spoken if seconds(each.at) >= since]
        topic = term_set(statement) - stems(vocabulary.LIGHT)
        if any(withdraws(text) and topic & term_set(text) for text in later):
            return Remedy(advice="The user asked that this is not kept.", is_intended=True)
        later += (fact.text or "" for fact in stored if seconds(fact.created_at) > since)
        newer = [each for text in later if statement not in text for each in statements(text, state.owner)]
        if conflict(statements(statement, state.owner), newer, Certainty.LIKELY):
            return Remedy(note="The user has since said otherwise.")
        return None

    def raise_rank(self) -> Remedy:
        fact = self._fact
        if not (fact and self._state.stores.at(fact.source).takes(EditFact)):
            return Remedy()
        if self._conclusion.cause in ("never-searched", "filtered-out"):
            return Remedy(self._reloaded(fact))
        asked = list(filter(is_question, sentences(self._state.question)))
        if self._outranked and asked:
            return Remedy(Fix("facts.edit", fact, {"text": f'{fact.text} (This answers "{asked[-1]}")'}))
        # A pin means nothing to an agent, unless it is seen to send pinned facts.
        sends_pinned = any(carried.pinned for carried in self._matches.carried)
        return Remedy(Fix("facts.pin", fact) if sends_pinned and not fact.pinned else None)

    def _reloaded(self, fact: Fact) -> Fix | None:
        """A memory file that the thread loaded once, before it had the text."""
        for call in reversed(self._state.reads):
            for copy in self._state.memory.shown_by(call) if call.in_state else ():
                if copy.fact.key == fact.key:
                    return refreshed(call, copy, self._head)
        return None

    def retire(self) -> Remedy:
        """Take away a fact that is out of date, unless only the wording of a newer one says so."""
        carried = self._conclusion.older
        old = self._state.version(carried) if carried else self._version
        if old and (copy := old_copy(self._matches, self._conclusion)):
            return Remedy(refreshed(copy, old, self._head))
        older = self._as_stored(carried) if carried else self._fact
        newer = self._fact if carried else self._conclusion.newer
        if older is None or older.is_history(self._now):
            return Remedy()
        expired = older.expired(self._now)
        if not (expired or (newer and is_on_record(older, newer))):
            return Remedy(note=_CHOOSE.format(id=older.id))
        if carried:
            return Remedy(Fix("facts.delete", (older,)))
        return (
            Remedy(note=_SAYS_MORE.format(id=older.id))
            if not expired and self._says_more(older)
            else self.delete()
        )

    def delete_older(self) -> Remedy:
        """For a request that carried an older fact beside the right one."""
        return self.retire()._replace(advice=RETIRE_OLD_FACTS) if self._conclusion.older else Remedy()

    def delete(self) -> Remedy:
        fact = self._fact
        if fact is None or fact.is_history(self._now):
            return Remedy()
        fix = remove_statement(fact, self._holds_the_text)
        return Remedy(fix, "" if fix else _SAYS_MORE.format(id=fact.id))

    def restore_fact(self) -> Remedy:
        state, lost = self._state, self._conclusion.fact
        if not (lost and (version := self._version)):
            return Remedy()
        clause = self._matches.clause_of(lost.support.text or version.text)
        if (
            was_asked_for(clause, version, state.memory, state.index, state.meaning) or 0
        ) >= Certainty.LIKELY:
            advice = "The user asked for this change. `tierscope facts restore` undoes it."
            return Remedy(advice=advice, is_intended=True)
        return Remedy(put_back(clause, version, number_of(version, state.memory)))

    def correct_fact(self) -> Remedy:
        wrong = self._conclusion.fact
        if not (wrong and self._fact and (said := self._said_instead())):
            return Remedy()
        return Remedy(corrected(self._fact, self._matches.clause_of(wrong.support.text), said))

    def correct_summary(self) -> Remedy:
        sent = self._conclusion.sent
        wrong, said = self._matches.clause_of(sent.support.text) if sent else "", self._said_instead()

        def mended(summary: str) -> str | None:
            if wrong not in summary:
                return None
            return (
                requoted(summary, wrong, said)
                if said
                else summary.replace(wrong, "(a false claim was removed)")
            )

        return Remedy(self._edited_summary(mended))

    def _said_instead(self) -> str | None:
        """The user's sentence that a fact or a summary got wrong."""
        if self._said is None:
            return None
        clause = self._matches.clause_of(self._said.message.text)
        return sentence_with(clause, self._said.message.text)

    def _edited_summary(self, edit: Callable[[str], str | None]) -> Fix | None:
        """Edit the first of the thread's summaries for which `edit` gives a text."""
        history, thread = self._state.history, self._state.thread.id
        if not self._can_rewrite:
            return None
        for message in self._head:
            if message.summary and message.id and (text := edit(message.text)):
                return Fix("threads.edit", thread, {"message": message.id, "text": text})
        for key, summary in history.summaries_at(history.head).items():
            if text := edit(summary):
                return Fix("threads.edit_state", thread, {"key": [key], "text": text})
        return None

    def _as_stored(self, fact: Fact | None) -> Fact | None:
        """The fact in its store, if it still reads as it did in the turn."""
        version = fact and self._state.version(fact)
        return (version.stored if version.is_current else None) if version else fact

    def renew(self) -> Remedy:
        fact = self._fact
        return Remedy(Fix("facts.ttl", fact, {"duration": _RENEWAL}) if fact and fact.expires_at else None)

    def refile(self) -> Remedy:
        fact, owner = self._fact, self._said and self._said.owner
        if fact is None or not owner or owner == fact.owner:
            return Remedy()
        if fact.owner and names_owner(fact.collection, fact.owner):
            return Remedy()  # The agent looks it up by its collection, which an edit cannot change.
        key = Conventions(self._state.settings).key_in("owner", fact.metadata or {})
        return Remedy(Fix("facts.edit", fact, {"metadata": {key: owner}}) if key else None)

    def remove_message(self) -> Remedy:
        held = self._message_in_thread()
        return Remedy(Fix("threads.remove", self._state.thread.id, {"message": held}) if held else None)

    @cached_property
    def _head(self) -> list[Message]:
        return self._state.history.messages_at(self._state.history.head)

    @cached_property
    def _can_rewrite(self) -> bool:
        return self._state.stores.at(self._state.thread.source).accepts(Rewrite)

    def _message_in_thread(self) -> str | None:
        """The id of the message that holds the text, if the thread still has it."""
        sent = self._conclusion.sent
        held = sent.item.part.message if sent else self._said and self._said.message.id
        is_there = self._can_rewrite and any(message.id == held for message in self._head)
        return held if held and is_there else None

    def _would_fit(self, held: str) -> bool:
        """Whether the agent sends enough history to reach the message, once only the last turn follows it."""
        last_turn = max(at for at, message in enumerate(self._head) if message.role == "user")
        needed = [message for message in self._head[:last_turn] if message.id == held] + self._head[
            last_turn:
        ]
        sent = [part for part in self._state.context.parts if part.message]
        # The next question comes on top. It is not known whether the agent counts messages or tokens.
        size = sum(len(message.full_text) for message in [*needed, self._head[last_turn]])
        return len(needed) < len({part.message for part in sent}) or size <= sum(len(p.text) for p in sent)

    def _restoring_fix(self) -> Fix | None:
        said, thread = self._said, self._state.thread.id
        if said is None:
            return None
        # A summary or a fact has an authority that a tool's words must not gain.
        if said.message.role != "tool":
            if fix := self._edited_summary(lambda summary: f"{summary}\n{self._statement()}"):
                return None if fix.arguments["text"].count(self._statement()) > 1 else fix
            if not self._fact and (promoted := self.promote()).fix and not promoted.note:
                return promoted.fix
        went = self._state.history.snapshot(said.went) if said.went else None
        before = went and (went.called_from or went.parent)
        return (
            Fix("threads.fork", thread, {"at": before, "new_id": f"{thread}-before-compaction"})
            if before and self._state.stores.at(self._state.thread.source).accepts(Fork)
            else None
        )

    def _holds_the_text(self, passage: str) -> bool:
        return support(self._matches.query, passage).holds(Certainty.LIKELY)

    def _says_more(self, fact: Fact) -> bool:
        """Whether the fact has another statement on the same line: "Lives in Leeds and uses a cane"."""
        return any(
            len(term_set(clause)) > 1 and self._matches.query.terms.isdisjoint(term_set(clause))
            for line in filter(self._holds_the_text, (fact.text or "").splitlines())
            for clause in _CLAUSE_END.split(line)
        )

    def _statement(self) -> str:
        """The user's own sentence, if it says everything by itself. Otherwise the text asked about."""
        said, query = self._conclusion.said, self._matches.query
        if said and said.item.message.role == "user":
            alone = support(query, said.support.text)
            if (
                alone.holds(Certainty.SURE)
                and alone.score >= said.support.score
                and mask(alone.text) == alone.text
            ):
                return alone.text
        return query.text
