"""The writes of the Rules tab."""

from tierscope import Workspace
from tierscope_console.tui.rules.items import Item
from tierscope_console.tui.writing.request import Attempt, Field, Write, asking
from tierscope_core.plans import Plan


def apply(workspace: Workspace) -> Write:
    return Write(
        lambda attempt: workspace.rules.plan(progress=attempt.progress).prepare(attempt.progress).plan
    )


def approve(workspace: Workspace, item: Item) -> Write:
    return Write(lambda _: workspace.plan.review.approve([item.id]))


def edit_and_approve(workspace: Workspace, item: Item) -> Write:
    def plan(attempt: Attempt) -> Plan:
        text = attempt.typed["text"] if "text" in attempt.changed else None
        return workspace.plan.review.approve([item.id], text=text)

    return Write(plan, asking("Edit and approve", Field("text", "Text", item.text, kind="text")))


def reject(workspace: Workspace, item: Item) -> Write:
    return Write(lambda _: workspace.plan.review.reject([item.id]))


def restore(workspace: Workspace, item: Item) -> Write:
    return Write(lambda _: workspace.plan.archive.restore([item.archived or item.id]))
