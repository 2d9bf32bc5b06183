"""`tierscope facts duplicates` and `tierscope facts conflicts`."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import typer

from tierscope_console.cli import options, terminal
from tierscope_console.cli.common import Call, command
from tierscope_console.cli.facts import explain_nothing

if TYPE_CHECKING:
    from tierscope import FactGroup

_UNOWNED = "Facts are compared only where an owner or another scope says whose they are."


def register(group: typer.Typer) -> None:
    command(group, "duplicates")(list_duplicates)
    command(group, "conflicts")(list_conflicts)


def list_duplicates(call: Call, collection: options.Collection = None, owner: options.Owner = None) -> None:
    """Find the facts of one owner that say the same."""
    with terminal.progress() as progress:
        groups = call.workspace.facts.duplicates(collection=collection, owner=owner, progress=progress)
    call.answer(groups, _lines(groups, call.workspace.now(), "copy"))
    if not groups:
        explain_nothing(call, f"No duplicates were found. {_UNOWNED}")


def list_conflicts(call: Call, collection: options.Collection = None, owner: options.Owner = None) -> None:
    """Find the facts of one owner that contradict or replace each other."""
    with terminal.progress() as progress:
        groups = call.workspace.facts.conflicts(collection=collection, owner=owner, progress=progress)
    call.answer(groups, _lines(groups, call.workspace.now(), "superseded"))
    if not groups:
        explain_nothing(call, f"No conflicts were found. {_UNOWNED}")


def _lines(groups: Sequence["FactGroup"], now: datetime, removable: str) -> Iterator[str]:
    from tierscope_console import wording

    for number, group in enumerate(groups):
        if number:
            yield ""
        heading = terminal.phrase(group.reason, "bold" if group.sure else "")
        place = terminal.details(
            group.owner or "no owner", group.collection, None if group.sure else "unsure"
        )
        yield f"{heading}  {place}"
        can_go = set(group.removable)
        for fact in group.facts:
            state = "pinned" if fact.pinned else removable if fact.id in can_go else None
            about = terminal.details(wording.age(fact.created_at, now), state)
            yield f"  {terminal.phrase(fact.id, 'cyan')}  {about}"
            yield from terminal.block(fact.text or "", prefix="    ")
