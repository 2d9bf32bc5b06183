"""`tierscope review …`."""

from typing import Annotated

import typer

from tierscope_console.cli import options, terminal
from tierscope_console.cli.common import Call, command
from tierscope_console.cli.parsing import ListingGroup
from tierscope_console.cli.writing import WritingCall

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Candidates' ids, as `review list` shows.")]

app = typer.Typer(cls=ListingGroup, help="What rules propose, for a person to approve. Alone, it lists them.")


@command(app, "list")
def list_candidates(call: Call, owner: options.Owner = None, limit: options.Limit = None) -> None:
    """List the candidates with their evidence, oldest first."""
    from tierscope_console.cli import rule_views

    items = [item for item in call.workspace.review.list() if owner in (None, item.owner)][:limit]
    call.answer(items, rule_views.review_lines(items))
    if not items and not call.json:
        terminal.tell("Nothing waits for review. `tierscope rules apply` fills the queue.")


@command(app, "approve")
def approve(
    call: WritingCall,
    ids: Ids,
    text: Annotated[
        str | None, typer.Option("--text", metavar="TEXT", help="Write it in these words.")
    ] = None,
) -> None:
    """Write candidates to their store as facts, and archive the facts that they replace."""
    call.carry_out(call.workspace.plan.review.approve(_whole(call, ids), text))


@command(app, "reject")
def reject(call: WritingCall, ids: Ids) -> None:
    """Drop candidates. No rule proposes them again."""
    call.carry_out(call.workspace.plan.review.reject(_whole(call, ids)))


def _whole(call: WritingCall, ids: list[str]) -> list[str]:
    """With --yes, the plan itself insists on whole ids."""
    return ids if call.yes else [call.workspace.review.get(typed).id for typed in ids]
