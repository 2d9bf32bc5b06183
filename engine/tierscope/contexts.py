"""Tier 1: what a turn's request held, and what the thread's requests have cost."""

from collections import Counter
from collections.abc import Iterator

from msgspec import structs

from tierscope_core.context import Context, Part, PartKind, ThreadUsage, TurnUsage
from tierscope_core.errors import NotFound, Unreadable
from tierscope_core.history import History, Request
from tierscope_core.messages import Message
from tierscope_core.prices import input_cost, window_of
from tierscope_core.settings import Settings
from tierscope_core.tokens import Tokenizer, tokenizer_for

_KINDS: dict[str, PartKind] = {
    "system": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool_result",
}


def build_context(history: History, turn: int | None, model: str | None, settings: Settings) -> Context:
    number = turn_number(history, turn)
    request = history.request(number)
    snapshot = history.snapshot(request.snapshot)
    reply = request.reply
    chosen, settings = _model(history, reply, model, settings)
    tokenizer = tokenizer_for(chosen)
    parts = _counted(list(_parts(request, history)), tokenizer)
    by_kind: Counter[str] = Counter()
    for part in parts:
        by_kind[part.kind] += part.tokens
    tokens, reported = by_kind.total(), _reported(reply)
    return Context(
        thread=history.thread.id,
        turn=number,
        turns=len(history.turns),
        snapshot=snapshot.id,
        created_at=snapshot.created_at,
        origin="reconstructed",
        model=chosen,
        tokens=tokens,
        exact=tokenizer.exact and not any(part.attachments for part in parts),
        tokenizer=tokenizer.encoding,
        tokens_by_kind=dict(by_kind),
        reported_tokens=reported,
        window=window_of(chosen, settings),
        cost=input_cost(tokens if reported is None else reported, chosen, settings),
        parts=tuple(parts),
        reply=reply.full_text if reply else None,
        notes=tuple(_notes(history, request, parts, tokenizer, chosen)),
    )


def build_usage(history: History, model: str | None, settings: Settings) -> ThreadUsage:
    chosen, settings = _model(history, None, model, settings)
    tokenizer = tokenizer_for(chosen)
    # Requests repeat their messages, so each message is counted once and then looked up as an object.
    sizes: dict[int, int] = {}
    turns: dict[int, TurnUsage] = {}
    for turn, request in history.requests():
        for message in [message for message in request.messages if id(message) not in sizes]:
            sizes[id(message)] = sum(tokenizer.count([part.text for part in _message_parts(message, None)]))
        tokens = sum(map(sizes.__getitem__, map(id, request.messages)))
        tokens += sum(tokenizer.count([part.text for part in _summary_parts(request)]))
        current = 0
        for message in reversed(request.messages):
            if history.turn_of(message) != turn.number or message.summary:
                break
            current += sizes[id(message)]
        reported = _reported(request.reply)
        paid = 0 if request.reply is None else tokens if reported is None else reported
        before = turns.get(turn.number)
        turns[turn.number] = TurnUsage(
            turn=turn.number,
            tokens=tokens,
            reported_tokens=reported,
            requests=bool(request.reply) + (before.requests if before else 0),
            input_tokens=paid + (before.input_tokens if before else 0),
            history_tokens=min(paid, tokens - current) + (before.history_tokens if before else 0),
        )
    paid = sum(turn.input_tokens for turn in turns.values())
    carried = sum(turn.history_tokens for turn in turns.values())
    return ThreadUsage(
        thread=history.thread.id,
        model=chosen,
        exact=tokenizer.exact,
        turns=tuple(turn for turn in turns.values() if turn.turn or not history.turns),
        input_tokens=paid,
        history_tokens=carried,
        input_cost=input_cost(paid, chosen, settings),
        history_cost=input_cost(carried, chosen, settings),
    )


