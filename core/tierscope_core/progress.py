"""How slow work reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how much is done, and the total if known. It may raise to cancel."""


def silent(what: str, done: int, total: int | None) -> None:
    """Report to nobody."""
