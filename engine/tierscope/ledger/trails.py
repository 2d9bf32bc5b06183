"""One fact's writes, played in order into its versions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from msgspec import structs

from tierscope.index.calls import Call
from tierscope.ledger import texts
from tierscope.ledger.results import MemoryOperation, Version
from tierscope.ledger.texts import phrase
from tierscope_core.facts import Fact
from tierscope_core.util.times import seconds

Parts = dict[str, str]
"""A fact's texts, by label."""
Mode = Literal["replace", "merge", "append"]
_MODES: tuple[Mode, ...] = ("replace", "merge", "append")


@dataclass(kw_only=True)
class Edit:
    """`put` writes some parts, `set` the whole text, and `seen` is no write: a read showed this text."""

    kind: Literal["put", "patch", "delete", "set", "seen"]
    at: datetime | None
    parts: Parts = field(default_factory=dict)
    old: str | None = None
    """What a patch replaced, or what the fact is known to have read before."""
    call: Call | None = None
    by: str | None = None
    recorded: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    """The call's other arguments, such as a category."""
    fields: dict[str, Any] = field(default_factory=dict)
    """What it put into the fact's metadata."""

    @property
    def text(self) -> str:
        return _joined(self.parts)


@dataclass(eq=False)
class Trail:
    fact: Fact
    """As it is stored, or as much as is known of it."""
    is_stored: bool
    edits: list[Edit] = field(default_factory=list)
    recorded: list[Edit] = field(default_factory=list)
    """The writes that the journal or the store's history has. They are known whole."""

    def text_after(self, moment: datetime | None) -> str | None:
        """What the fact read when it was next seen whole: in a recorded write, or now."""
        later = [edit.old for edit in self.recorded if seconds(edit.at) > seconds(moment)]
        return later[0] if later else self.fact.text if self.is_stored else None

    def holds(self, text: str, after: datetime | None) -> bool:
        known = self.text_after(after)
        return known is not None and phrase(text) in phrase(known)

    def read_then(self, text: str, at: datetime | None) -> bool:
        """Whether this is the text that a later recorded write replaced, which no edit so far has."""
        replaced = [edit.old or "" for edit in self.recorded if seconds(edit.at) > seconds(at)][:1]
        return phrase(text) in set(map(phrase, replaced)) - {phrase(edit.text) for edit in self.edits}

    def played(self) -> tuple[list[Version], list[MemoryOperation]]:
        versions: list[Version] = []
        operations: list[MemoryOperation] = []
        live: Version | None = None
        for edit, parts in self._states():
            text = None if parts is None else _joined(parts)
            operation = self._operation(edit, live, text) if edit.kind != "seen" or live else None
            operations += [operation] if operation else []
            if live and live.text == text:
                continue
            if live:
                live.until, live.ended = edit.at, operation
            previous, live = live, None
            if parts is not None:
                live = Version(
                    fact=structs.replace(self.fact, text=text, created_at=edit.at, updated_at=None),
                    since=edit.at,
                    made=operation if edit.kind != "seen" else None,
                    stored=self.fact if self.is_stored else None,
                    values=tuple(parts.values()) if text != self.fact.text else texts.values_of(self.fact),
                    fields=_fields(edit, parts, previous),
                    previous=previous,
                )
                versions.append(live)
                if operation:
                    operation.version = len(versions)
        if live and self.is_stored:
            live.is_current, live.fact = True, structs.replace(live.fact, text=self.fact.text)
        return versions, operations

    def _states(self) -> list[tuple[Edit, Parts | None]]:
        """Each edit with the parts that it left. Whatever the edits do not explain was written unseen."""
        edits = sorted([*self.edits, *self.recorded], key=lambda edit: seconds(edit.at))

        def unexplained(states: Sequence[tuple[Edit, Parts | None]]) -> int:
            """How many terms differ from what the fact is known to have read, then and now."""
            left = [_joined(parts or {}) for _, parts in states]
            known = [edit.old if edit.recorded and not edit.call else None for edit, _ in states[1:]]
            pairs = zip(left, [*known, self.fact.text if self.is_stored else None], strict=False)
            return sum(len({*phrase(a).split()} ^ {*phrase(b).split()}) for a, b in pairs if b)

        states = min(([*self._fold(edits, mode)] for mode in _MODES), key=unexplained)
        last = states[-1][1] if states else None
        if not self.is_stored or (
            last and all(phrase(text) in phrase(self.fact.text or "") for text in last.values())
        ):
            return states
        at = max(self.fact.created_at, self.fact.updated_at, *(edit.at for edit in edits), key=seconds)
        unseen = Edit(kind="set", at=at, parts={"": self.fact.text or ""})
        return [*states, (unseen, unseen.parts)]

    def _fold(self, edits: Sequence[Edit], mode: Mode) -> Iterator[tuple[Edit, Parts | None]]:
        parts: Parts | None = None
        known: list[str] = []
        for at, edit in enumerate(edits):
            if edit.kind == "seen":
                began = None if known else min(self.fact.created_at, edit.at, key=seconds)
                if any(_are_alike(edit.text, text) for text in known):
                    continue
                edit = edit if known else Edit(kind="seen", at=began, parts=edit.parts)
            elif not known and (base := self._text_before(edits[at:])):
                parts = {"": base}
                yield Edit(kind="seen", at=None, parts=parts), parts
            parts = _applied(edit, parts, mode)
            known.append(_joined(parts or {}))
            yield edit, parts

    def _text_before(self, edits: Sequence[Edit]) -> str | None:
        """What the fact read before its first known edit. Patches can be taken back from the stored text."""
        if edits[0].kind != "patch" or not self.is_stored:
            return edits[0].old
        text = self.fact.text or ""
        for edit in reversed([edit for edit in edits if edit.kind != "seen"]):
            if edit.kind != "patch":
                text = edit.old or edits[0].old or ""
            else:
                text = text.replace(edit.text, edit.old or "", 1) if edit.text else f"{text}\n{edit.old}"
        return text

    def _operation(self, edit: Edit, live: Version | None, text: str | None) -> MemoryOperation:
        call = edit.call
        return MemoryOperation(
            op="delete" if text is None else "update" if live else "create",
            fact=self.fact.id or None,
            collection=self.fact.collection or None,
            text=text,
            before=live.text if live else None,
            thread=call.thread if call else None,
            turn=call.turn if call else None,
            snapshot=call.snapshot if call else None,
            tool=call.tool if call else edit.by,
            at=edit.at,
            origin="recorded" if edit.recorded else "inferred",
            call=call,
        )


def _applied(edit: Edit, parts: Parts | None, mode: Mode) -> Parts | None:
    if edit.kind == "delete":
        return None
    if edit.kind == "patch" and parts and edit.old:
        if not any(edit.old in text for text in parts.values()):
            return edit.parts
        return {label: text.replace(edit.old, edit.text) for label, text in parts.items()}
    if edit.kind != "put" or mode == "replace" or not parts:
        return edit.parts
    return parts | edit.parts if mode == "merge" else {"": f"{_joined(parts)}\n{edit.text}"}


def _fields(edit: Edit, parts: Parts, previous: Version | None) -> dict[str, Any]:
    """A field that a merge left alone stays."""
    kept = previous.fields if previous else {}
    return {key: value for key, value in kept.items() if key in parts} | edit.fields


def _joined(parts: Parts) -> str:
    return "; ".join(f"{label}: {text}" if label else text for label, text in sorted(parts.items()))


def _are_alike(first: str, second: str) -> bool:
    """A reader may show a fact with other labels, or in part."""
    ours, theirs = ({*phrase(item).split()} for item in (first, second))
    return ours == theirs or (ours <= theirs and len(texts.items(second)) == len(texts.items(first)))
