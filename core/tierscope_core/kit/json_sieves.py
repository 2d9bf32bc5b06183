"""SQL conditions on a column of JSON, so that only the rows that may matter are fetched and decoded.

Each keeps all the rows that it names, and perhaps others: the caller checks what it gets.
"""

import json
import re
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from tierscope_core.forgetting import BLANK
from tierscope_core.kit.databases import Database
from tierscope_core.kit.sql import TRUE, Sql, all_of, any_of, has, listed, sql
from tierscope_core.safety.nesting import MAX_DEPTH
from tierscope_core.util.spellings import spellings
from tierscope_core.util.times import MILLISECONDS_ABOVE

_PIECE = re.compile("[0-9a-z\x80-\ud7ff\ue000-\ufffc\U00010000-\U0010ffff]+")
"""What stands in JSON as it does in a text, unless as an escape with `u`. It means nothing to LIKE."""
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,309}")
_PLAIN_KEY = re.compile(r"[\w -]+", re.ASCII)
_EXACT_DIGITS = 15
_PIECES_USED, _SPELLINGS, _KEYS_USED = 4, 16, 200


class JsonSieves:
    def __init__(self, database: Database, column: str) -> None:
        self._postgres = database.dialect == "postgres"
        # Unlike json, jsonb keeps no needless escapes.
        self._value = Sql(f"CAST({column} AS jsonb)" if self._postgres else column)
        self._text = sql("CAST({} AS text)", self._value)

    def naming(self, name: str) -> Sql:
        """The objects that have this name as a value at their top level, be it as a text or as a number."""
        is_number = bool(_WHOLE_NUMBER.fullmatch(name))
        if not name.isprintable() or (is_number and len(name) > _EXACT_DIGITS):
            return TRUE
        spelled = json.dumps(name, ensure_ascii=False)
        if self._postgres:
            if not is_number:
                return has(self._text, spelled)
            path = f"lax $.* ? (@ == {spelled} || @ == {int(name)})"
            return sql("jsonb_path_exists({}, CAST({} AS jsonpath))", self._value, path)
        atoms = listed([name, int(name)] if is_number else [name])
        is_member = sql("EXISTS (SELECT 1 FROM json_each({}) WHERE atom IN ({}))", self._text, atoms)
        # Parsing is slow, so a search for the bytes comes first.
        spelled_or_escaped = any_of(
            has(self._text, name if is_number else spelled[1:]), has(self._text, "\\")
        )
        return all_of(spelled_or_escaped, self._if_object(is_member))

    def naming_nobody(self, keys: Collection[str]) -> Sql:
        """The rows that have no name under any of these keys, or that are nested too deeply to be read."""
        members = (self._member(key) for key in keys if _PLAIN_KEY.fullmatch(key))
        # SQLite gives a list or an object as a text, so those and a few names are left to the caller.
        is_name = "{} IN ('string', 'text') AND substr({}, 1, 1) BETWEEN '!' AND 'z' AND {} NOT LIKE '[%'"
        is_named = any_of(*(sql(is_name, type, text, text) for type, text, _ in members))
        unbracketed = sql("replace(replace({}, '[', ''), {}, '')", self._text, "{")
        is_deep = all_of(
            sql("length({}) > {}", self._text, 2 * MAX_DEPTH),
            sql("length({}) - length({}) > {}", self._text, unbracketed, MAX_DEPTH),
        )
        return any_of(self._if_object(sql("{} IS NOT TRUE", is_named)), is_deep, has(self._text, BLANK))

    def holding(self, words: Iterable[str]) -> Sql:
        """The rows whose keys and values, written out as a text, have each word in any letter case."""
        pieces = {piece for word in words for piece in _PIECE.findall(word.casefold())}
        longest = sorted(pieces, key=lambda piece: (-len(piece), piece))[:_PIECES_USED]
        held = all_of(*map(self._holding, longest))
        if self._postgres:
            return any_of(held, Sql("(SELECT current_setting('server_encoding')) <> 'UTF8'"))
        return any_of(held, has(self._text, "\\u"))

    def dated_from(
        self, moment: datetime, time_keys: Collection[str], other_keys: Collection[str], *, careful: bool
    ) -> Sql:
        """The rows with this time or a later one under a time key, and those with a key of neither kind.

        Unless it is `careful`, SQLite parses each value only once, and fails at one that is no JSON.
        """
        timed, others = (
            sorted(filter(str.isprintable, keys))[:_KEYS_USED] for keys in (time_keys, other_keys)
        )
        if self._postgres:
            known = listed(timed + others)
            has_more = sql("{} - CAST(ARRAY[{}] AS text[]) <> CAST({} AS jsonb)", self._value, known, "{}")
            return self._if_object(any_of(has_more, *(_is_from(*self._member(key), moment) for key in timed)))
        is_from = _is_from(Sql("type"), Sql("atom"), Sql("atom"), moment)
        # For the usual few keys, CASE is quicker than IN.
        cases = listed((sql("WHEN {} THEN FALSE", key) for key in ("", *others)), " ")
        found = sql(
            "EXISTS (SELECT 1 FROM json_each({}) WHERE CASE key {} ELSE key NOT IN ({}) OR {} END)",
            *(self._text, cases, listed(timed), is_from),
        )
        return self._if_object(found) if careful else found

    def _member(self, key: str) -> tuple[Sql, Sql, Sql]:
        """Its type, and what it is as a text and as a number."""
        if self._postgres:
            text = sql('({} ->> {}) COLLATE "C"', self._value, key)
            return sql("jsonb_typeof({} -> {})", self._value, key), text, sql("CAST({} AS numeric)", text)
        member = sql("json_extract({}, {})", self._text, f'$."{key}"')
        return sql("typeof({})", member), member, member

    def _if_object(self, condition: Sql) -> Sql:
        """Keeps what the database cannot take apart. Python reads a NaN, for one, and SQLite does not."""
        if self._postgres:
            return sql("CASE jsonb_typeof({}) WHEN 'object' THEN {} ELSE TRUE END", self._value, condition)
        return sql("CASE WHEN json_valid({}) THEN {} ELSE TRUE END", self._text, condition)

    def _holding(self, piece: str) -> Sql:
        # One spelling of a part is quick to look for, and few rows are left to try the others on.
        held = all_of(self._spelled(spellings(piece, 1)), self._spelled(spellings(piece, _SPELLINGS)))
        if not re.fullmatch(r"\d{1,3}|\d*e", piece):
            return held
        # Python writes 1e-05 where others write 0.00001 or 1e-5.
        return any_of(held, has(self._text, "0.0000"), has(self._text, "e-"))

    def _spelled(self, texts: list[str]) -> Sql:
        if not self._postgres:
            return any_of(*(sql("{} LIKE {}", self._text, f"%{text}%") for text in texts))
        # No locale then has a say in what the case of a letter is.
        text = sql('{} COLLATE "C"', self._text)
        plain = [sql("{} ILIKE {}", text, f"%{each}%") for each in texts if each.isascii()]
        others = ["".join(f"\\U{ord(letter):08x}" for letter in each) for each in texts if not each.isascii()]
        return any_of(*plain, *([sql("{} ~* {}", text, "|".join(others))] if others else []))


