"""What `threads compact` would do to a request, so that it is offered only where it helps."""

from collections.abc import Iterator, Sequence

from tierscope.doctor.request_size import Load
from tierscope.doctor.thread_view import ThreadView
from tierscope.writes.threads.rewrite import compacted, summary_message
from tierscope_core.messages import Message


def keep_for_size(view: ThreadView, load: Load, most: int, limit: float) -> int | None:
    """How many turns, up to `most`, a compaction can keep and bring the request under `limit` tokens."""
    sent = _sent_texts(view.messages, load.messages)
    # The prompt and the tool schemas stay, also where only the provider's count shows them.
    whole = max(load.counted, load.tokens)
    for keep, removed in _compactions(view, most):
        saved = sum(load.count([sent[at] for at in removed if at in sent]))
        (summary,) = load.count([summary_message([view.messages[at] for at in removed], None).text])
        if whole - saved + summary < limit:
            return keep
    return None


def keep_for_pile(view: ThreadView, pile: Sequence[Message], most: int, limit: int) -> int | None:
    """How many turns, up to `most`, a compaction can keep and leave fewer than `limit` of these messages."""
    sent = _sent_texts(view.messages, pile).keys()
    return next(
        (keep for keep, gone in _compactions(view, most) if len(pile) - len(sent & gone) < limit), None
    )


def _compactions(view: ThreadView, most: int) -> Iterator[tuple[int, list[int]]]:
    """The positions that each compaction would remove, the mildest first."""
    for keep in range(min(most, view.turns_held() - 1), 0, -1):
        yield keep, sorted(compacted(view.messages, keep, ()))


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
