"""The form that forgets a text or an owner."""

from tierscope import Plan, Workspace
from tierscope_console.tui.writes.request import FormField, Submission, WriteRequest, fixed_form


def forget(workspace: Workspace) -> WriteRequest:
    def plan(submission: Submission) -> Plan:
        return workspace.plan.forget(
            text=submission.typed["text"] or None,
            owner=submission.typed["owner"].strip() or None,
            accept=[name.strip() for name in submission.typed["accept"].split(",")],
            force=submission.force,
            progress=submission.progress,
        )

    form = fixed_form(
        "Forget",
        FormField("text", "A text", hint="a literal, in any letter case"),
        FormField("owner", "Or an owner", hint="all their threads and facts"),
        FormField("accept", "Accept", hint="names of leftovers, with commas between"),
        about="Erases it from every tier, from history and from the journal. There is no undo.",
    )
    return WriteRequest(plan, form)
