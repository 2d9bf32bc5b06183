"""Which model a request went to, and what it reported."""

from msgspec import structs

from tierscope_core.history import History, Request
from tierscope_core.messages import Message
from tierscope_core.recordings import SentRequest
from tierscope_core.settings import Settings


def model_for(
    history: History, request: Request | SentRequest | None, asked: str | None, settings: Settings
) -> tuple[str | None, Settings]:
    """Return the model to count for, and the settings with the window and price that fit it."""
    if asked and asked != settings.model:
        # The window and price in the settings describe the settings' own model, and no other.
        return asked, structs.replace(settings, window=None, input_price=None) if settings.model else settings
    replies = (message for turn in reversed(history.turns) for _, message in reversed(turn.replies))
    if isinstance(request, SentRequest):
        settings = structs.replace(settings, window=settings.window or request.window)
    named = model_named_by(request) or next((message.model for message in replies if message.model), None)
    return settings.model or named or _model_of_run(history, request), settings


def model_named_by(request: Request | SentRequest | None) -> str | None:
    """The model that this request or its reply names."""
    named = request.reply.model if request and request.reply else None
    return named or (request.model if isinstance(request, SentRequest) else None)


def _model_of_run(history: History, request: Request | SentRequest | None) -> str | None:
    at = request.snapshot if request and request.snapshot in history else history.head
    return next(filter(None, (history.snapshot(key).model for key in reversed(history.ancestry(at)))), None)


def reported_tokens(reply: Message | None) -> int | None:
    return reply.usage.input_tokens if reply and reply.usage else None
