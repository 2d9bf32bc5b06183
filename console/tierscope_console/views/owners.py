"""Whose a thread or a fact is, and how that is known."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tierscope import Fact, Thread


def marked_owner(held: "Thread | Fact") -> str | None:
    return f"{held.owner} (inferred)" if held.owner_origin == "inferred" else held.owner
