"""The search box's language: words to find, and filters such as `owner:ana` or `is:expired`."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Self

_FILTER = re.compile(
    r"(?<!\S)(owner|kind|collection|thread|message|id|entity|asof|half-life|is(?=:expired\b)|by(?=:meaning\b))"
    r':("(?:[^"\\]|\\.)*"|\S+)',
    re.I,
)


@dataclass(frozen=True)
class FactSearch:
    text: str = ""
    filters: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, typed: str) -> Self:
        filters = {name.lower(): _unquoted(value) for name, value in _FILTER.findall(typed)}
        return cls(" ".join(filter(None, map(str.strip, _FILTER.split(typed)[::3]))), filters)

    @property
    def semantic(self) -> bool:
        return bool(self.text and self.filters.keys() & {"by", "half-life"})

    def with_filter(self, name: str, value: str | None) -> Self:
        """With one filter set, or taken away if `value` is None."""
        filters = {**self.filters, name: value}
        return replace(self, filters={key: held for key, held in filters.items() if held is not None})

    def __str__(self) -> str:
        return " ".join(
            [*(f"{name}:{_quoted(value)}" for name, value in self.filters.items()), self.text]
        ).lstrip()


def _quoted(value: str) -> str:
    # Stored values land in the box, so whatever a terminal would obey is escaped.
    return (
        value
        if re.fullmatch(r"[\w.@:/-]+", value)
        else json.dumps(value, ensure_ascii=not value.isprintable())
    )


def _unquoted(value: str) -> str:
    try:
        return str(json.loads(value)) if value.startswith('"') else value
    except ValueError:
        return value.strip('"')
