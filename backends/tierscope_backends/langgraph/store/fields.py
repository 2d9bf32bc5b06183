"""The texts that LangGraph embeds for a value, by the `field_name` of their vectors."""

import json
import re
from collections.abc import Iterable
from typing import Any

_TOKEN = re.compile(r"\[[^\]]*\]|\{[^}]*\}|[^.\[{]+")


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
