"""The rows whose text may hold some words, found without reading the others."""

import heapq
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from tierscope_backends.chroma.rows import DOCUMENT_KEY, ROWS_PER_READ, each_row, has_value_indexes
from tierscope_core.errors import SourceError
from tierscope_core.kit.sqlite_file import SqliteFile
from tierscope_core.util.spellings import spellings

_FULL_TEXT = "embedding_fulltext_search"
_TRIGRAM = 3
_SPELLINGS, _WORDS_USED = 32, 8
_UNSENDABLE = re.compile("[\0\ud800-\udfff\ufffd]")


def rows_with_words(database: SqliteFile, words: Sequence[str], text_keys: Sequence[str]) -> Iterator[int]:
    """Yield rowids, the last inserted first. `text_keys` may hold the text in place of the document."""
    parts = sorted((part for word in words for part in _UNSENDABLE.split(word)), key=len, reverse=True)
    spelled = [spellings(part, _SPELLINGS) for part in parts[:_WORDS_USED]]
    # One spelling of a part is quick to look for, and few rows are left to try the others on.
    likes = [spellings(part, 1) for part in parts[:_WORDS_USED]] + spelled
    # The plus keeps the full-text table from taking these for itself.
    condition = (
        " AND ".join(f"({' OR '.join(['+string_value LIKE ?'] * len(each))})" for each in likes) or "1"
    )
    patterns = [f"%{text}%" for each in likes for text in each]

    def under(key: str) -> list[int]:
        where = f"key = ? AND string_value IS NOT NULL AND {condition}"
        if has_value_indexes(database):
            rows = database.rows(f"SELECT id FROM embedding_metadata WHERE {where}", key, *patterns)
        else:
            rows = list(each_row(database, "embedding_metadata", "id", where, key, *patterns))
        return sorted((rowid for (rowid,) in rows), reverse=True)

    def indexed(match: str) -> Iterator[int]:
        select = (
            f"SELECT rowid FROM {_FULL_TEXT}(?) WHERE rowid < ? AND {condition} ORDER BY rowid DESC LIMIT ?"
        )
        below = 2**63 - 1
        while rows := database.rows(select, match, below, *patterns, ROWS_PER_READ):
            yield from (rowid for (rowid,) in rows)
            [below] = rows[-1]

    phrases = [" OR ".join(map(_phrase, each)) for each in spelled if min(map(len, each)) >= _TRIGRAM]
    match = " AND ".join(f"({each})" for each in phrases)
    documents = indexed(match) if match and _has_full_text(database) else under(DOCUMENT_KEY)
    return (rowid for rowid, _ in groupby(heapq.merge(documents, *map(under, text_keys), reverse=True)))


def _phrase(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _has_full_text(database: SqliteFile) -> bool:
    """An early 0.4 has none, its migration files the texts under wrong rowids, and SQLite may lack FTS5."""
    try:
        first = database.rows(
            f"SELECT m.string_value = (SELECT string_value FROM {_FULL_TEXT} WHERE rowid = m.id)"
            " FROM embeddings e CROSS JOIN embedding_metadata m ON m.id = e.id AND m.key = ?"
            " WHERE e.id IN (SELECT id FROM embeddings ORDER BY id LIMIT 20)",
            DOCUMENT_KEY,
        )
    except SourceError:
        return False
    return all(agrees for (agrees,) in first)
