"""What is wrong with a rule that has the right shape, such as two actions or an empty key."""

import re
from collections.abc import Iterator

from tierscope_core.config.yaml_files import KeyPath
from tierscope_core.config.yaml_scalars import suggestion
from tierscope_rules.schema import ACTIONS, KEY_FIELDS, NewFact, Rule, Where, action_of

Faults = Iterator[tuple[KeyPath, str]]
"""Each with its place, from the rule."""


def faults_of(rule: Rule) -> Faults:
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
