"""Stored text inside a Markdown export."""

import re

from tierscope_core.safety.display import inert


def fenced(text: str, language: str) -> str:
    """A code block, so that no renderer follows the text's links or loads its images."""
    fence = _backticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def code(text: str) -> str:
    fence = _backticks(text, 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{inert(text, one_line=True)}{padding}{fence}"


def _backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