def text_is_before(text: Sql, moment: datetime, *, in_utc: bool = False) -> Sql:
    """True only for a text that is an earlier time or none at all. `in_utc` is for one that names no zone."""
    # No zone is a whole day away from UTC.
    is_days_before = all_of(
        sql("{} < {}", text, f"{moment - timedelta(days=1):%Y-%m-%d}"), sql("{} LIKE {}", text, "____-__-__%")
    )
    endings = ["%Z", "%+00:00", *([""] if in_utc else [])]
    is_just_before = all_of(
        any_of(*(sql("{} LIKE {}", text, f"____-__-_____:__:__{ending}") for ending in endings)),
        sql("substr({}, 1, 10) || substr({}, 12, 8) < {}", text, text, f"{moment:%Y-%m-%d%H:%M:%S}"),
    )
    return any_of(is_days_before, is_just_before)


def _is_from(type: Sql, text: Sql, number: Sql, moment: datetime) -> Sql:
    """Whether `stored_time` may read a value as this time or a later one. The types are of both dialects."""
    seconds = int(moment.timestamp()) - 1
    is_earlier = any_of(
        sql("{} < {}", number, seconds),
        sql("{} BETWEEN {} AND {}", number, int(MILLISECONDS_ABOVE) + 1, seconds * 1000),
    )
    return sql(
        "CASE WHEN {} IN ('string', 'text') THEN NOT {}"
        " WHEN {} IN ('number', 'integer', 'real') THEN NOT {} ELSE FALSE END",
        *(type, text_is_before(text, moment), type, is_earlier),
    )