def turn_number(history: History, turn: int | None) -> int:
    """Check a turn that the user gave, or choose the last."""
    thread, last = history.thread.id, len(history.turns)
    if turn is not None and not min(1, last) <= turn <= last:
        turns = f"Its turns are 1 to {last}." if last else "It has no user message that can be read."
        raise NotFound(f"Thread {thread} has no turn {turn}. {turns}")
    number = last if turn is None else turn
    if history.head not in history:
        raise NotFound(f"Thread {thread} has just been deleted.")
    # An unreadable head may hide later turns, so the last readable one must not pass for the last.
    needed = history.head if turn is None else history.request(number).snapshot
    if cause := history.snapshot(needed).unreadable:
        raise Unreadable(f"The context of {thread} cannot be rebuilt from snapshot {needed}: {cause}.")
    return number


def _model(
    history: History, reply: Message | None, asked: str | None, settings: Settings
) -> tuple[str | None, Settings]:
    if asked and asked != settings.model:
        # The settings' window and price describe the settings' model, not one that is asked about.
        return asked, structs.replace(settings, window=None, input_price=None) if settings.model else settings
    replies = (message for turn in reversed(history.turns) for _, message in reversed(turn.replies))
    named = (reply and reply.model) or next((message.model for message in replies if message.model), None)
    return settings.model or named, settings


def _reported(reply: Message | None) -> int | None:
    return reply.usage.input_tokens if reply and reply.usage else None


def _parts(request: Request, history: History) -> Iterator[Part]:
    opening = next((at for at, m in enumerate(request.messages) if m.role != "system"), len(request.messages))
    for message in request.messages[:opening]:
        yield from _message_parts(message, history.turn_of(message))
    yield from _summary_parts(request)
    for message in request.messages[opening:]:
        yield from _message_parts(message, history.turn_of(message))


def _summary_parts(request: Request) -> Iterator[Part]:
    for key, text in request.summaries.items():
        # Some agents keep their summary both in the state and as an opening message.
        if not any(text in message.text for message in request.messages[:3]):
            yield Part(kind="summary", text=text, tokens=0, name=key)


def _message_parts(message: Message, turn: int | None) -> Iterator[Part]:
    if message.text or message.attachments or not message.tool_calls:
        yield Part(
            kind="summary" if message.summary else _KINDS[message.role],
            text=message.text,
            tokens=0,
            name=message.name,
            message=message.id,
            turn=turn or None,
            attachments=message.attachments,
        )
    for call in message.tool_calls:
        yield Part(
            kind="tool_call", text=call.text, tokens=0, name=call.name, message=message.id, turn=turn or None
        )


def _counted(parts: list[Part], tokenizer: Tokenizer) -> list[Part]:
    counts = tokenizer.count([part.text for part in parts])
    return [structs.replace(part, tokens=count) for part, count in zip(parts, counts, strict=True)]


def _notes(
    history: History, request: Request, parts: list[Part], tokenizer: Tokenizer, model: str | None
) -> Iterator[str]:
    reported = _reported(request.reply)
    gap = 0 if reported is None else reported - sum(part.tokens for part in parts)
    if not parts:
        yield "This state holds no messages. If they are under another key, set messages_channel."
    elif request.reply is None:
        yield "The model has not answered in this turn: this is the state that it would be given."
    elif gap > 0:
        yield (
            f"The provider counted {gap:,} more: checkpoints lack the system prompt, tool schemas, "
            "retrieved facts and the framing of messages."
        )
    elif gap < 0:
        yield (
            f"The provider counted {-gap:,} fewer: the agent probably trimmed the history for the call, "
            "which checkpoints do not show."
        )
    else:
        yield "Rebuilt from a checkpoint, which lacks the system prompt, tool schemas and any trimming."
    if parts and not tokenizer.exact:
        cause = (
            f"the tokenizer of {model} is not known" if model else "no model is named (set model, or --model)"
        )
        yield f"Counts are estimates by {tokenizer.encoding}: {cause}."
    if attachments := sorted({kind for part in parts for kind in part.attachments}):
        yield f"Not counted: {', '.join(attachments)}."
    if keys := [part.name for part in parts if part.kind == "summary" and part.message is None and part.name]:
        yield f"The state key {', '.join(keys)} is assumed to have been sent."
    if hidden := sum(bool(history.snapshot(key).unreadable) for key in history.lineage):
        yield f"{hidden} snapshots cannot be read, so turns may be missing."
