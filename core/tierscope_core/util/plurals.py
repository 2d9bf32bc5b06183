"""Counts with their nouns."""


def counted(count: int, noun: str) -> str:
    """Such as `1 fact` or `1,200 facts`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
