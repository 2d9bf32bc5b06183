"""The lines of recorded requests that came from facts, and the requests that carried a fact."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from msgspec import structs

from tierscope.context.fact_spans import fact_spans
from tierscope.context.parts import message_parts
from tierscope.context.turns import TurnRequests
from tierscope.index.index import Index
from tierscope.ledger.memory import OwnerMemory
from tierscope.ledger.texts import leaves, result_of
from tierscope_core.context import FactUse, Part
from tierscope_core.facts import Fact
from tierscope_core.history import History, Request
from tierscope_core.messages import Message
from tierscope_core.recordings import ContextReader, SentRequest
from tierscope_core.text.terms import folded


def with_fact_lines(
    parts: list[Part],
    request: SentRequest | None,
    state: Request,
    history: History,
    index: Index,
    memory: OwnerMemory | None,
) -> list[Part]:
    """Without a recorded `request`, only what the ledger shows to be retrieved is marked."""
    spoken, marked = _spoken_in(state.messages), list[Part]()
    owner = (request.owner if request else None) or history.thread.owner
    moment = request.at if request else history.snapshot(state.snapshot).created_at
    calls = memory.calls_of(history.thread.id) if memory else []
    answers = {key: call for call in calls if not call.in_state for key in (call.message, call.result) if key}
    for part in parts:
        call = answers.get(part.message or part.text) if part.kind == "tool_result" else None
        if memory and call and not memory.is_read(call):
            marked.append(part)  # A write's answer may repeat the fact, but did not retrieve it.
        elif call or (part.kind == "facts" and not request):
            spans = fact_spans(index, part.text, owner, call.ended if call else moment, memory=memory)
            marked += _split(structs.replace(part, kind="facts"), spans)
        else:
            marked += _split(
                part, _fact_lines(part, request, spoken, history, index, memory) if request else ()
            )
    return marked


def loaded_parts(state: Request, history: History, memory: OwnerMemory) -> list[Part]:
    """The retrieved facts and memory files that state keys held when the request was made."""
    ancestors = set(history.ancestry(state.snapshot))
    loads = {
        call.tool: call
        for call in memory.calls_of(history.thread.id)
        if call.in_state and call.snapshot in ancestors
    }
    return [
        Part(kind="facts", text="\n".join(found), tokens=0, name=key)
        for key, call in loads.items()
        if (found := [leaf.text for leaf in leaves(result_of(call))])
    ]


def _spoken_in(messages: Iterable[Message]) -> set[str]:
    return {message.text for message in messages if message.role in ("user", "assistant")}


def _fact_lines(
    part: Part,
    request: SentRequest,
    spoken: set[str],
    history: History,
    index: Index,
    memory: OwnerMemory | None = None,
) -> list[tuple[int, int, Fact]]:
    """The spans of facts in a part. What the user or the model said never counts as a retrieved fact."""
    if part.kind in ("tools", "tool_call", "facts") or part.text in spoken:
        return []

    # A tool result cannot have come from a fact that was only created later.
    moment = request.at
    if part.turn and part.kind == "tool_result":
        moment = history.snapshot(history.turns[part.turn - 1].first).created_at or moment
    return fact_spans(
        index, part.text, request.owner or history.thread.owner, moment, request.source, memory=memory
    )


def _split(part: Part, spans: Iterable[tuple[int, int, Fact]]) -> Iterator[Part]:
    done, rest = 0, part
    for start, end, fact in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start < done:
            continue
        # Include the bullet and the line end, so that a list of facts leaves no tiny parts in between.
        line = max(done, part.text.rfind("\n", 0, start) + 1)
        start = start if any(map(str.isalpha, part.text[line:start])) else line
        line_end = part.text.find("\n", end) + 1 or len(part.text)
        end = end if any(map(str.isalnum, part.text[end:line_end])) else line_end
        if start > done:
            yield structs.replace(rest, text=part.text[done:start])
            rest = structs.replace(rest, attachments=())
        yield structs.replace(
            rest,
            kind="facts",
            text=part.text[start:end],
            fact=fact.id or None,
            collection=fact.collection,
            source=fact.source,
        )
        done, rest = end, structs.replace(rest, attachments=())
    if done < len(part.text) or not done:
        yield structs.replace(rest, text=part.text[done:])


def threads_quoting(fact: Fact, readers: Sequence[ContextReader]) -> list[str]:
    if not (readers and fact.text):
        return []
    words = _plain_words(fact)
    found = (t for reader in readers for t in reader.threads_sending(lambda text: _has_all(text, words)))
    return list(dict.fromkeys(found))


def uses_in(fact: Fact, recorded: Sequence[SentRequest], history: History, index: Index) -> Iterator[FactUse]:
    """It uses `_fact_lines`, so that it always agrees with the lines marked in a context."""
    turns = {
        r.id: turn for turn, requests in TurnRequests(history, recorded).by_turn.items() for r in requests
    }
    spoken, words = _spoken_in(life.message for life in history.lives), _plain_words(fact)
    may_quote = cache(lambda text: _has_all(text, words))

    def carries(message: Message, request: SentRequest) -> bool:
        parts = message_parts(message, history.turn_of(message))
        lines = (line for part in parts for line in _fact_lines(part, request, spoken, history, index))
        return any(found.key == fact.key for _, _, found in lines)

    for request in recorded:
        if fact.created_at and request.at and request.at < fact.created_at:
            continue
        if any(may_quote(message.text) and carries(message, request) for message in request.messages):
            yield FactUse(
                thread=request.thread,
                turn=turns.get(request.id),
                at=request.at,
                owner=request.owner or history.thread.owner,
            )


def _plain_words(fact: Fact) -> list[str]:
    """The fact's plain words, which look the same whether or not they are escaped as JSON."""
    return [folded(word) for word in (fact.text or "").split() if word.isascii() and word.isalnum()]


def _has_all(text: str, words: list[str]) -> bool:
    return all(map(folded(text).__contains__, words))
