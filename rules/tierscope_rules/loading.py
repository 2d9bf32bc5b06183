"""Read a rules file. Every fault names its file, line and column, and the way out."""

import os
import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from tierscope_core.errors import InvalidInput
from tierscope_core.key_names import folded_key
from tierscope_core.times import typed_duration
from tierscope_core.yaml_files import Document, KeyPath, load_yaml
from tierscope_core.yaml_nodes import is_null, located, read_nodes
from tierscope_core.yaml_scalars import suggestion
from tierscope_rules.patterns import Pattern
from tierscope_rules.schema import ACTIONS, KEY_FIELDS, NewFact, Rule, RulesFile, Where, action_of

VERSION = 1
Faults = Iterator[tuple[KeyPath, str]]
"""Each with its place, from the rule."""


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
        for path, message in _faults(rule):
            raise document.error((*place, *path), message)


def _faults(rule: Rule) -> Faults:
    actions = [action for action in ACTIONS if getattr(rule, action) is not None]
    if not actions:
        yield (), f'"{rule.name}" has no action. Add one of: {", ".join(ACTIONS)}.'
    elif len(actions) > 1:
        yield (actions[1],), f'"{rule.name}" also has {actions[0]}. Give each action a rule of its own.'
    else:
        yield from _where_faults(rule)
        yield from _option_faults(rule)


def _where_faults(rule: Rule) -> Faults:
    action = action_of(rule)
    if action in ("promote", "retain"):
        for name in ("collection", "kind", "metadata", *(["text"] if rule.retain else [])):
            if getattr(rule.where, name) != getattr(Where(), name):
                advice = "Choose threads by `owner` or `thread`"
                advice += ", sentences by `match`, and the new fact's place by `to`." if rule.promote else "."
                yield ("where", name), f"{action} works on threads, which have no {name}. {advice}"
        if rule.use_insert_time:
            yield ("use_insert_time",), f"{action} works on threads, which have their own times. Remove it."
    for name, wanted in rule.where.metadata.items():
        if isinstance(wanted, dict) or wanted == []:
            advice = "Write a value, or a list of values of which one must fit. A nested key is written a.b."
            yield ("where", "metadata", name), f"this is no value to compare with. {advice}"


def _option_faults(rule: Rule) -> Faults:
    if rule.expire and rule.expire.or_never_used and not rule.expire.unused_for:
        yield ("expire", "or_never_used"), "it only changes how `unused_for` counts. Add that, or remove it."
    if rule.supersede:
        yield from _key_faults(rule.supersede.key)
    if promote := rule.promote:
        if not (promote.match or promote.extractor):
            yield (
                ("promote",),
                "nothing says what to promote. Add `match: PATTERN` or `extractor: MODULE:NAME`.",
            )
        if promote.extractor is not None and not re.fullmatch(r".+:[\w.]+", promote.extractor):
            yield ("promote", "extractor"), f'"{promote.extractor}" names no function. Write MODULE:NAME.'
        if not promote.to.collection:
            yield ("promote", "to"), "the new facts need a place. Add `collection: NAME`."
        yield from _new_fact_faults(promote.to, ("promote", "to"))
    if rule.consolidate:
        yield from _new_fact_faults(rule.consolidate.to, ("consolidate", "to"))
    if (retain := rule.retain) and not (retain.older_than or retain.keep_last or retain.delete_idle_after):
        yield ("retain",), "nothing says what to keep. Add `older_than`, `keep_last` or `delete_idle_after`."


def _key_faults(key: tuple[str, ...]) -> Faults:
    for index, part in enumerate(key):
        if "," in part:
            yield ("supersede", "key", index), f"write the parts as a list: [{part}]."
        elif part.lower() not in KEY_FIELDS and not re.fullmatch(r"(?i)metadata\..+", part):
            advice = suggestion(part, [*KEY_FIELDS, "metadata.NAME"])
            if not advice.startswith("Did you"):
                advice = f'Did you mean "metadata.{part}"? {advice}'
            yield ("supersede", "key", index), f'"{part}" is no part of a fact. {advice}'
    if not key:
        yield ("supersede", "key"), "the key is empty. Write it like [owner, metadata.slot]."


def _new_fact_faults(to: NewFact, place: KeyPath) -> Faults:
    for name, value in to.metadata.items():
        if not isinstance(value, str | int | float):
            yield (
                (*place, "metadata", name),
                "not every store can hold this. Write text, a number, true or false.",
            )
