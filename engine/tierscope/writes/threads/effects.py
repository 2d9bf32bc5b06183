"""What a plan shows of a change to a thread."""

from collections.abc import Iterator

from msgspec import structs

from tierscope.threads.conversations import Conversation
from tierscope.writes.threads.rewrite import Rewrites
from tierscope_core.bookmarks import path_name, value_at
from tierscope_core.kit.positions import moved
from tierscope_core.messages import Message, MessageDiff
from tierscope_core.plans import Effect
from tierscope_core.requests import Rewrite
from tierscope_core.threads import Thread


def rewrite_effects(rewrites: Rewrites) -> list[Effect]:
    """State changes come first, because a long plan is cut off. A shared message is listed once."""
    effects = [effect for each, rewrite in rewrites.items() for effect in _state_effects(rewrite, each)]
    for each, rewrite in rewrites.items():
        listed = set(effects)
        effects += [
            structs.replace(effect, detail=f"{effect.detail}, in the subgraph {each.ns}")
            if each.ns
            else effect
            for effect in message_effects(rewrite.thread, _diff(rewrite))
            if effect not in listed
        ]
    return effects


def _diff(rewrite: Rewrite) -> MessageDiff:
    seen = rewrite.seen
    return MessageDiff(
        added=tuple(message for _, message in rewrite.inserted),
        removed=tuple(seen[at] for at in sorted(rewrite.removed)),
        changed=tuple(structs.replace(seen[at], text=text) for at, text in rewrite.texts.items()),
        changed_from=tuple(seen[at] for at in rewrite.texts),
    )


def _state_effects(rewrite: Rewrite, conversation: Conversation) -> Iterator[Effect]:
    values = {
        path: (value_at(conversation.head.state, path), text) for path, text in rewrite.state_texts.items()
    }
    values |= {mark.path: (mark.value, moved(mark, mark.value, rewrite)) for mark in rewrite.bookmarks}
    for path, (before, after) in values.items():
        if before != after:
            yield Effect(
                action="add" if before is None else "change",
                what="state",
                id=path_name(path),
                where=rewrite.thread.id,
                owner=rewrite.thread.owner,
                before=None if before is None else str(before),
                after=str(after),
                detail=f"in the subgraph {conversation.ns}" if conversation.ns else None,
            )


def message_effects(thread: Thread, diff: MessageDiff) -> list[Effect]:
    pairs: list[tuple[Message | None, Message | None]] = [(message, None) for message in diff.removed]
    pairs += zip(diff.changed_from, diff.changed, strict=True)
    pairs += [(None, message) for message in diff.added]
    return [
        Effect(
            action="change" if before and after else "remove" if before else "add",
            what="message",
            id=message.id,
            where=thread.id,
            owner=thread.owner,
            before=before.full_text if before else None,
            after=after.full_text if after else None,
            detail=message.role,
        )
        for before, after in pairs
        if (message := after or before)
    ]
