"""SQL conditions on a column of JSON, so that only the rows that may matter are fetched and decoded.

Each keeps all the rows that it names, and perhaps others: the caller checks what it gets.
"""

import json
import re
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from tierscope_core.kit.databases import Database
from tierscope_core.util.spellings import spellings

Sieve = sa.ColumnElement[bool]

_PIECE = re.compile("[0-9a-z\x80-\ud7ff\ue000-\ufffc\U00010000-\U0010ffff]+")
"""What stands in JSON as it does in a text, unless as an escape with `u`. It means nothing to LIKE."""
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,309}")
_EXACT_DIGITS = 15
_LONGEST_PATTERN = 200
_PIECES_USED, _SPELLINGS = 4, 16


class JsonSieves:
    def __init__(self, database: Database, column: str) -> None:
        self._postgres = database.dialect == "postgres"
        # Unlike json, jsonb keeps no needless escapes.
        self._value: sa.ColumnElement[Any] = sa.literal_column(
            f"CAST({column} AS jsonb)" if self._postgres else column
        )
        self._text = sa.cast(self._value, sa.Text)

    def naming(self, name: str) -> Sieve:
        """The objects that have this name as a value at their top level, be it as a text or as a number."""
        is_number = bool(_WHOLE_NUMBER.fullmatch(name))
        if not name.isprintable() or (is_number and len(name) > _EXACT_DIGITS):
            return sa.true()
        spelled = json.dumps(name, ensure_ascii=False)
        if self._postgres:
            if not is_number:
                return self._has(spelled)
            path = sa.literal(f"lax $.* ? (@ == {spelled} || @ == {int(name)})", sa.types.NullType())
            return self._value.bool_op("@?")(path)
        members = sa.func.json_each(self._text).table_valued("atom")
        is_member = sa.exists().where(members.c.atom.in_([name, int(name)] if is_number else [name]))
        # Parsing is slow, so a search for the bytes comes first. Python reads a NaN, and SQLite does not.
        return sa.and_(
            self._has(name if is_number else spelled[1:]) | self._has("\\"),
            sa.case((sa.func.json_valid(self._text), is_member), else_=True),
        )

    def holding(self, words: Iterable[str]) -> Sieve:
        """The rows whose keys and values, written out as a text, have each word in any letter case."""
        pieces = {piece for word in words for piece in _PIECE.findall(word.casefold())}
        longest = sorted(pieces, key=lambda piece: (-len(piece), piece))[:_PIECES_USED]
        if not longest:
            return sa.true()
        held = sa.and_(*map(self._holding, longest))
        if self._postgres:
            return held | (sa.select(sa.func.current_setting("server_encoding")).scalar_subquery() != "UTF8")
        return held | self._has("\\u")

    def _holding(self, piece: str) -> Sieve:
        # One spelling of a part is quick to look for, and few rows are left to try the others on.
        held = self._spelled(spellings(piece, 1)) & self._spelled(spellings(piece, _SPELLINGS))
        # Python writes 1e-05 where others write 0.00001 or 1e-5.
        return held | self._has("0000") | self._has("e-") if re.fullmatch(r"\d*e?", piece) else held

    def _spelled(self, texts: list[str]) -> Sieve:
        if not self._postgres:
            return sa.or_(*(self._text.like(f"%{text}%") for text in texts))
        # No locale then has a say in what the case of a letter is.
        text = self._text.collate("C")
        plain = [text.ilike(f"%{each}%") for each in texts if each.isascii()]
        others = ["".join(f"\\U{ord(letter):08x}" for letter in each) for each in texts if not each.isascii()]
        return sa.or_(*plain, *([text.bool_op("~*")("|".join(others))] if others else []))

    def _has(self, part: str) -> Sieve:
        return self._text.contains(part[:_LONGEST_PATTERN], autoescape=True)
