"""Which records are one person's: those that name them, and those with no owner that are linked to them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from tierscope.attached import Attached
from tierscope_core.conventions import owner_in, owner_name
from tierscope_core.facts import Fact
from tierscope_core.scopes import names_owner, with_placeholder
from tierscope_core.threads import Thread

Whose = Literal["theirs", "another's", "unknown"]

_PERSON_KEYS = ("actor_id", "namespace")


class Ownership:
    """Links that disagree leave a record's owner unknown: an erasure cannot be taken back."""

    def __init__(
        self, owner: str, attached: Attached, threads: Sequence[Thread], facts: Iterable[Fact]
    ) -> None:
        self.owner = owner
        self._attached = attached
        self._threads = threads
        named: dict[str, set[str]] = defaultdict(set)
        recorded = (r.thread for store in attached.stores if store.contexts for r in store.contexts.threads())
        for thread in (*threads, *recorded):
            named[thread.id].update(filter(None, [thread.owner]))
        self.known = {each for owners in named.values() for each in owners}
        """Every owner that a thread or a fact names."""
        links, namespaces = set(), set[str]()
        for fact in facts:
            self.known.update(filter(None, [fact.owner]))
            namespaces.update(filter(None, [fact.namespace]))
            if fact.provenance.thread and not named.get(fact.provenance.thread):
                links.add((fact.provenance.thread, fact.owner, fact.collection, fact.namespace))
        self._is_a_person = owner in self.known or _varies_by_person(owner, namespaces)
        # Where `ana.notes` is Ana's, `ben.notes` is someone else's, even if nothing else names Ben.
        shapes = {(name, each) for name in namespaces for each in self._named_in(name, True)}
        self._shapes = {_shape(name, each) for name, each in shapes}
        for thread_id, its_owner, collection, namespace in links:
            named[thread_id].update([its_owner] if its_owner else self._named_in(collection, bool(namespace)))
        self._thread_owners = dict(named)
        self.thread_ids = frozenset(id for id, owners in named.items() if owners == {owner})

    def of_thread(self, thread: Thread) -> Whose:
        return self._whose({thread.owner} if thread.owner else self._thread_owners.get(thread.id, set()))

    def of_fact(self, fact: Fact) -> Whose:
        if fact.owner is not None:
            return self._whose({fact.owner})
        if owners := self._named_in(fact.collection, bool(fact.namespace)):
            return self._whose(owners)
        if any(shape.fullmatch(fact.collection) for shape in self._shapes):
            return "another's"
        people = {owner_name((fact.metadata or {}).get(key)) for key in _PERSON_KEYS}
        owners = {each for each in people if each and (each == self.owner or each in self.known)}
        return self._whose(owners | self._thread_owners.get(fact.provenance.thread or "", set()))

    def of_place(self, where: str) -> Whose:
        """For a record that is known only by its collection or its thread."""
        if any(shape.fullmatch(where) for shape in self._shapes) and not names_owner(where, self.owner):
            return "another's"
        return self._whose(self._thread_owners.get(where) or self._named_in(where, "." in where))

    def shared_threads(self) -> Iterator[Thread]:
        """Other people's threads in which the owner has spoken."""
        key = self._attached.settings.owner.metadata_key
        for thread in self._threads:
            store = self._attached.store_at(thread.source)
            if store.threads is None or self.of_thread(thread) == "theirs":
                continue
            if store.thread_writer:
                speakers = (owner_in(found, key) for found in store.threads.metadata(thread.id).values())
            else:
                speakers = (step.snapshot.owner for step in store.threads.steps(thread.id))
            if self.owner in speakers:
                yield thread

    def _named_in(self, collection: str, is_namespace: bool) -> set[str]:
        """A namespace can vouch for an owner whom nothing else names. A collection's name cannot."""
        parts = {*collection.split("."), *re.split(r"[\W_]", collection)}
        may_be_named = self.owner in self.known or (is_namespace and self._is_a_person)
        owners = (parts & self.known) | ({self.owner} if may_be_named else set())
        return {each for each in owners if names_owner(collection, each)}

    def _whose(self, owners: set[str]) -> Whose:
        if owners == {self.owner}:
            return "theirs"
        return "another's" if owners and self.owner not in owners else "unknown"


def _shape(name: str, owner: str) -> re.Pattern[str]:
    """Matches the same collection of any person."""
    return re.compile("[^.]+".join(map(re.escape, with_placeholder(name, owner).split("{owner}"))))


def _varies_by_person(label: str, namespaces: set[str]) -> bool:
    """In `ana.notes` and `ben.notes`, the label `ana` may be a person, and `notes` is not."""
    named = {name for name in namespaces if names_owner(name, label)}
    shapes = {_shape(name, label) for name in named}
    return len(named) == 1 or any(shape.fullmatch(other) for shape in shapes for other in namespaces - named)
