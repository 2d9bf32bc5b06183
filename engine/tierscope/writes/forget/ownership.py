"""Decide which records are one person's: by their owner, or else by what links them to that person."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Literal

from tierscope.sources.stores import Stores
from tierscope_core.facts import Fact
from tierscope_core.metadata.conventions import owner_in, owner_name
from tierscope_core.metadata.scopes import names_owner, owners_named, with_placeholder
from tierscope_core.threads import Thread

Belonging = Literal["theirs", "another's", "unknown"]

_PERSON_KEYS = ("actor_id", "namespace")
_SMALL_NUMBER = re.compile(r"\d{1,4}")
_PEOPLE = r"(?:user|customer|profile)s?(?:_?id)?"


class Ownership:
    """If links disagree, the record's owner counts as unknown, because an erasure cannot be undone."""

    def __init__(
        self,
        owner: str,
        stores: Stores,
        threads: Sequence[Thread],
        facts: Iterable[Fact],
        owner_key: str | None,
    ) -> None:
        self.owner = owner
        self._stores = stores
        self._threads = threads
        self._owner_key = owner_key
        named: dict[str, set[str]] = defaultdict(set)
        recorded = (r.thread for store in stores if store.contexts for r in store.contexts.threads())
        for thread in (*threads, *recorded):
            named[thread.id].update(filter(None, [thread.owner]))
        self.known = {each for owners in named.values() for each in owners}
        """Every owner that a thread or a fact names."""
        self._stated = set(self.known)
        """The known owners that are stated outright, and not just read from a namespace's name."""
        self._collections: set[str] = set()
        links, namespaces = set(), set[str]()
        for fact in facts:
            self._collections.add(fact.collection)
            self.known.update(filter(None, [fact.owner]))
            self._stated.update(filter(None, [fact.owner and owner_in(fact.metadata or {})]))
            namespaces.update(filter(None, [fact.namespace]))
            if fact.provenance.thread and not named.get(fact.provenance.thread):
                links.add((fact.provenance.thread, fact.owner, fact.collection, fact.namespace))
        is_a_person = owner in self.known or _varies_by_person(owner, namespaces)
        self._known_in_namespaces = self.known | ({owner} if is_a_person else set())
        self._named_in = cache(self._find_named)
        # Where `ana.notes` is Ana's, `ben.notes` is someone else's, even if nothing else names Ben.
        shapes = {(name, each) for name in namespaces for each in self._named_in(name, True)}
        self._name_patterns = {_name_pattern(name, each) for name, each in shapes}
        for thread_id, its_owner, collection, namespace in links:
            named[thread_id].update([its_owner] if its_owner else self._named_in(collection, bool(namespace)))
        # Two stores may each have a thread "1". If one of them is Ana's, the other need not be.
        kept = [thread for thread in threads if stores.at(thread.source).thread_writer]
        reused = {t.id for t in kept if t.owner is None} & {t.id for t in kept if t.owner is not None}
        self._thread_owners = {id: owners for id, owners in named.items() if id not in reused}
        self.thread_ids = frozenset(id for id, owners in self._thread_owners.items() if owners == {owner})

    def of_thread(self, thread: Thread) -> Belonging:
        return self._belonging({thread.owner} if thread.owner else self._thread_owners.get(thread.id, set()))

    def of_fact(self, fact: Fact) -> Belonging:
        if fact.owner is not None:
            # In Ana's namespace, `owner: carlos` may say whose task it is, and not whose memory.
            is_loose = fact.namespace and "owner" in (fact.metadata or {})
            holders = self._named_in(fact.collection, True) & self._stated if is_loose else set()
            return self._belonging({fact.owner} | holders if fact.owner == self.owner else {fact.owner})
        if owners := self._named_in(fact.collection, bool(fact.namespace)):
            return self._belonging(owners)
        if self._is_keyed_by_person(fact):
            return self._belonging({fact.id})
        if fact.namespace and any(shape.fullmatch(fact.collection) for shape in self._name_patterns):
            return "another's"
        people = {owner_name((fact.metadata or {}).get(key)) for key in _PERSON_KEYS}
        owners = {each for each in people if each and (each == self.owner or each in self.known)}
        return self._belonging(owners | self._thread_owners.get(fact.provenance.thread or "", set()))

    def of_place(self, where: str) -> Belonging:
        """For a record that is known only by its collection or its thread."""
        if any(shape.fullmatch(where) for shape in self._name_patterns) and not names_owner(
            where, self.owner
        ):
            return "another's"
        return self._belonging(self._thread_owners.get(where) or self._named_in(where, "." in where))

    def may_be_their_place(self, collection: str) -> bool:
        """True if its name holds the owner's id, another spelling of it, or one of their threads' ids."""
        labels = set(collection.split(".")) - self._stated - {self.owner}
        spellings = (label for label in labels if _normalised(label) == _normalised(self.owner))
        return (
            self.owner in self._named_in(collection, "." in collection)
            or not labels.isdisjoint(self.thread_ids)
            # If the owner has a collection of this shape already, the other spelling is someone else.
            or any(collection.replace(label, self.owner) not in self._collections for label in spellings)
        )

    def shared_threads(self) -> Iterator[Thread]:
        """Other people's threads in which the owner has spoken."""
        for thread in self._threads:
            store = self._stores.at(thread.source)
            if store.threads is None or self.of_thread(thread) == "theirs":
                continue
            if store.thread_writer:
                speakers = (
                    owner_in(found, self._owner_key) for found in store.threads.metadata(thread.id).values()
                )
            else:
                speakers = (step.snapshot.owner for step in store.threads.steps(thread.id))
            if self.owner in speakers:
                yield thread

    def _find_named(self, collection: str, is_namespace: bool) -> set[str]:
        """The owners that the name points to. Only a namespace can name one who is otherwise unknown."""
        owners = owners_named(collection, self._known_in_namespaces if is_namespace else self.known)
        return {each for each in owners if not self._may_be_a_serial(each, collection)}

    def _may_be_a_serial(self, owner: str, collection: str) -> bool:
        """True if the number may just be a counter: `faq_1` is not user 1's, unless others have one too."""
        if not _SMALL_NUMBER.fullmatch(owner):
            return False
        shape = with_placeholder(collection, owner)
        if re.search(rf"{_PEOPLE}[\W_]{{owner}}|^{{owner}}(\.[^.]+)?$", shape):
            return False
        others = (shape.replace("{owner}", other) for other in self.known - {owner})
        return self._collections.isdisjoint(others)

    def _is_keyed_by_person(self, fact: Fact) -> bool:
        """True if its id names a person, as in `store.put(("users",), "ana", profile)`."""
        if re.search(rf"{_PEOPLE}$", fact.collection):
            return fact.id in self.known or fact.id == self.owner
        return fact.id in self.known and not fact.id.isdigit()

    def _belonging(self, owners: set[str]) -> Belonging:
        if owners == {self.owner}:
            return "theirs"
        return "another's" if owners and self.owner not in owners else "unknown"


def _normalised(name: str) -> str:
    """Drop a prefix such as `user_`, letter case and punctuation: a namespace spells `x.com` as `x_com`."""
    return re.sub(rf"^{_PEOPLE}[\W_]|[\W_]", "", name.casefold())


def _name_pattern(name: str, owner: str) -> re.Pattern[str]:
    """A pattern that matches this collection's name with any person in place of the owner."""
    return re.compile("[^.]+".join(map(re.escape, with_placeholder(name, owner).split("{owner}"))))


def _varies_by_person(label: str, namespaces: set[str]) -> bool:
    """True if the label may be a person, as `ana` may be in `ana.notes` and `ben.notes`."""
    named = {name for name in namespaces if names_owner(name, label)}
    shapes = {_name_pattern(name, label) for name in named}
    return len(named) == 1 or any(shape.fullmatch(other) for shape in shapes for other in namespaces - named)
