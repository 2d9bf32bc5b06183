"""A collection may be one person's own. No write files someone else's fact there."""

import re

from tierscope.attached import Attached
from tierscope_core.facts import FactQuery
from tierscope_core.scopes import names_owner, with_placeholder
from tierscope_core.threads import ThreadQuery

_SAMPLE = 50


class Places:
    def __init__(self, attached: Attached) -> None:
        self._attached = attached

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
        reader = self._attached.fact_readers[location]
        if named := reader.owner_of(collection):
            return named
        if names_owner(collection, owner):
            # A dot in an id adds a level, which may lie inside another person's namespace.
            start = collection[: collection.index(owner)] + owner.partition(".")[0]
            return reader.owner_of(start) if "." in owner else None
        parts = {*collection.split("."), *re.split(r"[\W_]", collection)}
        if len(parts) == 1:
            return None
        owners = {fact.owner for fact in reader.page(FactQuery(collection=collection), 0, _SAMPLE).facts}
        if owners <= {None}:
            readers = self._attached.thread_readers.values()
            owners = {t.owner for each in readers for t in each.threads(ThreadQuery()) if t.owner in parts}
        return next((each for each in owners if each and names_owner(collection, each)), None)
