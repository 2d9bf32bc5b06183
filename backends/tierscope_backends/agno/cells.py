"""Values from Agno's JSON columns. A value of the wrong shape counts as absent."""

from typing import Any

from tierscope_core.kit.tables import json_in


def document(cell: Any) -> Any:
    """Agno 2 encodes the JSON of a session twice in SQLite."""
    value = json_in(cell)
    return json_in(value) if isinstance(value, str) else value


def is_damaged(cell: Any, value: Any, shape: type) -> bool:
    return not isinstance(value, shape) and cell not in (None, "null", '"null"')


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: Any) -> str | None:
    return str(value) if isinstance(value, str | int) and value != "" else None
