"""Tie each write of one owner to its fact."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from tierscope.index.calls import Call
from tierscope.ledger import texts
from tierscope.ledger.landings import is_written_by, is_written_during
from tierscope.ledger.lookup import FactLookup
from tierscope.ledger.shown import stored_in
from tierscope.ledger.texts import Leaf, leaves, phrase
from tierscope.ledger.tools import MemoryTool, stored_leaves
from tierscope.ledger.trails import Edit, Parts, Trail
from tierscope_core.facts import Fact, FactKey
from tierscope_core.util.groups import grouped
from tierscope_core.util.key_names import folded_key
from tierscope_core.util.times import latest_meant, seconds

_REWORDED = 0.2
"""The share of their terms that two texts must have in common, to be taken for versions of one fact."""
_ID_KEYS = ("id", "key", "memoryid", "factid", "noteid")


class Replay:
    def __init__(
        self, owner: str | None, stored: Sequence[Fact], tools: Mapping[str, MemoryTool], index: FactLookup
    ) -> None:
        """`stored` are the owner's facts."""
        self._owner, self._tools, self._index = owner, tools, index
        self._by_key: dict[FactKey, Trail] = {fact.key: Trail(fact, True) for fact in stored}
        self._by_id = grouped(self._by_key.values(), lambda trail: trail.fact.id)
        self._guesses: list[Trail] = []
        self.trails = [*self._by_key.values()]

    def add(self, call: Call) -> bool:
        """Play the call, if it wrote. Returns whether it was meant to."""
        if call.saved:
            self._record(call, call.saved)
            return True
        tool = self._tools[call.tool]
        given, stored = [*leaves(call.args)], stored_leaves(tool, call) if tool.writes else []
        if tool.folders is not None and not is_routed(tool, call):
            return False
        others = [leaf for leaf in given if leaf not in stored and leaf.label != tool.key]
        deletes = tool.deletes or (tool.writes and any(texts.means_deleting(leaf.text) for leaf in others))
        deletes = deletes or (tool.writes and not stored and self._took_away(tool, call))
        is_patch = tool.folders is not None and any(leaf.label == "old_string" for leaf in others)
        if texts.has_failed(call) or not (deletes or stored or is_patch):
            return deletes or bool(stored)
        if deletes:
            self._delete(tool, call, given)
        elif tool.delegates:
            self._delegate(call, stored[0].text)
        else:
            for entry in self._entries(call, stored):
                self._write(tool, call, entry, others)
        return True

    def observe(self, call: Call) -> None:
        """Note the texts that a read showed, since some were written by no call that is left."""
        tool = self._tools[call.tool]
        for name, text in _listed(texts.result_of(call), call.in_state):
            trail = self._named(tool, name, anywhere=False) if name else None
            if trail is None and self._knows(text, call.ended):
                continue
            trail = trail or self._new(tool, name if texts.is_random_id(name) else "")
            trail.edits.append(Edit(kind="seen", at=call.ended, parts={"": text}))

    def observe_prompt(self, lines: Iterable[str], at: datetime | None) -> None:
        """A recorded prompt has instructions too, so a line counts only if a later fact takes its place."""
        for line in lines:
            seen = Edit(kind="seen", at=at, parts={"": line})
            if trail := next((each for each in self.trails if each.read_then(line, at)), None):
                trail.edits.append(seen)
            elif not self._knows(line, at):
                fact = Fact(id="", collection="", source="", text=None, owner=self._owner)
                self._guesses.append(self._keep(Trail(fact, False, [seen])))

    def trail_of(self, fact: Fact, *, is_stored: bool = True) -> Trail:
        if fact.key not in self._by_key:
            gone = [each for each in self._by_id.get(fact.id, ()) if not (each.is_stored or is_stored)]
            self._by_key[fact.key] = gone[0] if gone else self._keep(Trail(fact, is_stored))
        return self._by_key[fact.key]

    def finished(self) -> list[Trail]:
        """A text that is gone, though no call ended it, may have been written over by a later one."""
        for trail in [each for each in self.trails if each.edits and not (each.is_stored or each.fact.id)]:
            if trail.edits[-1].kind != "delete" and (successor := self._successor(trail)):
                successor.edits[:0] = trail.edits
                self.trails.remove(trail)
        return [trail for trail in self.trails if trail not in self._guesses]

    def _record(self, call: Call, saved: Fact) -> None:
        known = () if saved.key in self._by_key else self._index.facts_with_id(saved.id)
        stored = next((fact for fact in known if fact.key == saved.key), None)
        edit = Edit(kind="delete", at=call.ended, call=call, recorded=True)
        if saved.text is not None:
            edit.kind, edit.parts, edit.fields = "set", {"": saved.text}, saved.metadata or {}
        self.trail_of(stored or saved, is_stored=stored is not None).edits.append(edit)

    def _took_away(self, tool: MemoryTool, call: Call) -> bool:
        """Whether a call with no text names a fact that is gone, and was not given that fact back."""
        keys = [leaf.text for leaf in leaves(call.args) if leaf.label == tool.key and tool.folders is None]
        trail = self._named(tool, keys[0]) if keys else None
        if trail is None or trail.is_stored or not trail.edits or trail.edits[-1].kind == "delete":
            return False
        result = phrase(texts.plain_result(call))
        return not any(phrase(text) in result for text in trail.edits[-1].parts.values())

    def _entries(self, call: Call, stored: list[Leaf]) -> list[list[Leaf]]:
        """A list may be several facts, or one fact's values."""
        lists = (
            [value for value in call.args.values() if isinstance(value, list)]
            if isinstance(call.args, dict)
            else []
        )
        if len(lists) != 1 or len(lists[0]) < 2 or self._holding(call, stored):
            return [stored]
        each = [[leaf for leaf in stored if leaf.text in {x.text for x in leaves(item)}] for item in lists[0]]
        found = {trail for entry in each if entry and (trail := self._holding(call, entry))}
        return [entry for entry in each if entry] if len(found) > 1 else [stored]

    def _write(self, tool: MemoryTool, call: Call, stored: list[Leaf], others: Sequence[Leaf]) -> None:
        trail = self._identified(tool, call, others)
        edit = Edit(kind="put", at=call.ended, call=call, recorded=trail is not None)
        patched, edit.old = self._patched(tool, call, trail, others)
        holding = None if trail and texts.is_random_id(trail.fact.id) else self._holding(call, stored)
        if holding and holding.fact.owner not in (self._owner, None) and self._owner:
            trail = holding  # The agent filed it under someone else.
        if trail is None and tool.fixed_id and self._owner:
            name = tool.fixed_id.replace("{owner}", self._owner)
            trail = self._named(tool, name) or self._new(tool, name)
        trail = trail or patched or holding
        if trail and not texts.is_rendered(trail.fact):
            # An argument that the store keeps as metadata is no part of the fact's text.
            held = {*leaves(trail.fact.metadata)}
            text = [leaf for leaf in stored if leaf not in held or trail.holds(leaf.text, call.ended)]
            stored = text or stored
        is_borne_out = trail is not None and all(trail.holds(leaf.text, call.ended) for leaf in stored)
        if not is_borne_out and (call.result is None or texts.was_refused(call)):
            return
        trail = trail or self._new(tool, "")
        edit.kind = "patch" if edit.old else "put"
        edit.parts = _parts(stored, trail.fact) if stored else {"": ""}
        edit.labels = {
            leaf.label: leaf.text
            for leaf in leaves(call.args)
            if leaf.text != max(edit.parts.values(), key=len)
        }
        edit.fields = _fields(tool, call, edit.parts)
        trail.edits.append(edit)

    def _delegate(self, call: Call, task: str) -> None:
        """A task says nothing sure of the store, so only the facts that still quote it count."""
        for trail in self.trails:
            quotes = (trail.fact.provenance.quote or "").strip() == task.strip()
            if quotes and is_written_by(trail.fact, call) and (text := trail.text_after(call.ended)):
                edit = Edit(kind="set", at=call.ended, parts={"": text}, call=call, recorded=True)
                trail.edits.append(edit)

    def _delete(self, tool: MemoryTool, call: Call, given: Sequence[Leaf]) -> None:
        named = self._identified(tool, call, given)
        quoted = (self._written(leaf.text) for leaf in given if not texts.means_deleting(leaf.text))
        if tool.folders and named and not named.edits and not named.is_stored:  # It may be a folder.
            for file in [
                each for each in self.trails if each.fact.id.startswith(named.fact.id.rstrip("/") + "/")
            ]:
                if not file.is_stored:
                    file.edits.append(Edit(kind="delete", at=call.ended, call=call, recorded=True))
            return
        for trail in [named] if named else dict.fromkeys(trail for found in quoted for trail in found):
            written = max(trail.fact.created_at, trail.fact.updated_at, key=seconds)
            is_still_there = trail.is_stored and seconds(written and latest_meant(written)) <= seconds(
                call.began
            )
            if not (is_still_there or texts.was_refused(call) or (trail.is_stored and not named)):
                trail.edits.append(Edit(kind="delete", at=call.ended, call=call, recorded=named is not None))

    def _identified(self, tool: MemoryTool, call: Call, others: Sequence[Leaf]) -> Trail | None:
        """The fact that an id in the result or in the arguments names. The result knows better."""
        keys = [leaf.text for leaf in leaves(call.args) if leaf.label == tool.key]
        made = [token for token in texts.ids_in(call) if tool.returns_id or texts.is_random_id(token)]
        made = [] if tool.folders is not None else made
        for name in (*made, *keys, *(leaf.text for leaf in others if self._may_be_id(tool, leaf))):
            if trail := self._named(tool, name):
                return trail
        if tool.folders and keys:
            folder = next(each for each in tool.folders if keys[0].startswith(each))
            return self._new(tool, keys[0][len(folder) - 1 :] if folder.endswith("/") else keys[0])
        return next((self._new(tool, name) for name in (*made, *keys)), None)

    @staticmethod
    def _may_be_id(tool: MemoryTool, leaf: Leaf) -> bool:
        return tool.deletes or not tool.ignored.issuperset([leaf.label]) or texts.is_random_id(leaf.text)

    def _named(self, tool: MemoryTool, name: str, *, anywhere: bool = True) -> Trail | None:
        """A random id is looked for under other owners too, since the agent may have misfiled the fact."""
        found = self._by_id.get(name) or [
            trail for trail in self.trails if trail.fact.id and texts.names_fact(name, trail.fact.id)
        ]
        if not found and (texts.is_random_id(name) or (anywhere and self._owner is None)):
            facts = self._index.facts_with_id(name)
            found = [self.trail_of(fact) for fact in facts if len(facts) == 1]
        usual = tool.collection.replace("{owner}", self._owner or "")
        return max(
            found, key=lambda trail: (trail.fact.collection == usual, len(trail.fact.id)), default=None
        )

    def _holding(self, call: Call, stored: Sequence[Leaf]) -> Trail | None:
        """The stored fact that has these texts and was written at about that time."""
        longest = max((leaf.text for leaf in stored), key=len, default="")
        found = [
            fact
            for owners in (*([[self._owner]] if self._owner else ()), None)
            for fact in self._index.facts_holding(longest, owners=owners)
            if is_written_by(fact, call)
            and all(phrase(leaf.text) in phrase(fact.text or "") for leaf in stored)
            if fact.owner in (self._owner, None) or is_written_during(fact, call)
        ]

        def misfit(fact: Fact) -> tuple[bool, int, bool, float]:
            is_taken = fact.key in self._by_key and bool(self._by_key[fact.key].edits)
            apart = (
                abs(seconds(fact.created_at) - seconds(call.ended)) if fact.created_at and call.ended else 0
            )
            return fact.owner != self._owner, len(fact.text or ""), is_taken, apart

        return self.trail_of(min(found, key=misfit)) if found else None

    def _patched(
        self, tool: MemoryTool, call: Call, trail: Trail | None, others: Sequence[Leaf]
    ) -> tuple[Trail | None, str | None]:
        """The fact and the text that a call replaces, where an argument quotes what was written before."""
        for leaf in others:
            if tool.folders is not None:
                if leaf.label == "old_string":
                    return trail, leaf.text
            elif trail is None or not texts.names_fact(leaf.text, trail.fact.id):
                for found in self._written(leaf.text):
                    is_label = any(leaf.text == edit.labels.get(leaf.label) for edit in found.edits)
                    if trail in (None, found) and not (is_label or found.holds(leaf.text, call.ended)):
                        return found, leaf.text
        return None, None

    def _written(self, text: str) -> list[Trail]:
        """The facts that were seen to have this text, the latest first."""
        wanted = phrase(text)
        return [
            trail
            for trail in (reversed(self.trails) if wanted.strip() else ())
            if trail.edits and trail.edits[-1].kind != "delete"
            if any(wanted in phrase(edit.text) for edit in trail.edits)
        ]

    def _knows(self, shown: str, at: datetime | None) -> bool:
        """Whether a reader's line is a known text, with whatever it put around it."""
        line = phrase(shown)
        for trail in self.trails:
            known = [value for edit in trail.edits for value in edit.parts.values()]
            then = trail.text_after(at)
            known += texts.values_of(trail.fact) if then and then == trail.fact.text else [then or ""]
            if any(phrase(text).strip() and (phrase(text) in line or line in phrase(text)) for text in known):
                return True
        return bool(stored_in(shown, self._index, None))

    def _successor(self, gone: Trail) -> Trail | None:
        last = gone.edits[-1]
        words = set(phrase(last.text).split())
        labels = last.labels

        def likeness(trail: Trail) -> float:
            first, fact = trail.edits[0] if trail.edits else None, trail.fact
            written = first.at if first and first.kind != "seen" else fact.updated_at or fact.created_at
            written = written or (first.at if first else None)
            if trail is gone or not written or seconds(latest_meant(written)) < seconds(last.at):
                return 0
            if first and (first.kind == "delete" or seconds(first.at) <= seconds(last.at)):
                return 0
            theirs = set(phrase(first.text if first else fact.text or "").split())
            same_slot = bool(first and labels and labels.items() <= first.labels.items())
            return same_slot + len(words & theirs) / (len(words | theirs) or 1)

        best = max(self.trails, key=likeness)
        return best if likeness(best) >= _REWORDED else None

    def _new(self, tool: MemoryTool, name: str) -> Trail:
        writer = next((each for each in (tool, *self._tools.values()) if each.source), tool)
        is_placed = self._owner or "{owner}" not in writer.collection
        collection = writer.collection.replace("{owner}", self._owner or "") if is_placed else ""
        fact = Fact(id=name, collection=collection, source=writer.source or "", text=None, owner=self._owner)
        return self._keep(Trail(fact, False))

    def _keep(self, trail: Trail) -> Trail:
        self.trails.append(trail)
        if trail.fact.id:
            self._by_id.setdefault(trail.fact.id, []).append(trail)
        return trail


