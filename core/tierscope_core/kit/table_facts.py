"""A `FactWriter` for facts that lie in `Tables`."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence

from tierscope_core.facts import Fact
from tierscope_core.kit.fact_writer import FactName, fact_name, require_as_seen, require_distinct
from tierscope_core.kit.metadata_writer import fact_effect
from tierscope_core.kit.table_writers import TableEdit, TableWriter
from tierscope_core.plans import Change
from tierscope_core.requests import FactRequest
from tierscope_core.writers import Embed, FactWriter


class TableFactWriter(TableWriter, FactWriter):
    """Write `stored` and `drafted`. A row may hold several facts, as a row of state does."""

    @abstractmethod
    def stored(self, names: Sequence[FactName]) -> dict[FactName, Fact]:
        """Return these facts as the reader gives them now, and leave out those that are absent."""

    @abstractmethod
    def drafted(self, requests: Sequence[FactRequest]) -> tuple[Iterable[TableEdit], Sequence[Fact | None]]:
        """Return one edit for each row that changes, and each request's fact as it will then read.

        Raises `Refused` for what the library has no place for, such as an expiry.
        """

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        require_distinct(requests)
        self.require_writable()
        names = [*map(fact_name, requests)]
        before = self.stored(names)
        for name, request in zip(names, requests, strict=True):
            require_as_seen(request, before.get(name))
        drafts, after = self.drafted(requests)
        edits = [edit for edit in drafts if edit.before != edit.after]
        pairs = ((before.get(name), fact) for name, fact in zip(names, after, strict=True))
        return (
            self.change(edits, [fact_effect(*pair) for pair in pairs if pair[0] != pair[1]])
            if edits
            else None
        )
