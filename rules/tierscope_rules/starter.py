"""A first rules file, fitted to the keys that the stores use."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from tierscope_core.facts import Fact
from tierscope_core.metadata.conventions import Conventions, Role
from tierscope_core.metadata.scopes import owners_named, with_placeholder
from tierscope_core.metadata.slots import SLOT_KEYS
from tierscope_core.util.key_names import folded_key
from tierscope_rules.actions.expire import IMPORTANCE_KEYS, USE_COUNT_KEYS, keys_among

_ROLES: dict[Role, str] = {
    "owner": "the owner",
    "created": "the time of creation",
    "used": "the last use",
    "expires": "the expiry",
    "ttl": "the lifetime",
    "kind": "the kind",
}
_HEAD = """\
# Upkeep rules for tierscope. They run from the top, and the first rule that claims a fact wins.
#   tierscope rules plan     shows what they would do, and changes nothing
#   tierscope rules apply    does it, and `tierscope undo` takes it back
# As written, this file only archives facts that are past their own expiry. To try another rule,
# remove its `enabled: false`. Durations are written like 90m, 12h, 30d or 2w.
"""


def starter_text(
    facts: Iterable[Fact],
    collections: list[str],
    thread_owners: Iterable[str | None] | None,
    conventions: Conventions,
    *,
    keeps_expiry: bool = True,
) -> str:
    """`thread_owners` is None if no store holds threads. `keeps_expiry` says whether facts can have one."""
    stats = _FactStats(facts, conventions)
    rules = _fact_rules(stats)
    if thread_owners is not None:
        rules += _thread_rules(stats.target(collections, set(filter(None, thread_owners))), keeps_expiry)
    return "\n".join(
        [
            _HEAD + "".join(f"# {line}\n" for line in stats.comment_lines()),
            "version: 1\nlimits:\n  max_deletes: 500  # a plan that removes more is refused whole\n",
            "rules:",
            *rules,
        ]
    )


class _FactStats:
    def __init__(self, facts: Iterable[Fact], conventions: Conventions) -> None:
        self._conventions = conventions
        self.keys: Counter[str] = Counter()
        self.collections: Counter[str] = Counter()
        self._owners: dict[str, set[str | None]] = defaultdict(set)
        self._namespaces: set[str] = set()
        self.episodes = self.undated = self.ownerless = 0
        for fact in facts:
            self.keys.update((fact.metadata or {}).keys())
            self.collections[fact.collection] += 1
            self._owners[fact.collection].add(fact.owner)
            self._namespaces.update(filter(None, [fact.namespace]))
            self.episodes += fact.kind == "episodic"
            self.undated += fact.created_from != "metadata"
            self.ownerless += fact.owner is None

    def target(self, names: list[str], thread_owners: set[str]) -> str:
        """Where new facts go: the fullest collection, with `{owner}` in place of any one person's id."""
        counts: Counter[str] = Counter()
        for name in names:
            # A rule fills in the owner as the threads spell it, so that spelling goes first.
            if owners := owners_named(name, thread_owners) or owners_named(name, self._owners[name]):
                counts[with_placeholder(name, min(owners))] += self.collections[name]
            elif name not in self._namespaces or len(self._owners[name]) > 1:
                counts[name] += self.collections[name]
        return max(counts, key=counts.__getitem__, default="memories.{owner}" if names else "facts")

    def keys_for(self, role: Role) -> list[str]:
        return [key for key, _ in self._conventions.readers(role, self.keys)]

    def keys_named(self, names: tuple[str, ...]) -> list[str]:
        return keys_among(names, tuple(self.keys))

    def comment_lines(self) -> list[str]:
        if not self.collections:
            return []
        lines = ["", f"Facts found: {self.collections.total():,}, in {_listed(sorted(self.collections))}."]
        lines += [
            f"  {_listed(keys)}: {what}" for role, what in _ROLES.items() if (keys := self.keys_for(role))
        ]
        if self.undated:
            lines.append(
                f"Rules by age skip the {self.undated:,} that have no time of creation. Name its key"
            )
            lines.append("under `keys` in tierscope.yaml, or give the rule `use_insert_time: true`.")
        if self.ownerless:
            lines.append(f"Rules that go by owner skip the {self.ownerless:,} that have none.")
        return lines


def _fact_rules(stats: _FactStats) -> list[str]:
    slot = max(stats.keys_named(SLOT_KEYS), key=lambda key: stats.keys[key], default=None)
    episodes = ["where: {kind: episodic}"] if stats.episodes else []
    weights = stats.keys_named(IMPORTANCE_KEYS + USE_COUNT_KEYS)
    rules = [
        _rule("honour-ttl", "Facts past their own expiry.", "expire: {then: archive}  # or: delete", on=True),
        _rule(
            "newest-wins",
            f"Of an owner's facts with the same {_quoted(slot) if slot else 'text'}, the newest stays."
            + (" What may be a list waits for review." if slot else ""),
            f"supersede: {{key: [owner, collection, {_quoted(f'metadata.{slot}') if slot else 'text'}]}}",
        ),
        _rule(
            "repeats",
            "Three or more facts that say the same become one, once you approve it.",
            *episodes,
            "consolidate: {min_facts: 3, to: {kind: semantic}, review: true}",
        ),
        _rule(
            "fade",
            "Archive what has faded: after about 100 days"
            + (f", or as {_listed(weights)} says." if weights else " without use."),
            *episodes,
            "decay: {half_life: 30d, below: 0.1}",
        ),
    ]
    if used := stats.keys_for("used"):
        comment = f"Facts that the agent has stopped using, going by {_listed(used)}."
        rules.append(_rule("unused", comment, "expire: {unused_for: 180d, then: archive}"))
    return [*rules, _rule("too-old", "Whatever is over a year old.", "expire: {after: 365d, then: archive}")]


def _thread_rules(collection: str, keeps_expiry: bool) -> list[str]:
    ttl = ", ttl: 365d" if keeps_expiry else ""
    return [
        _rule(
            "recurring-preferences",
            "What a user says in three threads becomes a fact, once you approve it.",
            "promote:",
            r"  match: '\bI (prefer|always|never|am allergic)\b'",
            "  min_threads: 3",
            "  within: 90d",
            f"  to: {{collection: {_quoted(collection)}, kind: semantic{ttl}}}",
        ),
        _rule(
            "old-snapshots",
            "Drop old snapshots. Every thread can still be resumed.",
            "retain: {older_than: 30d, keep_last: 20}",
        ),
    ]


def _rule(name: str, comment: str, *body: str, on: bool = False) -> str:
    lines = body if on else ("enabled: false", *body)
    return f"  # {comment}\n  - name: {name}\n" + "".join(f"    {line}\n" for line in lines)


def _quoted(stored: str) -> str:
    """A stored name as a YAML scalar on one line, in quotes if it needs them."""
    if re.fullmatch(r"[A-Za-z][\w.-]*", stored, re.ASCII) and folded_key(stored) != "null":
        return stored
    escaped = (
        json.dumps(c, ensure_ascii=False)[1:-1] if c.isprintable() else f"\\U{ord(c):08x}" for c in stored
    )
    return f'"{"".join(escaped)}"'


def _listed(names: list[str]) -> str:
    return ", ".join(map(_quoted, names[:8])) + (" and more" if len(names) > 8 else "")
