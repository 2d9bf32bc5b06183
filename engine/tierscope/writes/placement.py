"""Which store takes a new fact, and whether its collection belongs to someone else."""

from collections import Counter

from tierscope.sources.stores import Stores
from tierscope_core.errors import AmbiguousId, NotFound
from tierscope_core.facts import FactQuery
from tierscope_core.metadata.scopes import names_owner, owners_named, with_placeholder

_SAMPLE = 50


class Placement:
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
        locations = [found.source for found in collections if found.name == collection]
        if not locations:
            # Some stores create a collection with its first fact. If this one cannot, its writer refuses.
            locations = [at for at in self._stores.fact_readers if source in (None, at)]
            if len(locations) != 1:
                names = ", ".join(sorted({found.name for found in collections})) or "none"
                raise NotFound(f'No collection is named "{collection}". There are: {names}.')
        if len(locations) > 1:
            raise AmbiguousId("collection", collection, locations, "Attach only one of the sources.")
        return locations[0]

    def refusal(self, location: str, collection: str, owner: str | None) -> str | None:
        """Say why a fact of this owner may not go into the collection, or None."""
        theirs = self._collection_owner(location, collection, owner) if owner else None
        if theirs in (None, owner):
            return None
        return (
            f'{collection} holds the memories of "{theirs}", and this fact belongs to "{owner}". '
            f'Name their own collection; a rule can write "{with_placeholder(collection, theirs or "")}".'
        )

    def _collection_owner(self, location: str, collection: str, owner: str) -> str | None:
        reader = self._stores.fact_readers[location]
        if named := reader.owner_of(collection):
            # `memories.user_ana` belongs to "ana", unless a thread has an owner called "user_ana".
            is_prefixed = names_owner(f".{named}", owner) and named not in self._thread_owners()
            return owner if is_prefixed else named
        if "." in owner and names_owner(collection, owner):
            # A dot in an owner's id adds a level, so their namespace may lie inside another person's.
            return reader.owner_of(collection[: collection.index(owner)] + owner.partition(".")[0])
        facts = reader.page(FactQuery(collection=collection), 0, _SAMPLE).facts
        counts = Counter(fact.owner for fact in facts if fact.owner)
        # A collection that many share is nobody's, whatever its name.
        owners = {each for each, count in counts.items() if 2 * count >= counts.total()}
        named_owners = owners_named(collection, {owner, *(owners if counts else self._thread_owners())})
        return owner if owner in named_owners else min(named_owners, default=None)

    def _thread_owners(self) -> set[str]:
        return {thread.owner for thread in self._stores.threads() if thread.owner}
