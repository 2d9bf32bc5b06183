"""The shape of a rules file."""

from datetime import timedelta
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, field

from tierscope_core.settings import Section
from tierscope_rules.decisions import ActionName
from tierscope_rules.patterns import Pattern

ACTIONS: tuple[ActionName, ...] = get_args(ActionName)

KEY_FIELDS = ("owner", "collection", "kind", "text")

Count = Annotated[int, Meta(ge=1)]


class Where(Section, frozen=True, kw_only=True):
    """Every condition that is given must hold."""

    collection: str | None = None
    owner: str | None = None
    kind: str | None = None
    text: Pattern | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    thread: Pattern | None = None
    """On the thread's id; for a fact, on the thread that its metadata names."""


class Expire(Section, frozen=True, kw_only=True):
    """With neither `after` nor `unused_for`, facts go by their own expiry."""

    after: timedelta | None = None
    unused_for: timedelta | None = None
    or_never_used: bool = False
    """Whether `unused_for` counts from creation for a fact that records no use."""
    then: Literal["delete", "archive"] = "delete"


class Supersede(Section, frozen=True, kw_only=True):
    key: tuple[str, ...]
    """Of `owner`, `collection`, `kind`, `text` and `metadata.NAME`. The scope always counts."""
    by: Literal["created", "updated"] = "created"
    """The time that says which is newest."""


class Decay(Section, frozen=True, kw_only=True):
    half_life: timedelta
    below: Annotated[float, Meta(gt=0, lt=1)] = 0.1


class NewFact(Section, frozen=True, kw_only=True):
    collection: str | None = None
    kind: str = "semantic"
    ttl: timedelta | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


class Promote(Section, frozen=True, kw_only=True):
    match: Pattern | None = None
    """On the sentences of user messages."""
    extractor: str | None = None
    min_threads: Count = 3
    within: timedelta | None = None
    to: NewFact
    review: bool = True


class Consolidate(Section, frozen=True, kw_only=True):
    min_facts: Annotated[int, Meta(ge=2)] = 3
    to: NewFact = NewFact()
    """By default, into the episodes' own collection."""
    then: Literal["archive", "keep"] = "archive"
    """What becomes of the episodes."""
    review: bool = False


class Retain(Section, frozen=True, kw_only=True):
    older_than: timedelta | None = None
    keep_last: Count | None = None
    delete_idle_after: timedelta | None = None
    vacuum: bool = False
    """Whether the freed space goes back to the disk. The agent's writes wait meanwhile."""


class Rule(Section, frozen=True, kw_only=True):
    """It has exactly one action."""

    name: str
    description: str | None = None
    enabled: bool = True
    where: Where = Where()
    use_insert_time: bool = False
    """Whether the time at which the store inserted a row may stand in for a missing one."""
    expire: Expire | None = None
    supersede: Supersede | None = None
    decay: Decay | None = None
    promote: Promote | None = None
    consolidate: Consolidate | None = None
    retain: Retain | None = None


class Limits(Section, frozen=True, kw_only=True):
    max_deletes: Annotated[int, Meta(ge=0)] = 500
    """Of facts deleted or archived, and threads deleted."""


class RulesFile(Section, frozen=True, kw_only=True):
    version: Literal[1] = 1
    limits: Limits = Limits()
    rules: tuple[Rule, ...] = ()


def action_of(rule: Rule) -> ActionName:
    return next(action for action in ACTIONS if getattr(rule, action) is not None)
