"""Mark the lines of a recorded request that came from facts."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from tierscope.index.index import Index
from tierscope_core.context import Part
from tierscope_core.facts import Fact
from tierscope_core.history import History, Request
from tierscope_core.messages import Message
from tierscope_core.progress import Progress, silent
from tierscope_core.recordings import SentRequest


def with_fact_lines(
    parts: list[Part],
    request: SentRequest,
    state: Request,
    history: History,
    index: Index,
    progress: Progress = silent,
) -> list[Part]:
    index.update_facts(progress)
    spoken = spoken_in(state.messages)
    return [
        piece for part in parts for piece in _split(part, fact_lines(part, request, spoken, history, index))
    ]


def spoken_in(messages: Iterable[Message]) -> set[str]:
    return {message.text for message in messages if message.role in ("user", "assistant")}


def fact_lines(
    part: Part, request: SentRequest, spoken: set[str], history: History, index: Index
) -> list[tuple[int, int, Fact]]:
    """The spans of facts in a part. What the user or the model said never counts as a retrieved fact."""
    if part.kind in ("tools", "tool_call", "facts") or part.text in spoken:
        return []

    from tierscope.context.fact_spans import fact_spans

    # A tool result cannot have come from a fact that was only created later.
    moment = request.at
    if part.turn and part.kind == "tool_result":
        moment = history.snapshot(history.turns[part.turn - 1].first).created_at or moment
    return fact_spans(index, part.text, request.owner or history.thread.owner, moment, request.source)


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
            fact=fact.id,
            collection=fact.collection,
            source=fact.source,
        )
        done, rest = end, structs.replace(rest, attachments=())
    if done < len(part.text) or not done:
        yield structs.replace(rest, text=part.text[done:])
