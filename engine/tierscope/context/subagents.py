"""The requests that subagents made during a turn."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tierscope_core.history import History, Request
from tierscope_core.messages import Message
from tierscope_core.recordings import SentRequest
from tierscope_core.util.groups import grouped


class Delegated(NamedTuple):
    """A subagent's last request. At least one of `state` and `sent` is known."""

    name: str
    history: History
    state: Request | None
    sent: SentRequest | None


def subagents(history: History, number: int, recorded: Sequence[SentRequest]) -> Iterator[Delegated]:
    """`recorded` are the turn's requests. A subgraph that gave the turn's own reply is the agent itself."""
    if not number:
        return
    turn, own = history.turns[number - 1], history.snapshot(history.head).ns
    calls = [call for _, reply in turn.replies for call in reply.tool_calls]
    inner = (s for s in history.snapshots if s.ns not in ("", own) and s.turn == number and not s.abandoned)
    left = [request for request in recorded if _task(request.messages)]

    def caller(task: str) -> str | None:
        given = (
            c for c in calls if isinstance(c.args, dict) and any(_passes(v, task) for v in c.args.values())
        )
        return next((str(call.args.get("subagent_type") or call.name) for call in given), None)

    spaces = {snapshot.ns for snapshot in inner}
    for ns, snapshots in grouped((s for s in history.snapshots if s.ns in spaces), lambda s: s.ns).items():
        its = History(history.thread, [history.step(s.id) for s in snapshots if (s.turn or 0) <= number])
        state = its.request(len(its.turns))
        task = _task(state.messages)
        is_the_agent = state.reply and any(state.reply == reply for _, reply in turn.replies[-1:])
        if state.reply and task and not (is_the_agent and turn.message and task == turn.message.text):
            same = [
                r
                for r in left
                if r.reply and r.reply.full_text == state.reply.full_text and _task(r.messages) == task
            ]
            left = [request for request in left if _task(request.messages) != task]
            yield Delegated(caller(task) or ns.partition(":")[0], its, state, same[-1] if same else None)
    for task, same in grouped(left, lambda request: _task(request.messages)).items():
        if (name := caller(task)) and not (turn.message and task == turn.message.text):
            yield Delegated(name, history, None, same[-1])


def _task(messages: Sequence[Message]) -> str:
    return next((message.text for message in reversed(messages) if message.starts_turn), "")


def _passes(argument: object, task: str) -> bool:
    return (
        isinstance(argument, str) and 2 * len(argument) > len(task.strip()) // 2 and argument.strip() in task
    )
