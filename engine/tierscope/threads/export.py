"""A thread as one document."""

from tierscope_core.history import History, Life
from tierscope_core.safety.markdown import code, fenced
from tierscope_core.threads import ThreadState
from tierscope_core.util.to_json import to_json, to_plain

FORMAT_VERSION = 1


def thread_json(history: History, head: ThreadState) -> str:
    return to_json(
        {
            "format": "tierscope-thread",
            "version": FORMAT_VERSION,
            **to_plain(history.thread),
            "next": head.next,
            "messages": head.messages,
            "state": head.state,
            "unreadable": head.unreadable,
            "transcript": [
                {
                    **to_plain(life.message),
                    "turn": life.turn,
                    "status": life.status,
                    "snapshot": life.came.id,
                    "created_at": life.came.created_at,
                    "removed_in": life.went.id if life.went else None,
                }
                for life in history.lives
            ],
            "history": history.snapshots,
        }
    )


def thread_markdown(history: History, head: ThreadState) -> str:
    thread = history.thread
    blocks = [f"# Thread {code(thread.id)}"]
    if thread.owner:
        blocks.append(f"Owner: {code(thread.owner)}")
    if unreadable := [snapshot for snapshot in history.snapshots if snapshot.unreadable]:
        blocks.append(f"{len(unreadable)} snapshots are left out: {code(unreadable[-1].unreadable or '')}")
    for life in history.lives:
        blocks += [_heading(life), fenced(life.message.full_text, "text")]
    if head.state:
        blocks += ["## State", fenced(to_json(head.state), "json")]
    return "\n\n".join(blocks) + "\n"


def _heading(life: Life) -> str:
    message, said_at = life.message, life.came.created_at
    details = [
        message.role,
        message.name and code(message.name),
        life.turn and f"turn {life.turn}",
        said_at and f"{said_at:%Y-%m-%d %H:%M:%S} UTC",
        *map(code, message.attachments),
        life.status != "present" and life.status,
    ]
    return "## " + " · ".join(str(detail) for detail in details if detail)
