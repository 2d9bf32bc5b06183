"""Names and numbers that the user gave, that a compaction dropped, and that no summary or fact kept."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tierscope.doctor.check import Check, CheckOptions, Finding, Fix, Scan, ThreadView, listed
from tierscope_core.facts import Fact
from tierscope_core.history import History, Life
from tierscope_core.safety.secrets import MASK, mask
from tierscope_core.text.statements import MONEY, NAME, Statement, read
from tierscope_core.text.terms import framing_terms, is_number, sentences, terms, tokens
from tierscope_core.threads import Thread
from tierscope_core.util.to_json import to_json

_SMALL_TALK = re.compile(r"(?i)\W*(?:please )?(?:tell|explain|describe|write|give|show|thanks?|good|happy)\b")
_OF_THE_TALK = frozenset(
    terms("question example idea option suggestion tip point word sentence paragraph bullet step sec moment")
)
"""What people count when they steer a conversation, as in "I have 2 questions"."""
_SHORT_NUMBER = 4
_SENTENCES_IN_A_FIX = 5


class _Detail(NamedTuple):
    word: str
    terms: tuple[str, ...]
    sentence: str
    life: Life


@dataclass
class _Loss:
    thread: Thread
    details: list[_Detail]
    summarised: bool
    """Whether the agent wrote a summary as it removed them."""
    collections: Counter[str] = field(default_factory=Counter)
    """Where the owner's facts lie."""

    def kept_in(self, text: str) -> None:
        held = set(terms(text.replace("\\n", " ")))
        # `RF-48213` may be kept as `48213`, and the other way round.
        digits = set(re.findall(r"\d{3,}", text))
        self.details = [
            detail
            for detail in self.details
            if not held.issuperset(detail.terms)
            and not ((own := re.findall(r"\d+", detail.word)) and digits.issuperset(own))
        ]


class LossyCompaction(Check):
    name, tier = "lossy-compaction", 2
    title = "Names or numbers lost with old messages"
    advice = "Make facts of names and numbers before old messages are removed."

    def __init__(self, scan: Scan, options: CheckOptions) -> None:
        super().__init__(scan, options)
        self._losses: dict[str | None, list[_Loss]] = {}
        self._by_thread: dict[str | None, _Loss] = {}

    def thread(self, view: ThreadView) -> tuple[()]:
        history, conversation = view.history, view.conversations[0]
        if conversation.failed_summaries:
            return ()  # That has a finding of its own, whose fix brings the details back.
        dropped = [life for life in history.lives if _was_compacted(life, history)]
        if details := [detail for life in dropped for detail in _details(life, view.thread.owner)]:
            by_agent = any(d.life.went and d.life.went.trigger != "update" for d in details)
            loss = _Loss(view.thread, details, by_agent and bool(conversation.summaries))
            summaries = history.summaries_at(history.head).values()
            loss.kept_in(
                "\n".join([*(m.full_text for m in view.messages), *summaries, to_json(view.head.state)])
            )
            if loss.details:
                self._losses.setdefault(view.thread.owner, []).append(loss)
                self._by_thread[view.id] = loss
        return ()

    def fact(self, fact: Fact) -> tuple[()]:
        named = self._by_thread.get(fact.provenance.thread)
        for loss in (*self._losses.get(fact.owner, ()), *([named] if named else ())):
            loss.collections[fact.collection] += 1
            if (
                loss.details
                and fact.text
                and not (fact.expired(self.scan.now) or fact.is_history(self.scan.now))
            ):
                loss.kept_in(fact.text)
        return ()

    def finish(self) -> Iterator[Finding]:
        for loss in (loss for losses in self._losses.values() for loss in losses if loss.details):
            # Numbers first: a name is more easily asked for again.
            details = sorted(loss.details, key=lambda detail: not is_number(detail.terms[0]))
            life = details[0].life
            words = listed(detail.word for detail in details)
            yield self.finding(
                loss.thread.id,
                f"A compaction dropped {words}, which the user gave and no summary or fact keeps. "
                "Tell the summariser to keep names and numbers."
                if loss.summarised
                else f"Removed messages held {words}, which the user gave and nothing else keeps.",
                fix=self._fix(loss),
                key=sorted({detail.life.came.id for detail in details}),
                thread=loss.thread.id,
                source=loss.thread.source,
                snapshot=life.went.id if life.went else None,
                message_id=life.message.id,
                turn=life.turn or None,
            )

    def _fix(self, loss: _Loss) -> Fix | None:
        said = list(dict.fromkeys(detail.sentence for detail in loss.details))
        text, owner = " ".join(said), loss.thread.owner
        if not (loss.collections and owner) or len(said) > _SENTENCES_IN_A_FIX or MASK in text:
            return None
        # Tool results often repeat such a number, so the fact must say that the user gave it.
        keys = self.scan.settings.keys
        origin = {keys.thread or "thread_id": loss.thread.id}
        if message := loss.details[0].life.message.id:
            origin[keys.message or "message_id"] = message
        return Fix(
            "facts.add",
            loss.collections.most_common(1)[0][0],
            {"text": text, "owner": owner, "metadata": origin},
        )


def _was_compacted(life: Life, history: History) -> bool:
    went = life.went
    if life.status != "removed" or life.message.role != "user" or life.message.summary or went is None:
        return False
    from_outside = went.trigger in ("update", "fork") or went.interrupted or went.failed
    # Whoever takes out a single message means to.
    return not (from_outside and len(history.change(went.id).removed) == 1)


def _details(life: Life, owner: str | None) -> Iterator[_Detail]:
    known = framing_terms(owner)
    for sentence in sentences(mask(life.message.text)):
        statement, written = read(sentence), tokens(sentence)
        states = not (statement.question or _SMALL_TALK.match(sentence))
        for at, (word, its_terms) in enumerate(written):
            if known.issuperset(its_terms):
                continue
            if is_number(word):
                counted = {term for _, following in written[at + 1 : at + 3] for term in following}
                matters = _number_matters(word, statement, states, counted)
            else:
                matters = states and word.istitle() and statement.of_kind(NAME).issuperset(its_terms)
            if matters:
                yield _Detail(word, its_terms, sentence, life)


def _number_matters(word: str, statement: Statement, states: bool, counted: set[str]) -> bool:
    """True for an identifier, a price or a number about the user, and not for "What is 12 x 250?"."""
    digits = sum(map(str.isdigit, word))
    if "@" in word or digits > _SHORT_NUMBER:
        return True
    if not counted.isdisjoint(_OF_THE_TALK):
        return False
    if statement.of_kind(MONEY).issuperset(terms(word)) or f"#{word}" in statement.text:
        return True
    personal = statement.personal or not statement.spelled.isdisjoint(("my", "our", "we"))
    if digits <= 2:
        return states and personal
    return states or personal or statement.of_kind(NAME).issuperset(terms(word))
