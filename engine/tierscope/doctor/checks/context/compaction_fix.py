"""Offer `threads compact` as a fix, but only where it would make the request small enough."""

from collections.abc import Iterator, Sequence

from tierscope.doctor.check import Fix, ThreadView
from tierscope.doctor.request_size import RequestSize
from tierscope.writes.threads.rewrite import compacted, summary_message
from tierscope_core.messages import Message


def compact_for_size(view: ThreadView, request: RequestSize, most: int, limit: float) -> Fix | None:
    """The mildest compaction, to at most `most` turns, that brings the request under `limit` tokens."""
    sent = _sent_texts(view.messages, request.messages)
    # The prompt and the tool schemas stay, also where only the provider's count shows them.
    whole = max(request.counted, request.tokens)
    for fix, removed in _compactions(view, most):
        saved = sum(request.count([sent[at] for at in removed if at in sent]))
        (summary,) = request.count([summary_message([view.messages[at] for at in removed], None).text])
        if whole - saved + summary < limit:
            return fix
    return None


def compact_for_pile(view: ThreadView, pile: Sequence[Message], most: int, limit: int) -> Fix | None:
    """The mildest compaction, to at most `most` turns, that leaves fewer than `limit` of these messages."""
    sent = _sent_texts(view.messages, pile).keys()
    return next((fix for fix, gone in _compactions(view, most) if len(pile) - len(sent & gone) < limit), None)


def _compactions(view: ThreadView, most: int) -> Iterator[tuple[Fix, list[int]]]:
    """Each compaction with the positions that it would remove, the mildest first."""
    for keep in range(min(most, view.compactable_turns() - 1), 0, -1):
        yield Fix("threads.compact", view.id, {"keep": keep}), sorted(compacted(view.messages, keep, ()))


def _sent_texts(held: Sequence[Message], sent: Sequence[Message]) -> dict[int, str]:
    """What was sent of the thread's messages, by their position in the thread.

    An agent may shorten a message, rebuild it without its id, or paste it into a prompt.
    """
    ids = {message.id for message in held if message.id}
    by_id: dict[str | None, str] = {message.id: message.full_text for message in sent if message.id in ids}
    loose = "\n".join(message.full_text for message in sent if message.id not in ids)
    copies: dict[str, int] = {}
    found = {}
    # Of several equal messages, an agent that trims sends the newest.
    for at in reversed(range(len(held))):
        text = held[at].full_text
        if held[at].id in by_id:
            found[at] = by_id[held[at].id]
        elif text and copies.setdefault(text, loose.count(text)):
            copies[text] -= 1
            found[at] = text
    return found
