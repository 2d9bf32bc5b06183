"""Forgetting, from any tab."""

from tierscope import Workspace
from tierscope_console.tui.writing.request import Attempt, Field, Write, asking
from tierscope_core.plans import Plan


def forget(workspace: Workspace) -> Write:
    def plan(attempt: Attempt) -> Plan:
        return workspace.plan.forget(
            text=attempt.typed["text"] or None,
            owner=attempt.typed["owner"].strip() or None,
            accept=[name.strip() for name in attempt.typed["accept"].split(",")],
            force=attempt.force,
            progress=attempt.progress,
        )

    form = asking(
        "Forget",
        Field("text", "A text", hint="a literal, in any letter case"),
        Field("owner", "Or an owner", hint="all their threads and facts"),
        Field("accept", "Accept", hint="names of leftovers, with commas between"),
        about="Erases it from every tier, from history and from the journal. There is no undo.",
    )
    return Write(plan, form)
