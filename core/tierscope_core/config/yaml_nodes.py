"""A YAML file as a tree of nodes that know their place. Nothing is constructed, so nothing can run."""

from pathlib import Path
from typing import Any

import yaml
from yaml.reader import ReaderError

from tierscope_core.errors import InvalidInput

MAX_BYTES = 1024 * 1024
MAX_VALUES = 20_000
MAX_DEPTH = 32

TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {
    TAG + name
    for name in ("null", "bool", "int", "float", "str", "timestamp", "seq", "map", "merge", "value")
}
_ADVICE = {
    "'\\t'": "Indent with spaces, not tabs.",
    "'`'": "Remove the ``` lines that came along with the text.",
    "escape": "Put text that has backslashes in single quotes.",
    "quoted scalar": "Close the quote.",
    "alias": "Put text that starts with * in quotes.",
}


def located(file: Path, mark: Any, message: str) -> InvalidInput:
    return InvalidInput(f"{file}:{mark.line + 1}:{mark.column + 1}: {message}")


def read_nodes(file: Path) -> yaml.Node:
    """Raises `InvalidInput` for a file that is missing, malformed or past a limit."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"{file}: {error.strerror}. Check the path.") from error
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{file}: larger than the limit of 1 MB. Is this the right file?")
    try:
        documents = _Composer(file, data).documents()
    except ReaderError as error:
        raise InvalidInput(
            f"{file}: not text at position {error.position} ({error.reason}). Save it as UTF-8."
        ) from error
    except yaml.MarkedYAMLError as error:
        raise _explained(file, error, data) from error
    if len(documents) > 1:
        raise located(
            file, documents[1].start_mark, "a second document starts here. Remove the --- above it."
        )
    start = yaml.Mark(str(file), 0, 0, 0, None, 0)
    return documents[0] if documents else yaml.ScalarNode(TAG + "null", "", start, start)


def is_null(node: yaml.Node) -> bool:
    return bool(node.tag == TAG + "null")


def _explained(file: Path, error: yaml.MarkedYAMLError, data: bytes) -> InvalidInput:
    problem = ", ".join(filter(None, [error.context, error.problem]))
    advice = next(
        (advice for sign, advice in _ADVICE.items() if sign in problem),
        'Check the indentation, and put text that holds ": " or brackets in quotes.',
    )
    if "\N{NO-BREAK SPACE}".encode() in data:
        advice += " The file has no-break spaces, as text pasted from a web page does: make them plain ones."
    # What was left open is noticed only further down, but is mended where it began.
    left_open = any(sign in problem for sign in ("<stream end>", "end of stream", "could not find expected"))
    mark = (left_open and error.context_mark) or error.problem_mark
    return located(file, mark, f"{problem}. {advice}")


class _Composer(yaml.SafeLoader):
    """Measures the tree as it grows, counting what each alias stands for."""

    def __init__(self, file: Path, data: bytes) -> None:
        super().__init__(data)
        self._file = file
        self._values = self._depth = self._deepest = 0
        self._size_and_height: dict[yaml.Node, tuple[int, int]] = {}

    def documents(self) -> list[yaml.Node]:
        found = []
        while self.check_node():
            if (node := self.get_node()) and not is_null(node):
                found.append(node)
        return found

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if isinstance(event, yaml.AliasEvent):
            node = super().compose_node(parent, index)
            if node not in self._size_and_height:
                raise located(self._file, event.start_mark, "this alias is inside what it names. Remove it.")
            self._grow(event.start_mark, *self._size_and_height[node])
            return node
        values_before, deepest_before, self._deepest = self._values, self._deepest, 0
        self._grow(event.start_mark, 1, 1)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if node.tag not in _PLAIN_TAGS:
            raise located(
                self._file, event.start_mark, "tags are not read. Put text that starts with ! in quotes."
            )
        self._size_and_height[node] = self._values - values_before, self._deepest - self._depth
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _grow(self, mark: Any, values: int, height: int) -> None:
        self._values += values
        self._deepest = max(self._deepest, self._depth + height)
        if self._values > MAX_VALUES:
            raise located(self._file, mark, f"more than {MAX_VALUES:,} values, aliases included. Use fewer.")
        if self._deepest > MAX_DEPTH:
            raise located(self._file, mark, f"nested more than {MAX_DEPTH} levels deep. Flatten it.")
