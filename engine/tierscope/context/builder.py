"""One turn's context: the recorded request if there is one, else one rebuilt from a snapshot."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from tierscope.context.models import model_for, reported_tokens
from tierscope.context.parts import left_out, rebuilt_parts, sent_parts, with_token_counts
from tierscope.context.prices import input_cost, window_of
from tierscope.context.subagents import subagents
from tierscope.context.tokens import COUNTED_WHOLE, RoughTokenizer, Tokenizer, tokenizer_for
from tierscope.context.turns import TurnRequests
from tierscope.sources.stores import Stores
from tierscope_core.context import Context, Part
from tierscope_core.errors import NotFound, TierscopeError, Unreadable
from tierscope_core.history import History, Request
from tierscope_core.recordings import SentRequest
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from tierscope.index.index import Index
    from tierscope.ledger.memory import OwnerMemory
_NOT_RECORDED = "No request of this turn is in the recording, so this is rebuilt from a checkpoint."
_ONLY_COPIES = "These are the last messages that the fact store kept. The agent may have sent others."


def build_context(
    history: History,
    recorded: Sequence[SentRequest],
    turn: int | None,
    model: str | None,
    stores: Stores,
    settings: Settings,
    open_index: "Callable[[], Index]",
    open_memory: "Callable[[], OwnerMemory | None]",
    *,
    rough: bool = False,
    mark_facts: bool = True,
) -> Context:
    """`rough` estimates the token counts and leaves out the window and cost, which saves about a second."""
    number = turn_number(history, turn)
    requests = TurnRequests(history, recorded)
    state, sent = history.request(number), requests.last(number)
    chosen, settings = model_for(history, sent or state, model, settings)
    counting = _Counting(
        RoughTokenizer() if rough else tokenizer_for(chosen), chosen, None if rough else settings
    )
    state = (sent and _state_behind(sent, history)) or state
    parts, notes = sent_parts(sent, history) if sent else rebuilt_parts(state, history), []
    try:
        memory = open_memory() if mark_facts else None
        if memory or (mark_facts and sent and stores.fact_readers):
            from tierscope.context.fact_lines import loaded_parts, with_fact_lines

            if memory and not sent:
                parts = [*loaded_parts(state, history, memory), *parts]
            parts = with_fact_lines(parts, sent, state, history, open_index(), memory)
    except (TierscopeError, OSError, sqlite3.Error) as error:
        notes.append(f"Lines that came from facts are not marked: {error}")
    if not (sent or any(store.threads or store.contexts for store in stores)):
        notes.append(_ONLY_COPIES)
    elif not sent and stores.recordings:
        notes.append(_NOT_RECORDED)
    context = _context(history, number, state, sent, parts, notes, counting)
    delegated = []
    for name, its, its_state, its_sent in subagents(history, number, requests.by_turn.get(number, ())):
        its_state = its_state or Request(state.snapshot, (), {}, None)
        parts = sent_parts(its_sent, its) if its_sent else rebuilt_parts(its_state, its)
        own = _context(its, number, its_state, its_sent, parts, [], counting)
        delegated.append(structs.replace(own, agent=name, turns=context.turns))
    return structs.replace(context, subagents=tuple(delegated))


class _Counting(NamedTuple):
    tokenizer: Tokenizer
    model: str | None
    priced_by: Settings | None


def _context(
    history: History,
    number: int,
    state: Request,
    sent: SentRequest | None,
    parts: list[Part],
    notes: list[str],
    counting: _Counting,
) -> Context:
    tokenizer, chosen, settings = counting
    parts = with_token_counts(parts, tokenizer)
    is_assumed = bool(sent and sent.history_assumed)
    absent = left_out(state, sent, history) if sent and not (sent.standing or is_assumed) else []
    trimmed = with_token_counts(absent, tokenizer)
    notes = (
        [*notes, *_recorded_notes(sent, parts)] if sent else [*_rebuilt_notes(history, state, parts), *notes]
    )
    by_kind: Counter[str] = Counter()
    for part in parts:
        by_kind[part.kind] += part.tokens
    reply = (sent or state).reply
    tokens, reported = by_kind.total(), reported_tokens(reply)
    return Context(
        thread=history.thread.id,
        turn=number,
        turns=len(history.turns),
        snapshot=state.snapshot,
        created_at=sent.at if sent else history.snapshot(state.snapshot).created_at,
        origin="recorded" if sent else "reconstructed",
        model=chosen,
        tokens=tokens,
        exact=bool(sent and sent.is_whole)
        and tokenizer.exact
        and not any(part.attachments for part in parts)
        and not _has_huge([*parts, *trimmed]),
        tokenizer=tokenizer.encoding,
        tokens_by_kind=dict(by_kind),
        reported_tokens=reported,
        window=window_of(chosen, settings) if settings else None,
        cost=input_cost(tokens if reported is None else reported, chosen, settings) if settings else None,
        parts=tuple(parts),
        trimmed=tuple(trimmed),
        history_assumed=is_assumed,
        reply=reply.full_text if reply else None,
        notes=(*notes, *_counting_notes(parts, tokenizer, chosen)),
    )


def _has_huge(parts: list[Part]) -> bool:
    return any(len(part.text) > COUNTED_WHOLE for part in parts)


def _state_behind(sent: SentRequest, history: History) -> Request | None:
    if sent.snapshot is None or sent.snapshot not in history:
        return None
    messages = tuple(history.messages_at(sent.snapshot))
    return Request(sent.snapshot, messages, history.summaries_at(sent.snapshot), sent.reply)


def turn_number(history: History, turn: int | None) -> int:
    """Check a turn that the user gave, or choose the last."""
    thread, last = history.thread.id, len(history.turns)
    if turn is not None and not min(1, last) <= turn <= last:
        turns = f"Its turns are 1 to {last}." if last else "It has no user message that can be read."
        raise NotFound(f"Thread {thread} has no turn {turn}. {turns}")
    number = last if turn is None else turn
    if history.head not in history:
        raise NotFound(f"Thread {thread} has just been deleted.")
    # An unreadable head may hide later turns, so the last readable turn must not pass for the last.
    needed = history.head if turn is None else history.request(number).snapshot
    if cause := history.snapshot(needed).unreadable:
        raise Unreadable(f"The context of {thread} cannot be rebuilt from snapshot {needed}: {cause}.")
    return number


def _rebuilt_notes(history: History, request: Request, parts: list[Part]) -> Iterator[str]:
    reported = reported_tokens(request.reply)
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
    held = set(request.summaries)
    if any(part.kind == "facts" for part in parts):
        held.update(key for each in history.ancestry(request.snapshot) for key in history.step(each).wrote)
    if keys := [part.name for part in parts if part.kind in ("summary", "facts") and part.name in held]:
        yield f"The state key {', '.join(dict.fromkeys(map(str, keys)))} is assumed to have been sent."
    if hidden := sum(bool(history.snapshot(key).unreadable) for key in history.lineage):
        yield f"{hidden} snapshots cannot be read, so turns may be missing."


def _recorded_notes(request: SentRequest, parts: list[Part]) -> Iterator[str]:
    reported = reported_tokens(request.reply)
    yield from request.notes
    if request.error:
        yield f"The call failed with {request.error}."
    elif request.reply is None and not request.standing:
        yield "No reply to this request is recorded."
    if reported is not None and (gap := reported - sum(part.tokens for part in parts)):
        cause = ": it frames messages and tool schemas in its own way" if request.is_whole else ""
        yield f"The provider counted {abs(gap):,} {'more' if gap > 0 else 'fewer'}{cause}."


def _counting_notes(parts: list[Part], tokenizer: Tokenizer, model: str | None) -> Iterator[str]:
    if parts and not tokenizer.exact:
        cause = (
            f"the tokenizer of {model} is not known" if model else "no model is named (set model, or --model)"
        )
        yield f"Counts are estimates by {tokenizer.encoding}: {cause}."
    if _has_huge(parts):
        yield f"The count of a part with over {COUNTED_WHOLE:,} characters is estimated from samples of it."
    if attachments := sorted({kind for part in parts for kind in part.attachments}):
        yield f"Not counted: {', '.join(attachments)}."
