"""Add, edit and delete user memories."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import UNSET, structs

from tierscope_backends.agno.memories import METADATA, MemoryReader
from tierscope_core.errors import InvalidInput, NotFound, Refused
from tierscope_core.facts import Fact
from tierscope_core.forgetting import Forgetting
from tierscope_core.kit.fact_writer import FactName, fact_name
from tierscope_core.kit.table_facts import TableFactWriter
from tierscope_core.kit.table_writers import TableEdit, blanked
from tierscope_core.kit.tables import Row
from tierscope_core.plans import Change, Effect
from tierscope_core.requests import AddFact, EditFact, FactRequest
from tierscope_core.util.groups import grouped
from tierscope_core.writers import Embed

_STORED = {"input": str, "created_at": int, "updated_at": int}
_NO_EXPIRY = "An Agno memory has no place for an expiry or a pin. Use a rule that goes by age, or by topics."


class MemoryWriter(TableFactWriter):
    visible = "The agent sees it in its next run."
    keeps_metadata = False

    def __init__(self, reader: MemoryReader, unknown_schema: str | None) -> None:
        super().__init__(reader.tables, unknown_schema)
        self._reader = reader

    def prepare(self, requests: Sequence[FactRequest], embed: Embed) -> Change | None:
        """A rule labels the facts that it makes. They are still worth adding without those labels."""
        change, added = super().prepare(requests, embed), [r for r in requests if isinstance(r, AddFact)]
        given = {key for r in added for key in (*(r.metadata or {}), *["kind"] * bool(r.kind))}
        if change and (lost := sorted(given - {*METADATA})):
            warning = f"An Agno memory has no place for {', '.join(lost)}. That is left out."
            return structs.replace(change, warnings=(warning,))
        return change

    def stored(self, names: Sequence[FactName]) -> dict[FactName, Fact]:
        return {name: self._reader.fact(name[0], row) for name, row in self._rows(names).items()}

    def drafted(self, requests: Sequence[FactRequest]) -> tuple[Iterable[TableEdit], Sequence[Fact | None]]:
        rows, edits = self._rows([*map(fact_name, requests)]), []
        for request in requests:
            table, before = fact_name(request)[0], rows.get(fact_name(request))
            after = None
            if isinstance(request, AddFact):
                after = self._added(request)
            elif isinstance(request, EditFact) and before:
                after = _edited(request, before)
            edits.append(TableEdit(table=table, before=before, after=after))
        return edits, [self._reader.fact(edit.table, edit.after) if edit.after else None for edit in edits]

    def holds(self, edit: TableEdit, forgetting: Forgetting) -> bool:
        facts = (self._reader.fact(edit.table, row) for row in (edit.before, edit.after) if row)
        return any(forgetting.is_in(fact) or forgetting.found_in(fact.provenance.quote) for fact in facts)

    def label(self, edit: TableEdit) -> str:
        return f"fact {(edit.before or edit.after or {})['memory_id']} in {edit.table}"

    def remnants(self, forgetting: Forgetting) -> list[Effect]:
        detail = "the text is blanked in the message that it was made from"
        return [
            Effect(action="change", what="fact", id=f.id, where=f.collection, owner=f.owner, detail=detail)
            for f in (self._reader.fact(edit.table, edit.before or {}) for edit in self._inputs(forgetting))
        ]

    def scrub(self, forgetting: Forgetting) -> list[str]:
        if edits := [*self._inputs(forgetting)]:
            self.put(edits)
        return super().scrub(forgetting)

    def _inputs(self, forgetting: Forgetting) -> Iterator[TableEdit]:
        """For the memories that stay, though the words that they came from hold the text."""
        for table in self.tables.keys if forgetting.text else ():
            for row in self.tables.scan(table):
                without = blanked(row["input"], forgetting)
                if without != row["input"] and not forgetting.is_in(self._reader.fact(table, row)):
                    yield TableEdit(table=table, before=row, after=row | {"input": without})

    def _rows(self, names: Sequence[FactName]) -> dict[FactName, Row]:
        return {
            (table, id): row
            for table, its in grouped(names, lambda name: name[0]).items()
            for id, row in self._reader.rows(table, [id for _, id in its]).items()
        }

    def _added(self, request: AddFact) -> Row:
        if request.collection not in self.tables:
            known = ", ".join(self.tables.keys)
            raise NotFound(f'Agno has no table of memories "{request.collection}". It has {known}.')
        if request.expires_at:
            raise Refused(_NO_EXPIRY)
        empty = dict.fromkeys(sorted(self.tables.database.columns[request.collection]))
        at = int((request.created_at or datetime.now(UTC)).timestamp())
        metadata = {key: value for key, value in (request.metadata or {}).items() if key in METADATA}
        kept = {
            key: value for key, value in (request.stored or {}).items() if type(value) is _STORED.get(key)
        }
        values = {"created_at": at, "updated_at": at} | kept | _cells({"user_id": request.owner} | metadata)
        values |= {"memory_id": request.id, "memory": _memory(request.text)}
        if values["user_id"] is None and request.stored is None:
            raise InvalidInput(
                "Agno gives a memory only to its user. Name an owner: `default` is for runs with none."
            )
        return {column: values.get(column) for column in empty}


def _edited(request: EditFact, before: Row) -> Row:
    if request.expires_at not in (UNSET, None) or request.pinned is True:
        raise Refused(_NO_EXPIRY)
    known = [key for key in METADATA if key in before]
    if unknown := [key for key, value in request.metadata.items() if key not in known and value is not None]:
        raise Refused(f"An Agno memory has no place for {', '.join(unknown)}. It has {', '.join(known)}.")
    held = request.fact.metadata or {}
    changes = _cells({key: value for key, value in request.metadata.items() if value != held.get(key)})
    if request.text is not UNSET and request.text != request.fact.text:
        changes["memory"] = _memory(request.text)
    return before | changes | {"updated_at": int(request.at.timestamp())} if changes else before


def _memory(text: str | None) -> str:
    if not text:
        raise InvalidInput("An Agno memory needs a text.")
    return json.dumps(text)


def _cells(metadata: Mapping[str, Any]) -> Row:
    cells = {key: None if value is None else str(value) for key, value in metadata.items()}
    if (topics := metadata.get("topics")) is not None:
        cells["topics"] = json.dumps([*map(str, topics if isinstance(topics, list) else [topics])])
    return cells
