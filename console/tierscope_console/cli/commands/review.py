"""`tierscope review …`."""

from typing import Annotated

from tierscope_console.cli import options
from tierscope_console.cli.call import Call
from tierscope_console.cli.options import argument, option
from tierscope_console.cli.output.rules import review_lines
from tierscope_console.cli.parsing import CommandGroup
from tierscope_console.cli.write_call import WriteCall

Ids = Annotated[list[str], argument("ID...", "Candidates' ids, as `review list` shows.")]

group = CommandGroup("What rules propose, for a person to approve. Alone, it lists them.", default="list")


@group.command("list")
def list_candidates(call: Call, owner: options.Owner = None, limit: options.Limit = None) -> None:
    """List the candidates with their evidence, oldest first."""
    items = [item for item in call.workspace.review.list() if owner in (None, item.owner)][:limit]
    nothing = "Nothing waits for review. `tierscope rules apply` fills the queue."
    call.answer(items, review_lines(items), if_empty=nothing)


@group.command("approve")
def approve(
    call: WriteCall,
    ids: Ids,
    text: Annotated[str | None, option("--text", "TEXT", "Write it in these words.")] = None,
) -> None:
    """Write candidates to their store as facts, and archive the facts that they replace."""
    call.apply(call.workspace.plan.review.approve(_whole(call, ids), text))


@group.command("reject")
def reject(call: WriteCall, ids: Ids) -> None:
    """Drop candidates. No rule proposes them again."""
    call.apply(call.workspace.plan.review.reject(_whole(call, ids)))


def _whole(call: WriteCall, ids: list[str]) -> list[str]:
    """With --yes, the plan itself insists on whole ids."""
    return ids if call.yes else [call.workspace.review.get(typed).id for typed in ids]
