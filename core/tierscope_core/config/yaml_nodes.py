"""A YAML file as nodes that have a line and a column. Nothing is constructed, so nothing can run."""

from itertools import chain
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


def error_at(file: Path, mark: Any, message: str) -> InvalidInput:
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
        documents = [node for node in yaml.compose_all(data, _LimitedLoader) if not is_null(node)]
    except ReaderError as error:
        raise InvalidInput(
            f"{file}: not text at position {error.position} ({error.reason}). Save it as UTF-8."
        ) from error
    except yaml.MarkedYAMLError as error:
        raise _explained(file, error, data) from error
    if len(documents) > 1:
        message = "a second document starts here. Remove the --- above it."
        raise error_at(file, documents[1].start_mark, message)
    start = yaml.Mark(str(file), 0, 0, 0, None, 0)
    return documents[0] if documents else yaml.ScalarNode(TAG + "null", "", start, start)


def is_null(node: yaml.Node) -> bool:
    return bool(node.tag == TAG + "null")


def is_blank(node: yaml.Node) -> bool:
    """True if nothing at all was typed, not even `null` or `~`."""
    return is_null(node) and not node.value


def _explained(file: Path, error: yaml.MarkedYAMLError, data: bytes) -> InvalidInput:
    problem = ", ".join(filter(None, [error.context, error.problem]))
    advice = error.note or next(
        (advice for sign, advice in _ADVICE.items() if sign in problem),
        'Check the indentation, and put text that holds ": " or brackets in quotes.',
    )
    if "\N{NO-BREAK SPACE}".encode() in data:
        advice += " The file has no-break spaces, as text pasted from a web page does: make them plain ones."
    # The parser notices an unclosed quote or bracket further down. Point at where it was opened.
    left_open = any(sign in problem for sign in ("<stream end>", "end of stream", "could not find expected"))
    mark = (left_open and error.context_mark) or error.problem_mark
    return error_at(file, mark, f"{problem}. {advice}")


class _LimitedLoader(yaml.SafeLoader):
    """Stops as soon as the tree is past a limit. An alias counts as everything that it stands for."""

    _values = _depth = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        mark = event.start_mark
        self._depth += 1
        self._count(mark, self._depth)
        node = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            if node.end_mark is None:
                raise _fault(mark, "this alias is inside what it names", "Remove it.")
            self._count_children(mark, node, self._depth + 1)
        elif node.tag not in _PLAIN_TAGS:
            raise _fault(mark, "tags are not read", "Put text that starts with ! in quotes.")
        self._depth -= 1
        return node

    def _count_children(self, mark: Any, node: yaml.Node, depth: int) -> None:
        if isinstance(node, yaml.CollectionNode):
            for child in chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value:
                self._count(mark, depth)
                self._count_children(mark, child, depth + 1)

    def _count(self, mark: Any, depth: int) -> None:
        self._values += 1
        if self._values > MAX_VALUES:
            raise _fault(mark, f"more than {MAX_VALUES:,} values, aliases included", "Use fewer.")
        if depth > MAX_DEPTH:
            raise _fault(mark, f"nested more than {MAX_DEPTH} levels deep", "Flatten it.")


def _fault(mark: Any, problem: str, advice: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark, note=advice)
