"""The journal's rows. An operation has one part for each writer that it touches."""

import getpass
import json
import os
import socket
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import ClassVar, Literal

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from tierscope.state.database import StateDatabase
from tierscope.state.schema import chunks, operations, parts, tombstones
from tierscope.state.tombstones import add_tombstones, operations_that_left
from tierscope_core.kit.spool import Spool
from tierscope_core.plans import Change, Effect, Plan, Target, Tombstone

PartState = Literal["waiting", "applying", "partly", "applied", "undoing", "undone"]
"""`applying` and `undoing` are saved before the write. After a kill, only the store can tell how it went."""


class OperationPart(Struct, frozen=True):
    number: int
    target: Target
    format: int
    state: PartState


class Operation(Struct, frozen=True, kw_only=True):
    id: str
    at: datetime
    summary: str
    undone: bool
    who: str
    reason: str | None
    status: Literal["applied", "partial", "undone", "unsettled"]
    """`partial`: only some stores were written. `unsettled`: it was cut short, and the result is unknown."""
    stores: tuple[str, ...]
    no_undo: str | None
    """Why it cannot be undone."""
    undone_at: datetime | None
    undone_by: str | None
    undo_reason: str | None
    parts: tuple[OperationPart, ...]

    not_in_json: ClassVar[tuple[str, ...]] = ("parts",)

    @property
    def recovery_hint(self) -> str | None:
        """What to do about an operation that was cut short."""
        if self.status in ("applied", "undone"):
            return None
        if self.no_undo:
            return f"Operation {self.id} was cut short. Run its command again to complete it."
        if self.status == "unsettled":
            return (
                f"Operation {self.id} was cut short, and its stores cannot tell whether it was written. "
                f"Compare them with `tierscope journal show {self.id}`."
            )
        return partial_hint(self.id)

    def parts_to_undo(self) -> list[OperationPart]:
        return [part for part in reversed(self.parts) if part.state not in ("waiting", "undone")]

    def parts_to_finish(self) -> list[OperationPart]:
        return [part for part in self.parts if part.state in ("waiting", "partly", "undone")]


def partial_hint(operation: str) -> str:
    return (
        f"Operation {operation} stands in only some of its stores or rows. "
        f"Run `tierscope journal finish {operation}` or `tierscope undo {operation}`."
    )


def new_operation_id() -> str:
    return os.urandom(4).hex()


