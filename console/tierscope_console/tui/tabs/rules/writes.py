"""The writes of the Rules tab."""

from tierscope import Workspace
from tierscope_console.tui.tabs.rules.items import RuleItem
from tierscope_console.tui.writes.request import FormField, Submission, WriteRequest, fixed_form
from tierscope_core.plans import Plan


def apply(workspace: Workspace) -> WriteRequest:
    return WriteRequest(
        lambda submission: (
            workspace.rules.plan(progress=submission.progress).prepare(submission.progress).plan
        )
    )


def approve(workspace: Workspace, item: RuleItem) -> WriteRequest:
    return WriteRequest(lambda _: workspace.plan.review.approve([item.id]))


def edit_and_approve(workspace: Workspace, item: RuleItem) -> WriteRequest:
    def plan(submission: Submission) -> Plan:
        text = submission.typed["text"] if "text" in submission.changed else None
        return workspace.plan.review.approve([item.id], text=text)

    return WriteRequest(
        plan, fixed_form("Edit and approve", FormField("text", "Text", item.text, kind="text"))
    )


def reject(workspace: Workspace, item: RuleItem) -> WriteRequest:
    return WriteRequest(lambda _: workspace.plan.review.reject([item.id]))


def restore(workspace: Workspace, item: RuleItem) -> WriteRequest:
    return WriteRequest(lambda _: workspace.plan.archive.restore([item.archived or item.id]))