def is_routed(tool: MemoryTool, call: Call) -> bool:
    path = call.args.get("file_path") if isinstance(call.args, dict) else None
    return isinstance(path, str) and path.startswith(tuple(tool.folders or ()))


def _parts(stored: Sequence[Leaf], fact: Fact) -> Parts:
    """One argument may name the key that another is stored under, as in `set(field="city", value="Rome")`."""
    keys = {leaf.label for leaf in leaves(fact.metadata)} if texts.is_rendered(fact) else set()
    if len(stored) == 2 and stored[0].text in keys and stored[0].label not in keys:
        return {stored[0].text: stored[1].text}
    by_label = grouped(stored, lambda leaf: leaf.label)
    parts = {label: ", ".join(leaf.text for leaf in same) for label, same in by_label.items()}
    return parts if len(parts) > 1 or keys.issuperset(parts) else {"": parts.popitem()[1]}


def _fields(tool: MemoryTool, call: Call, parts: Parts) -> dict[str, Any]:
    """The metadata that a call set. A list or a number keeps its type."""
    given = call.args if isinstance(call.args, dict) else {}
    documents = [value for value in given.values() if isinstance(value, dict)]
    if len(documents) == 1 and any(parts):
        return dict(documents[0])
    renamed = {key: given[label] for label, key in tool.metadata if label in given}
    known = dict(tool.metadata)
    return {
        label: given.get(label, text) for label, text in parts.items() if label and label not in known
    } | renamed


def _listed(result: object, in_state: bool) -> Iterator[tuple[str, str]]:
    """The id, if any, and the text of each item that a result lists."""
    if isinstance(result, str):
        yield from (("", item) for item in texts.bullets(result))
    elif isinstance(result, list):
        for item in result:
            yield from [("", item)] if isinstance(item, str) else _listed(item, in_state)
    elif isinstance(result, dict):
        name = next((str(value) for key, value in result.items() if folded_key(key) in _ID_KEYS), None)
        if name is not None:
            inner = (
                leaf for leaf in leaves(result) if leaf.label in ("content", "text", "memory", "page_content")
            )
            yield from ((name, leaf.text) for leaf in [*inner][:1])
            return
        for key, value in result.items():
            if str(key).startswith("/") and isinstance(value, str):
                yield str(key), value
            elif isinstance(value, list) and folded_key(key) in ("results", "memories", "items"):
                yield from _listed(value, in_state)
