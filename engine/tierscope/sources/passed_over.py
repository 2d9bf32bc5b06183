"""The databases in a searched folder that no backend read. An agent may keep memories in them."""

from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from msgspec import Struct, field

from tierscope_core.errors import SourceError
from tierscope_core.kit.sqlite import table_columns
from tierscope_core.util.plurals import counted

DATABASE_FOLDERS = (".lance", ".langgraph_api")
"""Endings of the folders that are databases as a whole."""
SQLITE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_ENDINGS = (*SQLITE_ENDINGS, *".duckdb .faiss .kuzu .mdb .parquet .pckl .pickle .pkl .rdb .shelve".split())
_UNKNOWN = "a database of a kind that tierscope does not read."
_UNENTERED = "a store in a hidden or deep folder, which is attached only if you name it."


class Unread(Struct, frozen=True):
    location: str
    reason: str


class PassedOver(Struct):
    """What a search of folders did not attach. Few commands ask, so the files are opened only on demand."""

    problems: list[Unread] = field(default_factory=list)
    unreadable: list[Unread] = field(default_factory=list)
    """Those of the problems that are a store's, and not the search's."""
    unclaimed: list[Path] = field(default_factory=list)
    unentered: list[Path] = field(default_factory=list)
    """Folders that are hidden, or lie too deep."""
    suggested: list[str] = field(default_factory=list)
    """The default places of libraries, outside the folder that was searched."""
    suggestions: list[str] = field(default_factory=list)
    """For each of those libraries, how to attach them."""
    part_of: Callable[[Path], str | None] = lambda _: None
    """Says what a file is, if it belongs to a store and is none by itself."""
    stores_within: Callable[[Path], Iterable[str]] = lambda _: ()
    """Gives the locations of the stores in such a folder."""

    def databases(self, read: Collection[Path]) -> Iterator[Unread]:
        """`read` holds the attached stores' own files and folders."""
        yield from dict.fromkeys(self.problems)
        for path in dict.fromkeys(self.unclaimed):
            # A store that is a folder may keep an index in a folder of its own.
            is_index = path.suffix == ".pickle" and path.parent.parent in read
            is_part = path.suffix == ".pckl" and path.parent in read
            if path not in read and not (is_index or is_part) and _is_database(path):
                yield Unread(str(path), self.part_of(path) or _UNKNOWN)
        unattached = dict.fromkeys(found for folder in self.unentered for found in self.stores_within(folder))
        yield from (Unread(location, _UNENTERED) for location in unattached if Path(location) not in read)


def _is_database(path: Path) -> bool:
    if path.is_dir():
        return path.name.endswith(DATABASE_FOLDERS)
    try:
        if path.name.startswith(".coverage") or not path.stat().st_size:
            return False
        return path.name.lower().endswith(_ENDINGS) or bool(table_columns(path))
    except (OSError, SourceError):
        return path.exists()


def without_owner(count: int, noun: str) -> str:
    """What a filter by owner says of the records that it cannot judge."""
    return (
        f"Left out: {counted(count, noun)} with no known owner. "
        "If the agent names owners in its own way, say how under `owner` or `keys` in tierscope.yaml."
    )
