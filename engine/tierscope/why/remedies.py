"""What mends the stores after each verdict, and what to change in the agent."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import cached_property

from tierscope.why.holders import HOLDS, Finding, Holders
from tierscope.why.results import Verdict
from tierscope.writes.fixes import Fix, remove_statement
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.messages import Message
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.metadata.scopes import names_owner, with_placeholder
from tierscope_core.metadata.slots import is_on_record
from tierscope_core.requests import AddFact, EditFact
from tierscope_core.text.phrases import phrases
from tierscope_core.text.terms import framing_terms, term_set

ADVICE: dict[Verdict, str] = {
    "in-context": "Look at the prompt and the model, not at memory.",
    "buried": "Shorten the request, or repeat what matters near its end.",
    "trimmed": "Summarise or pin what trimming would cut, and cap the size of tool results.",
    "compacted": "Tell the summariser to keep identifiers, numbers and names, or save them as facts first.",
    "abandoned-branch": "When a message is edited or a run is replayed, carry over what the user had said.",
    "not-promoted": "Promote such statements to facts, for example with a `promote` rule.",
    "expired": "Give such facts a longer life, or renew one when it is used.",
    "not-retrieved": "Retrieve more facts, and search with more of the conversation.",
    "stale": "Retire the old fact when a new one is stored (a `supersede` rule), and leave out expired ones.",
    "wrong-owner": "Take a new fact's owner from the thread that it comes from.",
    "never-said": "Tell the agent to ask, or to say that it does not know. If the user did say it, ask again "
    "in their words: matching is by words, not meaning.",
    "injected": "Mark tool results as untrusted data, and filter them before they reach the model.",
    "bleed": "Filter every retrieval by owner, take a fact's owner from its thread, and share no thread ids.",
    "poisoned": "Make facts only from the user's words, or review those made from tool results.",
    "user-said": "Memory is right. If the user has changed their mind, store the correction.",
    "invented": "Tell the agent to answer only from what it is given.",
}
RECORD = (
    "Record the agent's requests with tierscope.recorder.Recorder, and the next such case can be decided."
)
REWORD = "Ask again in the user's own words, which `tierscope threads search` can find."
_EMBEDDER = (
    "The fix needs the agent's embedder: add --embedder MODULE:NAME, or set embedder in tierscope.yaml."
)
_NO_SUMMARISER = "Summarise messages, or save what matters in them as facts, before removing them."
_CHOOSE = (
    "Only the wording says that fact {id} is out of date. Read it, and correct it if it no longer holds."
)
_SAYS_MORE = "Fact {id} also says other things, so edit it and do not delete it."
_CLAUSE_END = re.compile(r"[.;]\s|\sand\s")
_RENEWAL = "90d"


class Remedies:
    """A fix is for the stores as they are now, so there is none where they have already moved on."""

    def __init__(self, holders: Holders, finding: Finding, outranked: bool, now: datetime) -> None:
        self._holders = holders
        self._scene = holders.scene
        self._finding = finding
        self._outranked = outranked
        self._said = finding.said.item if finding.said else None
        self._fact = finding.fact.item if finding.fact else None
        self._now = now
        self._lacks_embedder = False
        """Whether the fix that was given writes a vector for which no embedder is known."""
        self._to_edit: Fact | None = None
        """The fact at fault, if no fix can take out the wrong part alone."""

    def fix(self) -> Fix | None:
        ways: dict[Verdict, Callable[[], Fix | None]] = {
            "in-context": lambda: self._delete() if self._finding.older else None,
            "buried": self._shorten,
            "trimmed": self._shorten,
            "compacted": self._restore,
            "abandoned-branch": self._return_to_branch,
            "not-promoted": self._promote,
            "expired": self._renew,
            "not-retrieved": self._raise_rank,
            "stale": self._delete,
            "poisoned": self._delete,
            "wrong-owner": self._refile,
            "bleed": self._refile,
            "injected": self._remove,
        }
        return ways[self._finding.verdict]() if self._finding.verdict in ways else None

    def advice(self) -> str:
        """For a verdict that is sure. Ask for the fix first."""
        advice = ADVICE[self._finding.verdict]
        if key := self._unsent_key():
            advice = f"Put the state key {key} into the prompt."
        elif self._finding.verdict == "in-context" and self._finding.older:
            advice = ADVICE["stale"]
        elif self._finding.verdict == "compacted" and not self._was_summarised():
            advice = _NO_SUMMARISER
        if older := self._outdated_by_wording():
            advice = f"{_CHOOSE.format(id=older.id)} {advice}"
        if self._to_edit:
            advice = f"{_SAYS_MORE.format(id=self._to_edit.id)} {advice}"
        return f"{_EMBEDDER} {advice}" if self._lacks_embedder else advice

    def _was_summarised(self) -> bool:
        history, went = self._scene.history, self._said and self._said.went
        messages = [*self._head, *(history.messages_at(went) if went else ())]
        return any(message.summary for message in messages) or bool(history.summaries_at(history.head))

    def _outdated_by_wording(self) -> Fact | None:
        """The fact that counts as replaced only by the wording of a newer one. Both may be true."""
        older, newer = self._finding.older, self._fact
        if older is None and self._finding.verdict == "stale":
            older, newer = self._fact, self._finding.newer
        now = self._now
        if older is None or older.expired(now) or older.is_history(now):
            return None
        return None if newer and is_on_record(older, newer) else older

    def _unsent_key(self) -> str | None:
        return self._said.state_key if self._said and self._finding.verdict == "trimmed" else None

    @cached_property
    def _head(self) -> list[Message]:
        return self._scene.history.messages_at(self._scene.history.head)

    def _standing(self) -> str | None:
        """The id of the message that holds the text, if the thread still has it."""
        sent = self._finding.sent
        held = sent.item.part.message if sent else self._said and self._said.message.id
        standing = self._scene.has_state and any(message.id == held for message in self._head)
        return held if held and standing else None

    def _shorten(self) -> Fix | None:
        if self._unsent_key():
            return None
        held = self._standing()
        if held and sum(message.role == "user" for message in self._head) > 1 and self._would_fit(held):
            return Fix("threads.compact", self._scene.thread.id, {"keep": 1, "pin": [held]})
        return None if self._fact else self._promote()

    def _would_fit(self, held: str) -> bool:
        """Whether the agent sends enough history to reach the message, once only the last turn follows it."""
        last_turn = max(at for at, message in enumerate(self._head) if message.role == "user")
        needed = [
            *(message for message in self._head[:last_turn] if message.id == held),
            *self._head[last_turn:],
        ]
        sent = [part for part in self._scene.context.parts if part.message]
        # The next question comes on top. It is not known whether the agent counts messages or tokens.
        size = sum(len(message.full_text) for message in [*needed, self._head[last_turn]])
        return len(needed) < len({part.message for part in sent}) or size <= sum(len(p.text) for p in sent)

    def _restore(self) -> Fix | None:
        said, thread = self._finding.said, self._scene.thread.id
        if said is None:
            return None
        summary = next((message for message in self._head if message.summary and message.id), None)
        # A summary has the authority of an instruction, which a tool's words must not gain.
        if summary and summary.id and said.item.message.role != "tool":
            text = f"{summary.text}\n{self._statement()}"
            return (
                None
                if self._statement() in summary.text
                else Fix("threads.edit", thread, {"message": summary.id, "text": text})
            )
        if (
            not self._fact
            and said.item.message.role != "tool"
            and (promoted := self._promote(sure_to_run=True))
        ):
            return promoted
        before = said.item.went and self._scene.history.snapshot(said.item.went).parent
        return (
            Fix("threads.fork", thread, {"at": before, "new_id": f"{thread}-before-compaction"})
            if before
            else None
        )

    def _return_to_branch(self) -> Fix | None:
        history, said = self._scene.history, self._said
        for snapshot in reversed(history.snapshots) if said else ():
            if (
                said
                and snapshot.abandoned
                and not snapshot.ns
                and said.message in history.messages_at(snapshot.id)
            ):
                return Fix("threads.rollback", self._scene.thread.id, {"to": snapshot.id})
        return None

    def _promote(self, *, sure_to_run: bool = False) -> Fix | None:
        scene = self._scene
        stores = [store.facts for store in scene.stores if store.facts and store.takes(AddFact)]
        found = [(reader, collection) for reader in stores for collection in reader.collections()]
        if not found or scene.owner is None:
            return None
        theirs = [*self._holders.carried, *(holder.item for holder in self._holders.facts)]
        theirs += (f for reader in stores for f in reader.page(FactQuery(owner=scene.owner), 0, 1).facts)
        used = [fact.collection for fact in theirs if scene.is_own(fact)]
        reader, collection = max(found, key=lambda pair: (used.count(pair[1].name), pair[1].facts))
        space = None if scene.settings.embedder else reader.vector_space(collection.name)
        if space and not space.embedder:
            if sure_to_run:
                return None
            self._lacks_embedder = True
        # A collection that names another owner is theirs alone. This owner's has the same shape.
        name = collection.name
        for fact in reader.page(FactQuery(collection=name), 0, 1).facts:
            name = with_placeholder(name, fact.owner) if fact.owner else name
            name = name.replace("{owner}", scene.owner)
            if fact.namespace and fact.owner is None and not names_owner(name, scene.owner):
                return None
        return Fix("facts.add", name, {"text": self._statement(), "owner": scene.owner})

    def _raise_rank(self) -> Fix | None:
        fact = self._fact
        if fact and not self._scene.stores.at(fact.source).takes(EditFact):
            return None
        asked = [sentence.text for sentence in phrases(self._scene.question) if sentence.question]
        if fact and self._outranked and asked:
            return Fix("facts.edit", fact, {"text": f'{fact.text} (This answers "{asked[-1]}")'})
        # A pin means nothing to an agent, unless it is seen to send pinned facts.
        sends_pinned = any(carried.pinned for carried in self._holders.carried)
        return Fix("facts.pin", fact) if fact and sends_pinned and not fact.pinned else None

    def _delete(self) -> Fix | None:
        fact = self._finding.older or self._fact
        if fact is None or fact.is_history(self._now):
            return None
        if self._outdated_by_wording():
            return None
        if self._finding.older:
            return Fix("facts.delete", (fact,))
        fix = None if self._says_more(fact) else remove_statement(fact, self._holds_wrong_words)
        self._to_edit = None if fix else fact
        return fix

    def _holds_wrong_words(self, text: str) -> bool:
        return self._holders.matcher.best(text).score >= HOLDS

    def _says_more(self, fact: Fact) -> bool:
        """Whether a stale fact has another statement on the same line: "Lives in Leeds and uses a cane"."""
        if self._finding.verdict != "stale" or fact.expired(self._now):
            return False
        wrong = term_set(self._holders.sought.text) - framing_terms(fact.owner)
        return any(
            len(term_set(clause)) > 1 and wrong.isdisjoint(term_set(clause))
            for line in filter(self._holds_wrong_words, (fact.text or "").splitlines())
            for clause in _CLAUSE_END.split(line)
        )

    def _renew(self) -> Fix | None:
        fact = self._fact
        return Fix("facts.ttl", fact, {"duration": _RENEWAL}) if fact and fact.expires_at else None

    def _refile(self) -> Fix | None:
        fact, owner = self._fact, self._said and self._said.owner
        if fact is None or not owner or owner == fact.owner:
            return None
        if fact.owner and names_owner(fact.collection, fact.owner):
            return None  # the agent looks it up by its collection, which an edit cannot change
        key = Conventions(self._scene.settings).key_in("owner", fact.metadata or {})
        return Fix("facts.edit", fact, {"metadata": {key: owner}}) if key else None

    def _remove(self) -> Fix | None:
        held = self._standing()
        return Fix("threads.remove", self._scene.thread.id, {"message": held}) if held else None

    def _statement(self) -> str:
        """The stored sentence, where it says all by itself; else the words that were asked about."""
        said = self._finding.said
        whole = said and self._holders.matcher.best(said.match.text).score >= max(said.match.score, 0.9)
        return (
            said.match.text
            if said and whole and said.item.message.role == "user"
            else self._holders.sought.text
        )
