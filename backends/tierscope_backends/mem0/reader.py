"""The facts of a vector store in which any collection may be Mem0's, with the history of each memory."""

import shlex
from collections.abc import Iterator
from itertools import starmap
from pathlib import Path

from tierscope_backends.mem0.history import FILE_NAME, HistoryFile, HistoryFinder, deleted, events
from tierscope_backends.mem0.layout import (
    ENTITIES,
    MEMORY_KEYS,
    ROWS_TO_TELL_MEM0,
    Mem0Conventions,
    holds_memories,
)
from tierscope_backends.mem0.messages import Mem0Messages
from tierscope_backends.vector_store.reader import VectorFacts
from tierscope_backends.vector_store.rows import RowSource, StoredCollection
from tierscope_core.backend import ThreadReader
from tierscope_core.facts import Fact, FactEvent
from tierscope_core.kit.sqlite import table_columns
from tierscope_core.settings import Settings

_IDS_AT_EACH_END = 50


class Mem0Facts(VectorFacts):
    def __init__(
        self, source: RowSource, location: str, settings: Settings, folder: Path | None = None
    ) -> None:
        """`folder` is where a local store lies. Mem0's history is looked for in it and beside it."""
        super().__init__(source, location, Mem0Conventions(settings))
        self.histories = HistoryFinder(folder, settings.mem0_history, owns_folder=location == str(folder))
        self._found: dict[str, list[HistoryFile]] = {}
        """Kept, because a history is recognised by the ids of memories, which may all be deleted later."""

    def history(self, fact: Fact) -> list[FactEvent]:
        if not (fact.metadata or {}).keys() >= MEMORY_KEYS:
            return []
        best = [each for c in self.stored_collections(fact.collection) for each in self.histories_of(c)[:1]]
        return [event for each in best for event in events(each.path, fact.id)]

    def keeps_history(self) -> bool:
        return bool(self._found) or bool(self.all_histories())

    def removed(self) -> Iterator[Fact]:
        """The history names no owners, and no collections either."""
        seen: set[Path] = set()
        for collection in self.stored_collections():
            for file in {each.path for each in self.histories_of(collection)[:1]} - seen:
                seen.add(file)
                for memory, text in deleted(file):
                    metadata = dict.fromkeys(MEMORY_KEYS)
                    yield Fact(
                        id=memory,
                        collection=collection.name,
                        source=self.location,
                        text=text,
                        metadata=metadata,
                    )

    def messages(self) -> ThreadReader | None:
        """A history that was only guessed may hold the messages of other projects too."""
        named = (each.path for each in self.all_histories() if not each.guessed)
        file = next((path for path in named if "messages" in table_columns(path)), None)
        return Mem0Messages(file, self.location) if file else None

    def messages_hint(self) -> str:
        histories = self.all_histories()
        samples = ((c.name, self.source.oldest(c, ROWS_TO_TELL_MEM0)) for c in self.stored_collections())
        if not all(each.guessed for each in histories) or not any(starmap(holds_memories, samples)):
            return ""
        file = shlex.quote(str(histories[0].path)) if histories else f"~/.mem0/{FILE_NAME}"
        return f"Mem0 2 keeps the last messages in {FILE_NAME}: name it beside the store, as in -s {file}."

    def histories_of(self, collection: StoredCollection) -> list[HistoryFile]:
        """Return Mem0's histories of a collection, the best first."""
        kept = self._found.get(collection.id)
        if not (kept and all(each.path.is_file() for each in kept)):
            if not self.histories.has_candidates():
                return []
            sample = self.source.newest(collection, _IDS_AT_EACH_END)
            if not (holds_memories(collection.name, sample) or (not sample and self._was_mem0(collection))):
                return []
            sample += self.source.oldest(collection, _IDS_AT_EACH_END)
            kept = self._found[collection.id] = self.histories.find([row.id for row in sample])
        return kept

    def all_histories(self) -> list[HistoryFile]:
        return list(dict.fromkeys(each for c in self.stored_collections() for each in self.histories_of(c)))

    def details(self) -> dict[str, object]:
        """Return what `status` should say of Mem0."""
        details = {
            "mem0_side_collections": [found.name for found in self.source.catalog() if not found.holds_facts],
            "mem0_history": [str(each.path) for each in self.all_histories()],
        }
        return {key: value for key, value in details.items() if value}

    def _was_mem0(self, emptied: StoredCollection) -> bool:
        """Whether a collection with no row left can have been Mem0's."""
        catalog = self.source.catalog()
        return any(found.name == emptied.name + ENTITIES for found in catalog) or not any(
            self.source.oldest(found, 1) for found in catalog if found.holds_facts
        )
