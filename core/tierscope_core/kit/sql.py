"""Pieces of plain SQL that carry their values, for `Database.rows`. They spare a reader SQLAlchemy."""

from collections.abc import Iterable
from typing import NamedTuple

_LONGEST_PATTERN = 200


class Sql(NamedTuple):
    text: str
    """Has a `?` for each value, and no other."""
    values: tuple[object, ...] = ()

    def bound(self) -> tuple[str, dict[str, object]]:
        """The arguments of `Database.rows`."""
        first, *rest = self.text.split("?")
        text = first + "".join(f":v{at}{part}" for at, part in enumerate(rest))
        return text, {f"v{at}": value for at, value in enumerate(self.values)}


TRUE, FALSE = Sql("1 = 1"), Sql("1 = 0")


def sql(template: str, *parts: object) -> Sql:
    """Fill each `{}` with a piece of SQL, or else with a bound value. So stored text never becomes SQL."""
    pieces = [part if isinstance(part, Sql) else Sql("?", (part,)) for part in parts]
    values = tuple(value for piece in pieces for value in piece.values)
    return Sql(template.format(*(piece.text for piece in pieces)), values)


def listed(parts: Iterable[object], between: str = ", ") -> Sql:
    each = list(parts)
    return sql(between.join(["{}"] * len(each)), *each)


def all_of(*conditions: Sql) -> Sql:
    return sql("({})", listed(conditions, " AND ")) if conditions else TRUE


def any_of(*conditions: Sql) -> Sql:
    return sql("({})", listed(conditions, " OR ")) if conditions else FALSE


def has(text: Sql, part: str) -> Sql:
    """True where `text` has this part, and perhaps elsewhere. In SQLite, LIKE is quicker than `instr`."""
    if not part.isprintable():
        return TRUE  # a driver refuses a NUL or a lone surrogate
    escaped = "".join(f"!{letter}" if letter in "!%_" else letter for letter in part[:_LONGEST_PATTERN])
    return sql("{} LIKE {} ESCAPE '!'", text, f"%{escaped}%")
