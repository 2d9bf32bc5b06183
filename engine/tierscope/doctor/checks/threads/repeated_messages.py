"""A history that is copied into itself, so that the model reads the same turns again and again."""

from collections.abc import Iterator

from tierscope.doctor.check import Check, Finding, ThreadView

_CAUSES = {
    True: " A node or a subgraph returns the messages that it was given, and they are appended.",
    False: " They came with a run's input, or from a run that was saved in one step.",
    None: "",
}


class RepeatedMessages(Check):
    name, tier = "repeated-messages", 2
    title = "History copied into itself"
    advice = "Send and return only the new messages, or keep their ids and merge them with `add_messages`."

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        if not view.checkpointed:
            return
        if found := next((each for each in view.conversations if each.repeats.positions), None):
            copies, by_node = found.repeats
            yield self.on_thread(
                view,
                f"{found.title} holds {len(found.messages):,} messages, "
                f"and copies of earlier ones make up {len(copies):,} of them.{_CAUSES[by_node]}",
                fix=view.repair(),
                **view.place(found.messages[min(copies)]),
            )
