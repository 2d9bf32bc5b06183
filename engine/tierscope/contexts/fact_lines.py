"""Mark the lines of a recorded request that came from facts."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from tierscope.attached import Attached
from tierscope_core.context import Part
from tierscope_core.facts import Fact
from tierscope_core.history import History, Request
from tierscope_core.recordings import SentRequest


def with_fact_lines(
    parts: list[Part], request: SentRequest, state: Request, history: History, attached: Attached
) -> list[Part]:
    if not any(store.facts for store in attached.stores):
        return parts

    from tierscope.diagnosis.carried import fact_spans

    attached.index.update()
    owner = request.owner or history.thread.owner
    spoken = {message.text for message in state.messages if message.role in ("user", "assistant")}
    marked: list[Part] = []
    for part in parts:
        if not may_carry_facts(part, spoken):
            marked.append(part)
            continue
        # A fact that was made from a message later is not where that message came from.
        said = history.snapshot(history.turns[part.turn - 1].first).created_at if part.turn else None
        marked += _split(part, fact_spans(attached.index, part.text, owner, said or request.at))
    return marked


def may_carry_facts(part: Part, spoken: set[str]) -> bool:
    """People's own words and the model's are never a retrieved fact, however like one they read."""
    if part.kind in ("user", "assistant"):
        return part.text not in spoken
    return part.kind in ("system", "tool_result") or (part.kind == "summary" and part.turn is None)


def _split(part: Part, spans: Iterable[tuple[int, int, Fact]]) -> Iterator[Part]:
    done, rest = 0, part
    for start, end, fact in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start < done:
            continue
        # A bullet and a line end go with their fact, so that a list of facts leaves no crumbs between them.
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
