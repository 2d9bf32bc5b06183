"""A reply with no content, as a content filter leaves. Some providers then reject every later request."""

from collections.abc import Iterator

from tierscope.doctor.check import Check, Finding, Severity, ThreadView
from tierscope.doctor.thread_view import ends_in_empty_reply
from tierscope_core.util.plurals import counted


class EmptyReply(Check):
    name, tier = "empty-reply", 2
    title = "Empty assistant messages"
    advice = "When the model returns nothing, ask again or store a short text in its place."

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        # A store that tierscope only reads may keep a reply's parts as messages of their own.
        for each in view.conversations if view.writable else ():
            if not (empty := [message for message in each.sent if message.is_empty_reply]):
                continue
            severity: Severity
            if not ends_in_empty_reply(each.sent):
                severity, harm = "info", "The model has answered since, but other providers reject that."
            elif view.head.errors:
                severity, harm = "error", "Some providers reject such a history, and the last run failed."
            else:
                severity, harm = "warning", "Some providers will reject the next request."
            yield self.on_thread(
                view,
                f"{each.title} holds {counted(len(empty), 'empty assistant message')}. {harm}",
                severity=severity,
                fix=view.repair(),
                key=[message.id for message in empty],
                **view.place(empty[0]),
            )
            return
