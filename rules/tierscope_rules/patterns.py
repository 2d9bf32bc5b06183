"""Regular expressions from a rules file, which must not be able to hang a run."""

import re
import warnings
from collections.abc import Iterable
from importlib import import_module
from typing import Any

import regex

from tierscope_core.errors import InvalidInput

TIMEOUT_SECONDS = 1.0
MAX_LENGTH = 2000
MAX_UNROLLED = 20_000
"""`regex` writes counted repeats out when it compiles them, so `(a{999}){999}` would fill the memory."""

_BACKTRACKING = ("MAX_REPEAT", "MIN_REPEAT")
_FEW = 8
_TRIAL_SECONDS = 0.1
_TRIAL_LENGTH = 64
_COUNTED = re.compile(r"(?<!\\)\{(\d+)(?:,\d*)?\}")


class Pattern:
    """Found anywhere in the text, in any letter case unless it starts with `(?-i)`."""

    def __init__(self, source: str) -> None:
        """Raises `ValueError`, with advice, for a pattern that is faulty or could run away."""
        self.source = source
        self.rule = ""
        """The name of the rule that it belongs to, for the error when a search times out."""
        if len(source) > MAX_LENGTH:
            raise ValueError(f"the pattern is over {MAX_LENGTH:,} characters. Split it into several rules.")
        if "\b" in source:
            raise ValueError(r"in double quotes, \b is a backspace. Put the pattern in single quotes.")
        # With no repeats and few alternatives a search cannot run away, and a timeout would only slow it.
        self._is_linear = (
            not re.search(r"[*+{]|\(\?[^:i-]", source) and len(re.findall("[|?]", source)) <= _FEW
        )
        tree = _tree(source)
        if _unrolled(source, tree) > MAX_UNROLLED:
            raise ValueError(f"'{source}' counts too many repeats. Write + or a smaller number.")
        try:
            self._compiled = regex.compile(source, regex.IGNORECASE)
        except (regex.error, OverflowError, RecursionError) as error:
            raise ValueError(
                f"'{source}' is not a regular expression: {error}. "
                r"Write .* for any text, and a \ before any of ( ) [ ] * + ? that stands for itself."
            ) from error
        if _repeats_a_repeat(tree) or self._fails_trial():
            raise ValueError(
                f"'{source}' could take for ever, as it can match the same text in very many ways. "
                "Take the repeat out of the repeat: write a+ for (a+)+."
            )

    def search(self, text: str) -> bool:
        if self._is_linear:
            return self._compiled.search(text) is not None
        try:
            return self._compiled.search(text, timeout=TIMEOUT_SECONDS) is not None
        except TimeoutError:
            raise InvalidInput(
                f"In the rule \"{self.rule}\", the pattern '{self.source}' took over {TIMEOUT_SECONDS:g} s "
                f"on a text of {len(text):,} characters. Make it simpler, with fewer of * and +. "
                "No rule was run."
            ) from None

    def __repr__(self) -> str:
        return f"Pattern({self.source!r})"

    def _fails_trial(self) -> bool:
        """True if it times out on long runs of its own words and letters, which force it to backtrack."""
        words = re.findall(r"\w+", self.source)
        units = dict.fromkeys(["a", "1", " ", "a ", *words[:50], *self.source])
        lead = "".join(words[:1])
        try:
            for unit in units:
                for start in ("", lead):
                    self._compiled.search(f"{start}{unit * _TRIAL_LENGTH}\0\n\0", timeout=_TRIAL_SECONDS)
        except TimeoutError:
            return True
        return False


def _tree(source: str) -> Any:
    """The parse tree from `re`. It is empty for syntax that only `regex` knows: the trial covers that."""
    plain = re.sub(r"\\[pP]\{[^}]*\}", r"\\w", source.replace("(?-i)", ""))
    with warnings.catch_warnings(action="ignore"):
        try:
            return import_module("re._parser").parse(plain)
        except (re.error, OverflowError, RecursionError):
            return []


def _subtrees(name: str, argument: Any) -> Iterable[Any]:
    if name == "BRANCH":
        return list(argument[1])
    if name == "ATOMIC_GROUP":
        return [argument]
    return [argument[-1]] if name.endswith("_REPEAT") or name.startswith(("SUBPATTERN", "ASSERT")) else []


def _unrolled(source: str, tree: Any) -> int:
    """The size of the pattern with its counted repeats written out."""
    if not tree:
        size = 1
        for count in _COUNTED.findall(source):
            size *= max(int(count), 1)
        return size
    return sum(
        max(sum(_unrolled("", part) for part in _subtrees(op.name, argument)), 1)
        * (max(argument[0], 1) if op.name.endswith("_REPEAT") else 1)
        for op, argument in tree
    )


def _repeats_often(name: str, argument: Any) -> bool:
    return name in _BACKTRACKING and argument[1] > _FEW


def _repeats_a_repeat(tree: Any) -> bool:
    """Whether a repeated part can consist of another repeat alone, as in `(a+)+` and `(a+ ?)*`."""
    return any(
        (_repeats_often(op.name, argument) and _can_be_a_repeat_alone(argument[2]))
        or any(map(_repeats_a_repeat, _subtrees(op.name, argument)))
        for op, argument in tree
    )


def _can_be_a_repeat_alone(tree: Any) -> bool:
    required = [item for index, item in enumerate(tree) if tree[index : index + 1].getwidth()[0]]
    return len(required) <= 1 and any(
        (_repeats_often(op.name, argument) and argument[0] < argument[1])
        or (
            op.name in ("SUBPATTERN", "BRANCH", *_BACKTRACKING)
            and any(map(_can_be_a_repeat_alone, _subtrees(op.name, argument)))
        )
        for op, argument in required or tree
    )
