"""The shape of a rules file. Docstrings and descriptions here go into its JSON Schema, for editors."""

import json
from datetime import timedelta
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from tierscope_core.settings import Section
from tierscope_rules.decisions import ActionName
from tierscope_rules.patterns import Pattern

ACTIONS: tuple[ActionName, ...] = get_args(ActionName)

KEY_FIELDS = ("owner", "collection", "kind", "text")

Count = Annotated[int, Meta(ge=1)]

_DURATION = {
    "type": "string",
    "pattern": r"^( *\d+(\.\d+)? *[A-Za-z]+)+$",
    "examples": ["90m", "12h", "30d", "2w"],
}


class Where(Section, frozen=True, kw_only=True):
    """Every condition that is given must hold."""

    collection: str | None = None
    owner: str | None = None
    kind: str | None = None
    text: Pattern | None = None
    metadata: dict[str, Any] = msgspec.field(default_factory=dict)
    thread: Annotated[Pattern | None, Meta(description="Matches a thread's id, or a fact's thread.")] = None


class Expire(Section, frozen=True, kw_only=True):
    """With neither `after` nor `unused_for`, facts go by their own expiry."""

    after: timedelta | None = None
    unused_for: timedelta | None = None
    or_never_used: Annotated[bool, Meta(description="If never used, count from creation.")] = False
    then: Literal["delete", "archive"] = "delete"


class Supersede(Section, frozen=True, kw_only=True):
    key: Annotated[tuple[str, ...], Meta(description="Of owner, collection, kind, text and metadata.NAME.")]
    by: Annotated[Literal["created", "updated"], Meta(description="The time that is compared.")] = "created"


class Decay(Section, frozen=True, kw_only=True):
    half_life: timedelta
    below: Annotated[float, Meta(gt=0, lt=1)] = 0.1


class NewFact(Section, frozen=True, kw_only=True):
    collection: str | None = None
    kind: str = "semantic"
    ttl: timedelta | None = None
    metadata: dict[str, Any] = msgspec.field(default_factory=dict)


class Promote(Section, frozen=True, kw_only=True):
    match: Annotated[Pattern | None, Meta(description="Matches the sentences of user messages.")] = None
    extractor: str | None = None
    min_threads: Count = 3
    within: timedelta | None = None
    to: NewFact
    review: bool = True


class Consolidate(Section, frozen=True, kw_only=True):
    min_facts: Annotated[int, Meta(ge=2)] = 3
    to: Annotated[NewFact, Meta(description="By default, the episodes' own collection.")] = NewFact()
    then: Annotated[Literal["archive", "keep"], Meta(description="What happens to the episodes.")] = "archive"
    review: bool = False


class Retain(Section, frozen=True, kw_only=True):
    older_than: timedelta | None = None
    keep_last: Count | None = None
    delete_idle_after: timedelta | None = None
    vacuum: Annotated[bool, Meta(description="Shrink the file afterwards. The agent's writes wait.")] = False


class Rule(Section, frozen=True, kw_only=True):
    """A rule has exactly one action."""

    name: str
    description: str | None = None
    enabled: bool = True
    where: Where = Where()
    use_insert_time: Annotated[bool, Meta(description="Age undated facts from their insert time.")] = False
    expire: Expire | None = None
    supersede: Supersede | None = None
    decay: Decay | None = None
    promote: Promote | None = None
    consolidate: Consolidate | None = None
    retain: Retain | None = None

    def __post_init__(self) -> None:
        for pattern in (self.where.text, self.where.thread, self.promote and self.promote.match):
            if isinstance(pattern, Pattern):
                pattern.rule = self.name


class Limits(Section, frozen=True, kw_only=True):
    max_deletes: Annotated[int, Meta(ge=0, description="Counts facts and threads removed.")] = 500


class RulesFile(Section, frozen=True, kw_only=True):
    version: Literal[1] = 1
    limits: Limits = Limits()
    rules: tuple[Rule, ...] = ()


def action_of(rule: Rule) -> ActionName:
    return next(action for action in ACTIONS if getattr(rule, action) is not None)


def rules_schema() -> dict[str, Any]:
    """The JSON Schema of a rules file."""
    generated = msgspec.json.schema(RulesFile, schema_hook=lambda _: {"type": "string", "format": "regex"})
    sections = json.loads(msgspec.json.encode(generated), object_hook=_as_users_write_it)["$defs"]
    # What types alone cannot say.
    key_part = {"type": "string", "pattern": rf"^({'|'.join(KEY_FIELDS)}|metadata\..+)$"}
    sections["Supersede"]["properties"]["key"].update(type=["array", "string"], items=key_part, minItems=1)
    sections["Rule"]["oneOf"] = [{"required": [action]} for action in ACTIONS]
    sections["Promote"]["anyOf"] = [{"required": ["match"]}, {"required": ["extractor"]}]
    sections["Retain"]["minProperties"] = 1
    top = sections.pop("RulesFile") | {"title": "tierscope rules"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **top, "$defs": sections}


def _as_users_write_it(node: dict[str, Any]) -> dict[str, Any]:
    """A duration is not in ISO 8601, and a section's default is not spelled out."""
    if "$ref" in node:
        node.pop("default", None)
    return dict(_DURATION) if node.get("format") == "duration" else node
