"""The size of what a thread sends to the model as it stands. Tokens are counted only on demand."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import structs

from tierscope.context.models import model_for, reported_tokens
from tierscope.context.parts import block_parts, summary_parts
from tierscope.context.prices import window_of
from tierscope.context.tokens import COUNTED_WHOLE, tokenizer_for
from tierscope.threads.conversations import Conversation
from tierscope_core.history import Request
from tierscope_core.messages import Message
from tierscope_core.recordings import SentRequest
from tierscope_core.settings import Settings


def max_tokens(text: str) -> int:
    """An upper bound that needs no tokenizer: no token is shorter than a byte."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


class RequestSize:
    """Measures the last request, or the head's messages if some were removed or edited since.

    Messages that the agent keeps in its state but hides behind a summary do not count.
    """

    def __init__(self, conversation: Conversation, last: Request | SentRequest, settings: Settings) -> None:
        history = conversation.history
        self._model, self._settings = model_for(history, last, None, settings)
        state = history.request(len(history.turns))
        since = history.lineage[history.lineage.index(state.snapshot) + 1 :]
        if any(history.change(key).removed or history.change(key).changed for key in since):
            head = history.head
            last = Request(head, tuple(history.messages_at(head)), history.summaries_at(head), None)
        if isinstance(last, Request) and conversation.hidden:
            kept = {str(s.place[0]): s.text for s in conversation.summaries if not isinstance(s.place, int)}
            last = structs.replace(last, messages=last.messages[conversation.hidden :], summaries=kept)
        self.snapshot = last.snapshot if isinstance(last, Request) else state.snapshot
        self.recorded = isinstance(last, SentRequest)
        self.messages: Sequence[Message] = last.messages
        self.reported = reported_tokens(last.reply) or None
        beside = block_parts(last) if isinstance(last, SentRequest) else summary_parts(last)
        self._texts = [*(message.full_text for message in last.messages), *(part.text for part in beside)]

    @cached_property
    def window(self) -> int | None:
        return window_of(self._model, self._settings)

    @cached_property
    def max_tokens(self) -> int:
        return self.reported or sum(map(max_tokens, self._texts))

    @cached_property
    def tokens(self) -> int:
        """The model's own count comes first, because the agent may trim what the state holds."""
        return self.reported or self.counted

    @cached_property
    def counted(self) -> int:
        return sum(self.count(self._texts))

    @property
    def is_sampled(self) -> bool:
        return any(len(text) > COUNTED_WHOLE for text in self._texts)

    def count(self, texts: Sequence[str]) -> list[int]:
        return tokenizer_for(self._model).count(texts)
