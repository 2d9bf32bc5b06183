"""A fix that `why` or `doctor` offers: a command to run, and the same write as a plan."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from tierscope.sources.stores import Attached
from tierscope.sources.locations import without_password
from tierscope.sources.settings import is_found_unnamed
from tierscope_core.facts import Fact, FactQuery
from tierscope_core.plans import Plan
from tierscope_core.safety.secrets import mask

if TYPE_CHECKING:
    from tierscope.writes.planner import Planner

_LIST_ITEM = re.compile(r"^\s*[-*•] ", re.MULTILINE)
_LONGEST_TEXT_IN_A_COMMAND = 2000


class Fix(Struct, frozen=True):
    command: str
    plan: Callable[["Planner"], Plan]


class Fixes:
    def __init__(self, sources: Sequence[str], settings: str | None = None) -> None:
        """`sources` and `settings` are those that the user named, which the command must name again."""
        self._sources = [word for source in sources for word in ("-s", without_password(source))]
        self._sources += ["--settings", settings] if settings else []

    def add_fact(
        self, collection: str, text: str, owner: str | None, metadata: Mapping[str, str] | None = None
    ) -> Fix:
        words = [
            "facts",
            "add",
            "--collection",
            collection,
            "--text",
            text,
            *(["--owner", owner] if owner else []),
            *(word for key, value in (metadata or {}).items() for word in ("--set", f"{key}={value}")),
        ]
        return self._fix(words, lambda plan: plan.facts.add(collection, text, owner=owner, metadata=metadata))

    def delete_facts(self, facts: Sequence[Fact]) -> Fix:
        """They are all in one collection."""
        words = ["facts", "delete", "--collection", facts[0].collection]
        return self._fix(words, lambda plan: plan.facts.delete(facts), [fact.id for fact in facts])

    def remove_statement(self, fact: Fact, is_at_fault: Callable[[str], object]) -> Fix | None:
        """Delete the fact. A memory file or a list says many things, and loses only the lines at fault."""
        text = fact.text or ""
        is_file = fact.id.startswith("/")
        if is_file and any(
            isinstance(value, list) and len(value) > 1 for value in (fact.metadata or {}).values()
        ):
            return None  # its lines are kept as a list, which a new text cannot replace
        if "\n" not in text.strip() or not (is_file or len(_LIST_ITEM.findall(text)) > 1):
            return self.delete_facts([fact])
        rest = "".join(line for line in text.splitlines(keepends=True) if not is_at_fault(line))
        if not rest.strip():
            return self.delete_facts([fact])
        can_be_printed = len(rest) <= _LONGEST_TEXT_IN_A_COMMAND and mask(rest) == rest
        return self.edit_text(fact, rest) if rest != text and can_be_printed else None

    def delete_expired(self, collection: str | None, now: datetime) -> Fix:
        words = ["facts", "delete", "--expired", *(["--collection", collection] if collection else [])]
        query = FactQuery(collection=collection, expired_at=now)
        return self._fix(words, lambda plan: plan.facts.delete_where(query=query))

    def set_metadata(self, fact: Fact, key: str, value: str) -> Fix:
        words = ["facts", "edit", "--collection", fact.collection, "--set", f"{key}={value}"]
        return self._fix(words, lambda plan: plan.facts.edit(fact, metadata={key: value}), [fact.id])

    def edit_text(self, fact: Fact, text: str) -> Fix:
        words = ["facts", "edit", "--collection", fact.collection, "--text", text]
        return self._fix(words, lambda plan: plan.facts.edit(fact, text=text), [fact.id])

    def set_ttl(self, fact: Fact, duration: str) -> Fix:
        words = ["facts", "ttl", "--collection", fact.collection]
        return self._fix(words, lambda plan: plan.facts.ttl(fact, duration), [fact.id, duration])

    def pin(self, fact: Fact) -> Fix:
        words = ["facts", "pin", "--collection", fact.collection]
        return self._fix(words, lambda plan: plan.facts.pin(fact), [fact.id])

    def rollback(self, thread: str, to: str) -> Fix:
        return self._fix(
            ["threads", "rollback", "--to", to], lambda plan: plan.threads.rollback(thread, to), [thread]
        )

    def fork(self, thread: str, at: str, new_id: str) -> Fix:
        words = ["threads", "fork", "--at", at, "--as", new_id]
        return self._fix(words, lambda plan: plan.threads.fork(thread, at, new_id), [thread])

    def edit_message(self, thread: str, message: str, text: str) -> Fix:
        words = ["threads", "edit", "--message", message, "--text", text]
        return self._fix(words, lambda plan: plan.threads.edit(thread, message, text), [thread])

    def remove_message(self, thread: str, message: str) -> Fix:
        words = ["threads", "edit", "--message", message, "--remove"]
        return self._fix(words, lambda plan: plan.threads.remove(thread, message), [thread])

    def repair(self, thread: str) -> Fix:
        return self._fix(["threads", "repair"], lambda plan: plan.threads.repair(thread), [thread])

    def prune(self, thread: str, keep: int) -> Fix:
        words = ["threads", "prune", "--keep", str(keep)]
        return self._fix(words, lambda plan: plan.threads.prune(thread, keep=keep), [thread])

    def compact(self, thread: str, keep: int, pin: Sequence[str] = ()) -> Fix:
        words = [
            "threads",
            "compact",
            "--keep",
            str(keep),
            *(word for held in pin for word in ("--pin", held)),
        ]
        return self._fix(words, lambda plan: plan.threads.compact(thread, keep=keep, pin=pin), [thread])

    def _fix(self, words: Sequence[str], plan: Callable[["Planner"], Plan], ids: Sequence[str] = ()) -> Fix:
        group, verb, *options = words
        if any(given.startswith("-") for given in ids):
            ordered = [*options, *self._sources, "--", *ids]
        else:
            ordered = [*ids, *options, *self._sources]
        return Fix(" ".join(map(_quoted, ["tierscope", group, verb, *ordered])), plan)


def fixes_for(attached: Attached, settings_file: Path | None) -> Fixes:
    """Fixes whose commands reach the same stores and settings as this run did."""
    sources = attached.named_sources
    named = settings_file and not is_found_unnamed(settings_file, sources)
    return Fixes([mask(source) for source in sources], str(settings_file) if named else None)


def _quoted(word: str) -> str:
    """Double quotes keep an apostrophe readable, where the shell would expand nothing inside them."""
    return f'"{word}"' if "'" in word and set(word).isdisjoint('"$`\\!') else shlex.quote(word)
