"""Read and validate a rules file. Every fault names its file, line and column, and the way out."""

import os
import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from tierscope_core.config.yaml_files import KeyPath, YamlFile
from tierscope_core.config.yaml_scalars import suggestion
from tierscope_core.errors import InvalidInput
from tierscope_core.util.times import typed_duration
from tierscope_rules.patterns import Pattern
from tierscope_rules.schema import ACTIONS, KEY_FIELDS, Rule, RulesFile, Where, action_of

Faults = Iterator[tuple[KeyPath, str]]
"""Each is the path from the rule to a value, and what is wrong with that value."""


def load_rules(path: str | os.PathLike[str]) -> RulesFile:
    """Raises `InvalidInput`."""
    try:
        document = YamlFile(Path(path), {Pattern: _pattern, timedelta: _duration})
        rules = document.load(RulesFile)
        _refuse_empty_values(document)
        _check(rules, document)
    except InvalidInput as error:
        raise InvalidInput(f"{error} No rule was run.") from error
    return rules


def _pattern(text: str) -> Pattern:
    if not text:
        raise ValueError("an empty pattern matches everything. Write '.' if that is meant.")
    # A block scalar (`|` or `>`) ends in a line break that nobody means to match.
    return Pattern(text.removesuffix("\n"))


def _duration(text: str) -> timedelta:
    if re.search(r"\d[,.]\d{3}(?!\d)|\d,\d|\d\s+\d", text):
        raise ValueError(f'"{text}" can be read in two ways. Write it like 1500h or 1.5h.')
    if not (span := typed_duration(text)):
        raise ValueError(f'"{text}" is no time at all. Write at least 1s, or turn the rule off.')
    return span


def _refuse_empty_values(document: YamlFile) -> None:
    """A value that is left empty would quietly widen a rule: `collection:` would mean every collection."""
    for path, key, null in document.empty_keys:
        # An action's option may be turned off with an explicit `null`.
        if path[:1] == ("rules",) and len(path) > 2 and (path[2] == "where" or not null.value):
            message = "the value is missing. Write it after the colon, or remove the key."
            raise document.error((key.value,), message, key)


def _check(rules: RulesFile, document: YamlFile) -> None:
    lines: dict[str, int] = {}
    for index, rule in enumerate(rules.rules):
        name = rule.name.strip().casefold()
        for path, message in _faults(rule, lines.get(name)):
            raise document.error(("rules", index, *path), message)
        lines[name] = document.line(("rules", index))


def _faults(rule: Rule, line_with_same_name: int | None) -> Faults:
    if not rule.name.strip():
        yield ("name",), "the name is empty. Write one, like honour-ttl."
    if line := line_with_same_name:
        yield ("name",), f'"{rule.name}" already names the rule on line {line}. Rename one of them.'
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
            advice = "Add `match: PATTERN` or `extractor: MODULE:NAME`."
            yield ("promote",), f"nothing says what to promote. {advice}"
        if promote.extractor is not None and not re.fullmatch(r".+:[\w.]+", promote.extractor):
            yield ("promote", "extractor"), f'"{promote.extractor}" names no function. Write MODULE:NAME.'
        if not promote.to.collection:
            yield ("promote", "to"), "the new facts need a place. Add `collection: NAME`."
    if creates := rule.promote or rule.consolidate:
        for name, value in creates.to.metadata.items():
            if not isinstance(value, str | int | float):
                message = "not every store can hold this. Write text, a number, true or false."
                yield (action_of(rule), "to", "metadata", name), message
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
