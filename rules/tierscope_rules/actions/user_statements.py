"""What each owner said in their own words."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from datetime import datetime

from msgspec import Struct, structs

from tierscope_core.errors import Unreadable
from tierscope_core.forgetting import BLANK
from tierscope_core.history import History, Life
from tierscope_core.messages import identity
from tierscope_core.progress import Progress
from tierscope_core.text import vocabulary
from tierscope_core.text.terms import is_question, sentences
from tierscope_core.threads import ThreadQuery
from tierscope_rules.actions.candidates import RuleSkips
from tierscope_rules.decisions import Evidence, Memory
from tierscope_rules.fact_times import UNDATED
from tierscope_rules.schema import Where

_UNIQUE_ID_LENGTH = 20
_LONGEST_SENTENCE = 20_000
_QUOTED = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_BEFORE_A_REQUEST = re.compile(r"(?i)((?:i|my)\b.{1,300}?)[,;] (?:so )?(?:can|could|would|will) you\b.*\?$")
_BEFORE_THE_SPEAKER = re.compile(r"\W{0,9}(\w+) [^,;:]{1,120}[,;:] (?=(?:i|my)\b)", re.IGNORECASE)
_AFTERTHOUGHT = re.compile(r"(?:[,;] (?:so|please|as you|if you)| because)\b.*", re.IGNORECASE)
_OPENS_NO_REQUEST = vocabulary.STOP_WORDS.union(vocabulary.LIMITERS) - {"please", "can", "could", "would"}


class Saying(Struct, frozen=True):
    text: str
    """The evidence's own sentence, less a request that ends it; or what an extractor made of it."""
    evidence: Evidence


def user_messages(
    where: Where, memory: Memory, now: datetime, skips: RuleSkips, progress: Progress
) -> dict[str, list[Evidence]]:
    """Each owner's messages, oldest first. A message that a fork copied stays with the older thread."""
    threads = [
        thread
        for thread in memory.threads(ThreadQuery())
        if where.thread is None or where.thread.search(thread.id)
    ]
    threads.sort(key=lambda thread: (thread.created_at or UNDATED, thread.id))
    by_owner: dict[str, list[Evidence]] = defaultdict(list)
    seen: set[Hashable] = set()
    for done, thread in enumerate(threads):
        progress("Reading threads", done, len(threads))
        try:
            history = memory.history(thread)
        except Unreadable:
            skips.add("the thread cannot be read", thread.id)
            continue
        if any(snapshot.unreadable for snapshot in history.snapshots):
            skips.add("some of the thread's snapshots cannot be read", thread.id)
        for life in _spoken(history):
            owner, at = life.came.owner or thread.owner, life.came.created_at
            if owner is None:
                skips.add("the thread has no owner", thread.id)
            elif (origin := _origin(life)) not in seen:
                seen.add(origin)
                if where.owner in (None, owner) and (at is None or at <= now):
                    said = Evidence(text=life.message.text, at=at, thread=thread.id, message=life.message.id)
                    by_owner[owner].append(said)
    return {owner: sorted(said, key=lambda one: one.at or UNDATED) for owner, said in by_owner.items()}


def statements_in(message: Evidence) -> Iterator[Saying]:
    """Its sentences, without questions, pasted code and data, quoted lines and what was forgotten."""
    for sentence in sentences(_QUOTED.sub("\n", message.text)):
        if len(sentence) > _LONGEST_SENTENCE:
            continue
        said = found[1] if (found := _BEFORE_A_REQUEST.match(sentence)) else sentence
        if BLANK not in sentence and not is_question(said):
            yield Saying(said, structs.replace(message, text=sentence))


def main_clause(sentence: str) -> str:
    """What the speaker says of themselves, without a request before it or a reason after it.

    Of "Book a flight, I prefer aisle seats because I am tall", that is "I prefer aisle seats". It serves to
    compare sentences, and is never stored.
    """
    request = _BEFORE_THE_SPEAKER.match(sentence)
    start = request.end() if request and request[1].lower() not in _OPENS_NO_REQUEST else 0
    clause = _AFTERTHOUGHT.sub("", sentence[start:])
    return clause if re.search(r"(?i)\b(?:i|my)\b", clause) else sentence


def _spoken(history: History) -> Iterator[Life]:
    """A message in the user's role that opens no turn was put there by the agent."""
    openers = {identity(turn.message) for turn in history.turns if turn.message}
    for life in history.lives:
        message = life.message
        is_speech = message.role == "user" and not message.summary and identity(message) in openers
        if is_speech and life.status in ("present", "removed"):
            yield life


def _origin(life: Life) -> Hashable:
    """What a message shares with its copies. A short id, such as `m1`, may recur by chance."""
    message = life.message
    if message.id and len(message.id) >= _UNIQUE_ID_LENGTH:
        return message.id, message.text
    return message.id, message.text, life.came.id, life.came.created_at
