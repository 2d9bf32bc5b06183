"""A replay and its check as the text of a scenario file. Whatever was said, it loads."""

import json
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import yaml

from tierscope.probe.answers import contains
from tierscope.probe.incident.check import Check
from tierscope.probe.incident.replay import Line
from tierscope.probe.scenario import MAX_TURNS, PLACEHOLDER
from tierscope_core.config.yaml_nodes import MAX_BYTES
from tierscope_core.safety.secrets import MASK, mask
from tierscope_core.util.plurals import counted

_HEAD = """\
# Written by `tierscope why --save-probe`. It holds a user's own words: read it before you share it.
# Run it with `tierscope probe FILE --agent MODULE:NAME`. It should fail until the agent is mended.
"""
_WHAT_TO_CHECK = (
    "Check that every right answer passes this, whatever its wording, and that a wrong one does not."
)
_SHORTENED = (
    "Long messages were shortened to fit the file's limit, so requests will be smaller than they were."
)
_WIDTH = 110
_LONGEST_UNQUOTED = 300
"""PyYAML is slow to find out whether a text needs quotes."""
_LONGEST_DESCRIPTION, _ROOM_FOR_NOTES = 1000, 20_000
_SHORTEST_SECRET, _PART_OF_A_SECRET = 4, 6
_FIRST_SURROGATE = 0xD800


class ScenarioFile:
    """`lines` end with the question. A secret in them or in the `quoted` texts is masked everywhere."""

    def __init__(self, lines: Sequence[Line], check: Check, quoted: Iterable[str]) -> None:
        self._check = check
        texts = [*map(_encodable, [*(line.text for line in lines), *quoted])]
        secrets = sorted({secret for text in texts for secret in _secrets(text)}, key=lambda s: (-len(s), s))
        name = "secret"
        while any(f"{name}_" in text for text in texts):
            name += "s"
        checked = [secret for secret in secrets if any(_overlap(secret, value) for value in check.values)]
        self._drawn = {secret: f"{name}_{number}" for number, secret in enumerate(checked, 1)}
        """A secret that the answer is checked for is drawn anew in each run, since a mask would not do."""
        self._secret = re.compile("|".join(map(re.escape, secrets)) or "(?!)")
        self.cuts: list[str] = []
        """What had to go for the file to load."""
        self._steps = self._within_size(self._within_turns(lines))

    def _masked(self, text: str) -> str:
        return mask(self._secret.sub(MASK, _encodable(text)))

    def text(self, description: str, caveats: Iterable[str]) -> str:
        notes = "".join(_comment(f"Note: {self._masked(caveat)}") for caveat in caveats)
        values = ", ".join(f"{name}: code" for name in self._drawn.values())
        drawn = f"values: {{{values}}}  # in place of secrets\n" if values else ""
        about = _scalar(self._masked(description)[:_LONGEST_DESCRIPTION])
        return f"{_HEAD}{notes}version: 1\ndescription: {about}\n{drawn}steps:\n{self._steps}"

    def _within_turns(self, lines: Sequence[Line]) -> Sequence[Line]:
        """The oldest lines go first, and those that the evidence rests on last."""
        spare = sorted(range(len(lines) - 1), key=lambda at: lines[at].is_key)
        kept, dropped = lines, 0
        while (excess := len(kept) + sum(len(moves) for moves, _ in _scenes(kept)) - MAX_TURNS) > 0:
            dropped += (excess + 2) // 3  # A line may take two steps with it, of thread and of owner.
            gone = set(spare[:dropped])
            kept = [line for at, line in enumerate(lines) if at not in gone]
        if dropped:
            self.cuts.append(
                f"It leaves out {counted(dropped, 'turn')}: a scenario has at most {MAX_TURNS:,}."
            )
        return kept

    def _within_size(self, lines: Sequence[Line]) -> str:
        longest = whole = max(len(line.text) for line in lines)
        while len((steps := "".join(self._written(lines, longest))).encode()) > MAX_BYTES - _ROOM_FOR_NOTES:
            longest = min(longest, MAX_BYTES) * 2 // 3
        if longest < whole:
            self.cuts.append(_SHORTENED)
        return steps

    def _written(self, lines: Sequence[Line], longest: int) -> Iterator[str]:
        for moves, scene in _scenes(lines):
            yield from (f"  - {move}\n" for move in moves)
            for line in scene:
                text = self._message(line.text, longest)
                if line.is_key or line is lines[-1]:
                    yield _comment(self._masked(_place(line))[: min(longest + 40, _WIDTH)], "  ")
                if line is lines[-1]:
                    yield f"  - ask: {_scalar(text if text.strip() else '…')}\n"
                else:
                    yield f"  - tell: {_scalar(text)}\n" if text.strip() else "  - pad: 1\n"
        yield _comment(_WHAT_TO_CHECK, "    ")
        any_of, none_of = self._values(self._check.any_of), self._values(self._check.none_of)
        for key, values in (("must_any" if len(any_of) > 1 else "must", any_of), ("must_not", none_of)):
            if len(values) == 1:
                yield f"    {key}: {_scalar(values[0])}\n"
            elif values:
                yield f"    {key}:\n" + "".join(f"      - {_scalar(value)}\n" for value in values)
        if self._check.abstain:
            yield "    abstain: true\n"

    def _values(self, values: Iterable[str]) -> list[str]:
        def written(value: str) -> str:
            names = (name for secret, name in self._drawn.items() if _overlap(secret, value))
            return next((f"{{{name}}}" for name in names), None) or self._message(value, len(value))

        return [*dict.fromkeys(map(written, values))]

    def _message(self, text: str, longest: int) -> str:
        # No text has a lone surrogate left, so one can stand for each drawn secret while the text is cut.
        marks = {secret: chr(_FIRST_SURROGATE + number) for number, secret in enumerate(self._drawn)}
        text = mask(self._secret.sub(lambda found: marks.get(found[0], MASK), _encodable(text)))
        text = PLACEHOLDER.sub(r"{\g<0>}", _shortened(text, longest, [*self._check.values, *marks.values()]))
        return text.translate({ord(marks[secret]): f"{{{name}}}" for secret, name in self._drawn.items()})


