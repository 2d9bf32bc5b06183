"""Owners as lines of text."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from tierscope_console.cli.output.facts import fact_table
from tierscope_console.cli.output.tables import Column, table, time_cell
from tierscope_console.cli.output.terminal import details, phrase, section
from tierscope_console.cli.output.threads import thread_rows
from tierscope_console.views.memory import operation_text
from tierscope_console.views.text import QUIET, colour
from tierscope_console.views.units import age
from tierscope_core.util.plurals import counted

if TYPE_CHECKING:
    from tierscope import Owner, OwnerRecord


def owner_table(owners: Sequence["Owner"], now: datetime) -> Iterator[str]:
    return table(
        {
            Column("owner", "$primary"): owner.id,
            Column("threads", number=True): owner.threads,
            Column("facts", number=True): owner.facts,
            Column("age", number=True): age(owner.last_seen, now),
            Column("last seen", QUIET): time_cell(owner.last_seen),
        }
        for owner in owners
    )


def owner_lines(record: "OwnerRecord", now: datetime) -> Iterator[str]:
    held = details(counted(len(record.threads), "thread"), counted(len(record.facts), "fact"))
    yield f"{phrase(record.id, 'bold')}  {phrase(held, QUIET)}"
    yield from section("Threads", table(thread_rows(record.threads, now)))
    yield from section("Facts", fact_table(record.facts, now))
    events = (
        {
            Column("at", QUIET): time_cell(event.at),
            Column("thread", "$primary", shrinks=True): event.thread,
            Column("turn", number=True): event.turn,
            Column("what"): (event.what, colour(event.what if event.operation else "user")),
            Column("text"): operation_text(event.operation) if event.operation else event.text,
        }
        for event in record.timeline
    )
    yield from section("Timeline", table(events))
