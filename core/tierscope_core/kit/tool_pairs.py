"""Tool calls and their results. Providers reject a history in which either lacks the other."""

from collections.abc import Iterator, Sequence

from tierscope_core.messages import Message, ToolCall


def dangling_calls(messages: Sequence[Message], *, running: bool) -> Iterator[tuple[int, ToolCall]]:
    """Each call with no result, and where its result belongs.

    While the thread is `running`, the calls at its very end are only pending.
    """
    for at, message in enumerate(messages):
        end = _after_results(messages, at) if message.tool_calls else at
        if not (running and end == len(messages)):
            answered = {result.tool_call_id for result in messages[at + 1 : end]}
            yield from ((end, call) for call in message.tool_calls if call.id and call.id not in answered)


def orphaned_results(messages: Sequence[Message]) -> Iterator[int]:
    """The position of each result that does not follow its call."""
    asked: set[str | None] = set()
    for at, message in enumerate(messages):
        if message.role != "tool":
            asked = {call.id for call in message.tool_calls}
        elif message.tool_call_id and message.tool_call_id not in asked:
            yield at


def exchange_of(messages: Sequence[Message], position: int) -> range:
    """The call and all its results, if the message is one of them; else the message alone."""
    start = position
    while start and messages[start].role == "tool":
        start -= 1
    if not messages[start].tool_calls:
        return range(position, position + 1)
    return range(start, _after_results(messages, start))


def _after_results(messages: Sequence[Message], call: int) -> int:
    return next((at for at in range(call + 1, len(messages)) if messages[at].role != "tool"), len(messages))
