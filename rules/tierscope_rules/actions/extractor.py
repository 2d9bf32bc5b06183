"""`extractor: MODULE:NAME`: the user's own way from messages to statements.

    def extract(messages: list[str]) -> list[str]: ...

It is called once for each owner in each thread, with that owner's own messages, oldest first, and returns the
statements to remember. These are counted and grouped as sentences are, and always wait for review.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from msgspec import structs

from tierscope_core.config.user_code import import_named
from tierscope_core.errors import InvalidInput
from tierscope_core.forgetting import BLANK
from tierscope_core.safety.secrets import mask
from tierscope_core.text.terms import sentences, terms
from tierscope_core.util.groups import grouped
from tierscope_rules.actions.user_statements import Saying
from tierscope_rules.decisions import Evidence

_CONTRACT = "It must be a function from a list of messages to a list of statements, all strings."


class Extractor:
    """Raises InvalidInput for whatever goes wrong in the user's code."""

    def __init__(self, rule: str, name: str, folders: Sequence[Path]) -> None:
        self._title = f'Rule "{rule}": the extractor "{name}"'
        with self._guarded("could not be loaded", "Write it as MODULE:NAME or FILE.py:NAME."):
            self._function = import_named(name, [*folders, Path.cwd()], noun="extractor")

    def sayings(self, messages: Sequence[Evidence]) -> Iterator[Saying]:
        """`messages` are those of one owner."""
        for said in grouped(messages, lambda message: message.thread).values():
            sources = [structs.replace(one, text=part) for one in said for part in sentences(one.text)]
            for text in self._extract([one.text for one in said]) if sources else ():
                wanted = set(terms(text))
                yield Saying(text, max(sources, key=lambda one: len(wanted.intersection(terms(one.text)))))

    def _extract(self, texts: list[str]) -> list[str]:
        with self._guarded("failed", _CONTRACT):
            answer = self._function(texts)
            answer = list(answer) if isinstance(answer, Iterator) else answer
        wrong = (
            [one for one in answer if not isinstance(one, str)]
            if isinstance(answer, list | tuple)
            else [answer]
        )
        if wrong:
            raise InvalidInput(
                f"{self._title} gave a {type(wrong[0]).__name__}. {_CONTRACT} No rule was run."
            )
        return [text.strip() for text in answer if text.strip() and BLANK not in text]

    @contextmanager
    def _guarded(self, failure: str, way_out: str) -> Iterator[None]:
        try:
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            cause = mask(f"{type(error).__name__}: {error}").rstrip(".")
            raise InvalidInput(f"{self._title} {failure}: {cause}. {way_out} No rule was run.") from error
