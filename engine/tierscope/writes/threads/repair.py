"""What a repair changes: copies of the history, empty replies, failed summaries and unpaired tool calls."""

import uuid

from msgspec import structs

from tierscope.threads.conversations import Conversation
from tierscope.threads.summaries import quoted_summary
from tierscope.writes.threads.rewrite import Rewrites
from tierscope_core.kit.tool_pairs import dangling_calls, orphaned_results
from tierscope_core.messages import Message
from tierscope_core.requests import Rewrite

MISSING_RESULT = "Error: this tool call was never run, so it has no result."
MISSING_REPLY = "(No reply was given.)"
"""An empty reply gets this text. Removing it would put two user messages in a row, which can fail too."""


def repaired(unchanged: Rewrites) -> Rewrites:
    tidied = {each: _with_texts_mended(rewrite, each) for each, rewrite in unchanged.items()}
    top = next(iter(tidied.values()))
    return {each: _with_calls_paired(_matching_top(rewrite, top), each) for each, rewrite in tidied.items()}


def _with_texts_mended(unchanged: Rewrite, conversation: Conversation) -> Rewrite:
    copies = conversation.repeats.positions
    texts = {
        at: MISSING_REPLY for at, m in enumerate(unchanged.seen) if m.is_empty_reply and at not in copies
    }
    state_texts = {}
    for summary in conversation.failed_summaries:
        if lost := conversation.replaced_by(summary):
            if isinstance(summary.place, int):
                texts[summary.place] = quoted_summary(lost)
            else:
                state_texts[summary.place] = quoted_summary(lost)
    return structs.replace(unchanged, removed=copies, texts=texts, state_texts=state_texts)


def _matching_top(rewrite: Rewrite, top: Rewrite) -> Rewrite:
    """Repeat the top graph's changes in a subgraph, which would otherwise hand the old messages back."""
    kept = {message.id for at, message in enumerate(top.seen) if at not in top.removed}
    gone = {top.seen[at].id for at in top.removed} - kept - {None}
    texts = {top.seen[at].id: text for at, text in top.texts.items() if top.seen[at].id}
    removed = rewrite.removed | {at for at, message in enumerate(rewrite.seen) if message.id in gone}
    same = {at: texts[m.id] for at, m in enumerate(rewrite.seen) if m.id in texts and at not in removed}
    return structs.replace(rewrite, removed=removed, texts=rewrite.texts | same)


def _with_calls_paired(rewrite: Rewrite, conversation: Conversation) -> Rewrite:
    places = [at for at in range(len(rewrite.seen)) if at not in rewrite.removed]
    messages = [rewrite.seen[at] for at in places]
    orphans = list(orphaned_results(messages))
    strays = {messages[at].tool_call_id: messages[at] for at in orphans}
    inserted = []
    for at, call in dangling_calls(messages, running=conversation.is_running):
        error = Message(
            id=None, role="tool", text=MISSING_RESULT, name=call.name, tool_call_id=call.id, failed=True
        )
        # Every copy of the conversation must give the result the same id, or a merge would double it.
        asking = next(message for message in reversed(messages[:at]) if message.role != "tool")
        key = str(uuid.uuid5(uuid.NAMESPACE_OID, ascii((asking.id, call.id))))
        # A result that merely stands in the wrong place is moved, not replaced by an error.
        inserted.append((places[at - 1] + 1, structs.replace(strays.get(call.id, error), id=key)))
    removed = rewrite.removed | {places[at] for at in orphans}
    return structs.replace(rewrite, removed=removed, inserted=tuple(inserted))