class OperationLog:
    def __init__(self, state: StateDatabase, stores: Collection[str]) -> None:
        """`stores` are the identities of the attached stores."""
        self._state = state
        self._stores = stores

    def read(self, *, all_stores: bool = False) -> list[Operation]:
        """The operations on the attached stores, newest first. `all_stores` adds those on other stores."""
        if not self._state.exists:
            return []
        wanted = sa.select(parts.c.operation).where(
            sa.true() if all_stores else parts.c.store.in_(self._stores)
        )
        columns = [column for column in operations.c if column is not operations.c.effects]
        with self._state.transaction(write=False) as connection:
            found: dict[str, list[OperationPart]] = {}
            query = sa.select(parts).where(parts.c.operation.in_(wanted)).order_by(parts.c.number)
            for row in connection.execute(query):
                part = OperationPart(row.number, Target(row.store, row.part), row.format, row.state)
                found.setdefault(row.operation, []).append(part)
            query = (
                sa.select(*columns).where(operations.c.id.in_(wanted)).order_by(operations.c.number.desc())
            )
            return [_operation(row._mapping, found[row.id]) for row in connection.execute(query)]

    def effects(self, operation: str) -> tuple[Effect, ...]:
        with self._state.transaction(write=False) as connection:
            packed = connection.scalar(sa.select(operations.c.effects).where(operations.c.id == operation))
        return msgspec.convert(json.loads(packed), tuple[Effect, ...]) if packed else ()

    def fact_changes(self) -> list[tuple[datetime, Effect]]:
        """What the operations and their undoing did to facts, oldest first."""
        found = []
        for operation in self.read():
            if operation.status in ("applied", "undone"):
                effects = [effect for effect in self.effects(operation.id) if effect.what == "fact"]
                found += [(operation.at, effect) for effect in effects]
                found += [(at, effect.reversed()) for effect in effects if (at := operation.undone_at)]
        return sorted(found, key=lambda change: change[0])

    def change(self, part: OperationPart) -> Change:
        query = sa.select(chunks.c.data).where(chunks.c.part == part.number).order_by(chunks.c.number)
        with self._state.transaction(write=False) as connection:
            data = Spool(connection.scalars(query))
        cut_short = part.state in ("applying", "partly", "undoing")
        return Change(format=part.format, data=data, cut_short=cut_short)

    def record(self, operation: str, plan: Plan, reason: str | None) -> list[int]:
        """Save the plan's rows, before any store is written. Return the numbers of its parts."""
        keep = plan.undo != "never"
        with self._state.transaction() as connection:
            connection.execute(
                operations.insert().values(
                    id=operation,
                    at=_now(),
                    who=_who(),
                    summary=plan.summary,
                    reason=reason,
                    # Not msgspec's encoder, which refuses the lone surrogates that stored text may hold.
                    effects=json.dumps(msgspec.to_builtins(plan.effects)).encode() if keep else None,
                    dropped=None if keep else "nothing of what it removed was kept",
                )
            )
            numbers = []
            for target, change in plan.work.changes:
                row = {
                    "store": target.store,
                    "part": target.part,
                    "format": change.format,
                    "state": "waiting",
                }
                inserted = connection.execute(parts.insert().values(operation=operation, **row))
                numbers.append(inserted.lastrowid)
                for chunk in change.data if keep else ():
                    connection.execute(chunks.insert(), {"part": numbers[-1], "data": chunk})
            add_tombstones(
                connection, operation, (target.store for target, _ in plan.work.changes), plan.work.tombstones
            )
        return numbers

    def mark(self, part: int, state: PartState) -> None:
        self._execute(parts.update().where(parts.c.number == part).values(state=state))

    def complete_forget(self, forgotten: Tombstone) -> None:
        """Mark a forget as applied, with any earlier one of the same thing that was cut short."""
        stores = self._stores
        with self._state.transaction() as connection:
            if not operations_that_left(connection, forgotten):
                add_tombstones(
                    connection, "", stores, [forgotten]
                )  # it changed no row, so it has no operation
            alike = parts.c.operation.in_(operations_that_left(connection, forgotten)) & parts.c.store.in_(
                stores
            )
            connection.execute(parts.update().where(alike).values(state="applied"))

    def mark_undone(self, operation: str, reason: str | None) -> None:
        undone = {"undone_at": _now(), "undone_by": _who(), "undo_reason": reason}
        self._execute(
            operations.update().where(operations.c.id == operation).values(undone),
            tombstones.delete().where(tombstones.c.operation == operation),
        )

    def discard(self, operation: str) -> None:
        """Remove an operation that left no trace in any store."""
        self._execute(
            operations.delete().where(operations.c.id == operation),
            tombstones.delete().where(tombstones.c.operation == operation),
        )

    def remove(self, ids: Iterable[str]) -> None:
        """Remove operations and their bytes. Their tombstones stay."""
        self._execute(*(operations.delete().where(operations.c.id == operation) for operation in ids))
        self._state.vacuum()

    def drop_undo_data(self, ids: Iterable[str], why: str) -> None:
        """The operations stay in the journal, and `why` says why they can no longer be undone."""
        for operation in ids:
            self._execute(
                chunks.delete().where(
                    chunks.c.part.in_(sa.select(parts.c.number).filter_by(operation=operation))
                ),
                operations.update().where(operations.c.id == operation).values(effects=None, dropped=why),
            )

    def redact(self, operation: Operation, blanked: Callable[[str], str]) -> None:
        """Pass each of the operation's own texts through `blanked`."""
        names = ("summary", "reason", "who", "undo_reason", "undone_by")
        texts = {name: text for name in names if (text := getattr(operation, name))}
        if changed := {name: blanked(text) for name, text in texts.items() if blanked(text) != text}:
            self._execute(operations.update().where(operations.c.id == operation.id).values(changed))

    def _execute(self, *statements: sa.Executable) -> None:
        with self._state.transaction() as connection:
            for statement in statements:
                connection.execute(statement)


def _operation(row: sa.RowMapping, its_parts: Sequence[OperationPart]) -> Operation:
    states = {part.state for part in its_parts}
    status: Literal["applied", "partial", "undone", "unsettled"] = "partial"
    if states & {"applying", "undoing"}:
        status = "unsettled"
    elif states == {"applied"}:
        status = "applied"
    elif "undone" in states and not states & {"applied", "partly"}:
        status = "undone"
    return Operation(
        id=row["id"],
        at=datetime.fromisoformat(row["at"]),
        summary=row["summary"],
        undone=status == "undone",
        who=row["who"],
        reason=row["reason"],
        status=status,
        stores=tuple(dict.fromkeys(part.target.store for part in its_parts)),
        no_undo=row["dropped"],
        undone_at=row["undone_at"] and datetime.fromisoformat(row["undone_at"]),
        undone_by=row["undone_by"],
        undo_reason=row["undo_reason"],
        parts=tuple(its_parts),
    )


def _now() -> str:
    """The journal records the real time, whatever `--now` says."""
    return datetime.now(UTC).isoformat()


def _who() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = f"uid {os.getuid()}"
    return f"{user}@{socket.gethostname()}"
