"""The limit on nesting. Python parses deeper values than it can then compare, print or export."""

MAX_DEPTH = 100
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


def too_deep(value: object, source: bytes | str | None = None) -> bool:
    """`source` is the JSON that the value was parsed from. If that is short, the value cannot be too deep."""
    if source is not None and len(source) <= 2 * MAX_DEPTH:
        return False
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [
            item
            for holder in level
            if isinstance(holder, dict | list)
            for item in (holder.values() if isinstance(holder, dict) else holder)
            if type(item) is dict or type(item) is list
        ]
        if not level:
            return False
    return True
