"""Read a rules file. Every fault names its file, line and column, and the way out."""

import os
import re
from datetime import timedelta
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from tierscope_core.config.yaml_files import Document, KeyPath, load_yaml
from tierscope_core.config.yaml_nodes import is_null, located, read_nodes
from tierscope_core.errors import InvalidInput
from tierscope_core.util.key_names import folded_key
from tierscope_core.util.times import typed_duration
from tierscope_rules.patterns import Pattern
from tierscope_rules.schema import ACTIONS, RulesFile
from tierscope_rules.validation import faults_of

VERSION = 1


def load_rules(path: str | os.PathLike[str]) -> RulesFile:
    """Raises `InvalidInput`."""
    file = Path(path)
    try:
        root = read_nodes(file)
        _refuse_newer_version(file, root)
        document = load_yaml(file, RulesFile, dec_hook=_typed)
        _refuse_empty_values(file, root)
        _check(document)
    except InvalidInput as error:
        raise InvalidInput(f"{error} No rule was run.") from error
    return document.value


def _typed(shape: Any, text: str) -> Pattern | timedelta:
    if shape is Pattern:
        if not text:
            raise ValueError("an empty pattern matches everything. Write '.' if that is meant.")
        # A block scalar (`|` or `>`) ends in a line break that nobody means to match.
        return Pattern(text.removesuffix("\n"))
    if re.search(r"\d[,.]\d{3}(?!\d)|\d,\d|\d\s+\d", text):
        raise ValueError(f'"{text}" can be read in two ways. Write it like 1500h or 1.5h.')
    span = typed_duration(text)
    if not span:
        raise ValueError(f'"{text}" is no time at all. Write at least 1s, or turn the rule off.')
    return span


def _entries(node: Node) -> list[tuple[Node, Node]]:
    return list(node.value) if isinstance(node, MappingNode) else []


def _refuse_newer_version(file: Path, root: Node) -> None:
    """Comes first, as a newer file may well have keys that are unknown here."""
    for key, value in _entries(root):
        if folded_key(str(key.value)) == "version" and re.fullmatch(r"[2-9]|[1-9]\d+", str(value.value)):
            advice = f"This tierscope reads version {VERSION}: upgrade it."
            raise located(file, value.start_mark, f"version: the file is of version {value.value}. {advice}")


def _refuse_empty_values(file: Path, node: Node, section: str | None = None) -> None:
    """A value that is left empty would quietly widen a rule: `collection:` would mean every collection."""
    for child in node.value if isinstance(node, SequenceNode) else []:
        _refuse_empty_values(file, child, section)
    for key, value in _entries(node):
        if section and isinstance(value, ScalarNode) and is_null(value):
            if section == "where" or not value.value:
                message = f"{key.value}: the value is missing. Write it after the colon, or remove the key."
                raise located(file, key.start_mark, message)
        elif section or folded_key(key.value) in ("where", *ACTIONS):
            _refuse_empty_values(file, value, section or folded_key(key.value))
        else:
            _refuse_empty_values(file, value)


def _check(document: Document[RulesFile]) -> None:
    lines: dict[str, int] = {}
    for index, rule in enumerate(document.value.rules):
        place: KeyPath = ("rules", index)
        name = rule.name.strip().casefold()
        if not name:
            raise document.error((*place, "name"), "the name is empty. Write one, like honour-ttl.")
        if name in lines:
            message = f'"{rule.name}" already names the rule on line {lines[name]}. Rename one of them.'
            raise document.error((*place, "name"), message)
        lines[name] = document.position(place)[0]
        for path, message in faults_of(rule):
            raise document.error((*place, *path), message)
