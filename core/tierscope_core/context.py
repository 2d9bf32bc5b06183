"""Tier 1: one request to the model."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

PartKind = Literal["system", "tools", "facts", "summary", "user", "assistant", "tool_call", "tool_result"]


class Part(Struct, frozen=True, kw_only=True):
    kind: PartKind
    text: str
    tokens: int
    name: str | None = None
    """The tool, or the state key of a summary."""
    message: str | None = None
    turn: int | None = None
    """The turn in which it was said."""
    attachments: tuple[str, ...] = ()
    """Content that is not text, and is not counted."""
    fact: str | None = None
    """The id of the fact that this line came from."""
    collection: str | None = None
    source: str | None = None
    """The location of the store that holds that fact."""


class Context(Struct, frozen=True, kw_only=True):
    thread: str
    turn: int
    """From 1; 0 in a thread that has no user message."""
    turns: int
    snapshot: str
    """The snapshot that the request was made from."""
    created_at: datetime | None
    origin: Literal["recorded", "reconstructed"]
    model: str | None
    tokens: int
    """The sum over `parts`."""
    exact: bool
    """True only for a recorded request, all of which the model's own tokenizer could count."""
    tokenizer: str
    tokens_by_kind: dict[str, int]
    reported_tokens: int | None
    window: int | None
    """The most input tokens that the model accepts."""
    cost: float | None
    """Of the request's input, in US dollars: by `reported_tokens` if there are any, else by `tokens`."""
    parts: tuple[Part, ...]
    reply: str | None
    """What the model answered. It is no part of the request."""
    notes: tuple[str, ...]
    """What cannot be known, and why our count differs from the reported one."""
    trimmed: tuple[Part, ...] = ()
    """What the state held and the request lacked, whole or in part. Only a recording can tell."""
    history_assumed: bool = False
    """The request is recorded but for the messages of earlier turns, which may have been fewer or more."""
    agent: str | None = None
    """The subagent that made this request, if it was not the agent itself."""
    subagents: tuple["Context", ...] = ()
    """The last request of each subagent that the turn handed work to."""

    @property
    def sent_tokens(self) -> int:
        """The size of the request. The provider's count comes first, as the agent may add or trim."""
        return self.reported_tokens or self.tokens


class FactUse(Struct, frozen=True, kw_only=True):
    """A recorded request that carried a fact."""

    thread: str
    turn: int | None
    """None on an abandoned branch, or in a thread that has been deleted."""
    at: datetime | None
    owner: str | None


class TurnUsage(Struct, frozen=True, kw_only=True):
    turn: int
    tokens: int
    """In the turn's last request."""
    reported_tokens: int | None
    requests: int
    input_tokens: int
    """Over all the turn's requests."""
    history_tokens: int
    """The share of `input_tokens` that was said in earlier turns."""


class ThreadUsage(Struct, frozen=True, kw_only=True):
    """What a thread's requests have cost, turn by turn."""

    thread: str
    model: str | None
    exact: bool
    turns: tuple[TurnUsage, ...]
    input_tokens: int
    history_tokens: int
    input_cost: float | None
    history_cost: float | None
    """The total paid so far for carrying history, at the list price, without cache discounts."""