def _scenes(lines: Sequence[Line]) -> Iterator[tuple[list[str], list[Line]]]:
    """Each run of lines by one owner in one thread, with the steps that lead there."""
    scenes = [[*run] for _, run in groupby(lines, lambda line: (line.thread, line.owner))]
    visits = Counter(scene[0].thread for scene in scenes)
    owners, labels, before = {lines[0].owner: "first"}, dict[str | int, str](), None
    for scene in scenes:
        line, moves = scene[0], []
        if before and line.owner != before.owner:
            moves.append(f"switch_owner: {owners.setdefault(line.owner, f'owner-{len(owners) + 1}')}")
        if visits[line.thread] > 1:
            moves.append(f"thread: {labels.setdefault(line.thread, f'chat-{len(labels) + 1}')}")
        yield moves or (["new_thread"] if before else []), scene
        before = line


def _place(line: Line) -> str:
    return "A fact that no message is behind" if line.turn is None else f"Turn {line.turn} of {line.thread}"


def _secrets(text: str) -> Iterator[str]:
    """What `mask` hides. Another message may give the same secret without the words that mark it as one."""
    first, *pieces = mask(text).split(MASK)
    start = len(first)
    for number, piece in enumerate(pieces, 1):
        end = len(text) - len(piece) if number == len(pieces) else text.find(piece, start + 1)
        if end - start >= _SHORTEST_SECRET and MASK not in text[start:end]:
            yield text[start:end]
        start = end + len(piece)


def _overlap(secret: str, value: str) -> bool:
    return secret in value or contains(secret, value) or (len(value) >= _PART_OF_A_SECRET and value in secret)


def _shortened(text: str, longest: int, values: Sequence[str]) -> str:
    """Its start and its end, and the part around the first of the values."""
    if len(text) <= longest:
        return text
    size = max(1, longest // 3)
    at = next((text.index(value) for value in values if value in text[size // 2 : -size // 2]), size)
    start = max(0, at - size // 2)
    return " … ".join([text[: min(size, start)], text[start : start + size], text[start + size :][-size:]])


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _scalar(text: str) -> str:
    """On one line. What a terminal or an editor would obey or hide is escaped."""
    if text.isprintable() and len(text) < _LONGEST_UNQUOTED:
        return yaml.safe_dump([text], allow_unicode=True, width=sys.maxsize)[2:-1]
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in quoted)


def _comment(text: str, indent: str = "") -> str:
    shown = "".join(c if c.isprintable() else " " for c in text)
    return "".join(f"{indent}# {line}\n" for line in textwrap.wrap(shown, _WIDTH))
