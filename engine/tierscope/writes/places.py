"""Where a new fact goes. A collection may be one person's own, and takes nobody else's facts."""

from collections import Counter

from tierscope.sources.stores import Stores
from tierscope_core.errors import AmbiguousId, NotFound
from tierscope_core.facts import FactQuery
from tierscope_core.metadata.scopes import names_owner, owners_named, with_placeholder
from tierscope_core.threads import ThreadQuery

_SAMPLE = 50


class Places:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    def store_of(self, collection: str, source: str | None = None) -> str:
        """The location of the one store that takes new facts for this collection."""
        collections = [
            c
            for at, reader in self._stores.fact_readers.items()
            if source in (None, at)
            for c in reader.collections()
        ]
        holders = [found.source for found in collections if found.name == collection]
        if not holders:
            # A store may make a collection with its first fact. If it cannot, its writer says so.
            holders = [s.location for s in self._stores if s.facts and source in (None, s.location)]
            if len(holders) != 1:
                names = ", ".join(sorted({found.name for found in collections})) or "none"
                raise NotFound(f'No collection is named "{collection}". There are: {names}.')
        if len(holders) > 1:
            raise AmbiguousId("collection", collection, holders, "Attach only one of the sources.")
        return holders[0]

    def refusal(self, location: str, collection: str, owner: str | None) -> str | None:
        """Say why a fact of this owner may not go into the collection, or None."""
        holder = self._holder(location, collection, owner) if owner else None
        if holder in (None, owner):
            return None
        return (
            f'{collection} holds the memories of "{holder}", and this fact belongs to "{owner}". '
            f'Name their own collection; a rule can write "{with_placeholder(collection, holder or "")}".'
        )

    def _holder(self, location: str, collection: str, owner: str) -> str | None:
        reader = self._stores.fact_readers[location]
        if named := reader.owner_of(collection):
            # `memories.user_ana` is Ana's, unless "user_ana" is someone too.
            is_prefixed = names_owner(f".{named}", owner) and named not in self._thread_owners()
            return owner if is_prefixed else named
        if "." in owner and names_owner(collection, owner):
            # A dot in an id adds a level, which may lie inside another person's namespace.
            return reader.owner_of(collection[: collection.index(owner)] + owner.partition(".")[0])
        facts = reader.page(FactQuery(collection=collection), 0, _SAMPLE).facts
        counts = Counter(fact.owner for fact in facts if fact.owner)
        # A collection that many share is nobody's, whatever its name.
        owners = {each for each, count in counts.items() if 2 * count >= counts.total()}
        holders = owners_named(collection, {owner, *(owners if counts else self._thread_owners())})
        return owner if owner in holders else min(holders, default=None)

    def _thread_owners(self) -> set[str]:
        readers = self._stores.thread_readers.values()
        return {thread.owner for each in readers for thread in each.threads(ThreadQuery()) if thread.owner}
