"""What a context cannot know, and why our count differs from the provider's."""

from collections.abc import Iterator

from tierscope.context.models import reported_tokens
from tierscope.context.tokens import Tokenizer
from tierscope_core.context import Part
from tierscope_core.history import History, Request
from tierscope_core.recordings import SentRequest

NOT_RECORDED = "No request of this turn is in the recording, so this is rebuilt from a checkpoint."


def rebuilt_notes(history: History, request: Request, parts: list[Part]) -> Iterator[str]:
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
    if keys := [part.name for part in parts if part.kind == "summary" and part.message is None and part.name]:
        yield f"The state key {', '.join(keys)} is assumed to have been sent."
    if hidden := sum(bool(history.snapshot(key).unreadable) for key in history.lineage):
        yield f"{hidden} snapshots cannot be read, so turns may be missing."


def recorded_notes(request: SentRequest, parts: list[Part]) -> Iterator[str]:
    reported = reported_tokens(request.reply)
    yield from request.notes
    if request.error:
        yield f"The call failed with {request.error}."
    elif request.reply is None and not request.standing:
        yield "No reply to this request is recorded."
    if reported is not None and (gap := reported - sum(part.tokens for part in parts)):
        yield (
            f"The provider counted {abs(gap):,} {'more' if gap > 0 else 'fewer'}: "
            "it frames messages and tool schemas in its own way."
        )


def counting_notes(parts: list[Part], tokenizer: Tokenizer, model: str | None) -> Iterator[str]:
    if parts and not tokenizer.exact:
        cause = (
            f"the tokenizer of {model} is not known" if model else "no model is named (set model, or --model)"
        )
        yield f"Counts are estimates by {tokenizer.encoding}: {cause}."
    if attachments := sorted({kind for part in parts for kind in part.attachments}):
        yield f"Not counted: {', '.join(attachments)}."
