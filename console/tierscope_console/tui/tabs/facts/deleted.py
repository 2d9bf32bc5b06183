"""Facts that no store holds any more, as the ledger last knew them."""

from datetime import datetime

from msgspec import structs

from tierscope import Fact, FactQuery, Version, Workspace
from tierscope_core.progress import Progress
from tierscope_core.util.groups import grouped
from tierscope_core.util.times import seconds


class DeletedFact(Fact, frozen=True, kw_only=True):
    deleted_at: datetime | None
    deleted_by: str | None
    """The tool. Both are None if the fact went unseen."""


def deleted_facts(workspace: Workspace, query: FactQuery, progress: Progress) -> list[Fact]:
    """By age, the last to be deleted is first. A fact whose id nothing shows is left out."""
    past = workspace.ledger.past("", collection=query.collection, owner=query.owner, progress=progress)
    gone = (each for each in past if each.stored is None and each.fact.id)
    facts = [*map(_as_it_went, grouped(gone, lambda each: each.fact.key).values())]
    facts.sort(key=lambda fact: seconds(fact.deleted_at), reverse=not query.reverse)
    found: list[Fact] = [*filter(query.matches, facts)]
    return found if query.sort == "age" else query.ordered(found)


def _as_it_went(versions: list[Version]) -> DeletedFact:
    last = max(versions, key=lambda each: (not (each.ended and each.ended.text), seconds(each.since)))
    by = last.ended.tool if last.ended else None
    return DeletedFact(**structs.asdict(last.fact), deleted_at=last.until, deleted_by=by)
