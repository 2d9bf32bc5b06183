"""Which fields the agent indexes, and the texts that LangGraph embeds for them, by `field_name`."""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from tierscope_backends.langgraph.store.rows import StoreItem, StoreTables

_TOKEN = re.compile(r"\[[^\]]*\]|\{[^}]*\}|[^.\[{]+")
EXAMPLES = 50


def paths_of(field_names: Iterable[str]) -> list[str]:
    """A path that gives several texts has their numbers appended."""
    return sorted(
        {re.sub(r"(?<=.)\.\d+$", "", name) if re.search("[*{]", name) else name for name in field_names}
    )


def indexed_texts(value: Any, paths: Iterable[str]) -> dict[str, str]:
    named = {}
    for path in paths:
        found = _at(value, [] if path == "$" else _TOKEN.findall(path))
        for number, part in enumerate(found):
            whole = isinstance(part, list | dict)
            text = json.dumps(part, sort_keys=True, ensure_ascii=False) if whole else str(part)
            named[f"{path}.{number}" if len(found) > 1 else path] = text
    return named


def _at(value: Any, tokens: list[str]) -> list[Any]:
    if not tokens:
        return [] if value is None else [value]
    token, *rest = tokens
    if token.startswith("{"):
        return [part for path in token[1:-1].split(",") for part in _at(value, _TOKEN.findall(path.strip()))]
    inner: list[Any] = []
    if isinstance(value, dict):
        inner = list(value.values()) if token == "*" else [value.get(token)]
    elif isinstance(value, list) and token in ("*", "[*]"):
        inner = value
    elif isinstance(value, list) and re.fullmatch(r"\[-?\d+\]", token):
        index = int(token[1:-1])
        inner = [value[index]] if -len(value) <= index < len(value) else []
    return [part for each in inner for part in _at(each, rest)]


class IndexedFields:
    """The Store does not record its configuration, so its vectors must tell.

    It remembers what it reads, so it lasts for one plan.
    """

    def __init__(self, rows: StoreTables) -> None:
        self._rows = rows
        self._neighbours: dict[str | None, list[StoreItem]] = {}
        self._paths: dict[str, list[str]] = {}

    def neighbours(self, prefix: str | None) -> list[StoreItem]:
        """Some items with vectors: of this namespace if it has any, else of the whole Store."""
        if prefix not in self._neighbours:
            found = self._rows.indexed(prefix, EXAMPLES)
            self._neighbours[prefix] = found if found or prefix is None else self.neighbours(None)
        return self._neighbours[prefix]

    def usual_paths(self, prefix: str) -> list[str]:
        """Every path that the Store has a vector for, except those that this namespace leaves unindexed.

        One configuration serves the whole Store, but a single `put` may name other fields.
        """
        if prefix not in self._paths:
            items = self.neighbours(prefix)
            used = {path for item in items for path in own_paths(item)}
            values = [item.decoded() for item in items]
            self._paths[prefix] = [
                path
                for path in self._all_paths
                if path in used or not any(indexed_texts(value, [path]) for value in values)
            ]
        return self._paths[prefix]

    def paths_after_edit(self, before: StoreItem) -> list[str]:
        """Return the paths to embed: the item's own, and the usual ones that were empty before the edit."""
        own, old, usual = own_paths(before), before.decoded(), self.usual_paths(before.prefix)
        if not own and indexed_texts(old, usual):
            return []  # it was put with index=False
        return sorted({*own, *(path for path in usual if not indexed_texts(old, [path]))})

    @cached_property
    def _all_paths(self) -> list[str]:
        return paths_of(self._rows.field_names())


def own_paths(item: StoreItem) -> list[str]:
    return paths_of(vector.field_name for vector in item.vectors)
