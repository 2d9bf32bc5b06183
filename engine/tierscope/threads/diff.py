"""The difference between two snapshots."""

from msgspec import structs

from tierscope_core.errors import Unreadable
from tierscope_core.messages import diff_messages
from tierscope_core.threads import ThreadDiff, ThreadState


def diff_states(before: ThreadState | None, after: ThreadState) -> ThreadDiff:
    for side in (before, after):
        if side and side.unreadable:
            raise Unreadable(f"Snapshot {side.id} cannot be compared: {side.unreadable}")
    messages = diff_messages(before.messages if before else (), after.messages)
    sides = {"before": before.state if before else {}, "after": after.state}
    state = {}
    for key in {**sides["before"], **sides["after"]}:
        values = {side: held[key] for side, held in sides.items() if key in held}
        if len(values) == 1 or values["before"] != values["after"]:
            state[key] = values
    return ThreadDiff(
        thread=after.thread,
        a=before.id if before else None,
        b=after.id,
        state=state,
        **structs.asdict(messages),
    )
