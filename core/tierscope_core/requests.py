"""What can be asked of a writer, in words that fit any store."""

from datetime import datetime
from typing import Any

from msgspec import UNSET, Struct, UnsetType, field

from tierscope_core.bookmarks import Bookmark, Path
from tierscope_core.facts import Fact, Provenance
from tierscope_core.forgetting import Forgetting
from tierscope_core.messages import Message
from tierscope_core.threads import Thread


class AddFact(Struct, frozen=True, kw_only=True):
    """Owner, kind, times and provenance are written in the keys and spellings that the collection uses.

    What `metadata` itself says of them wins.
    """

    collection: str
    id: str
    text: str | None
    metadata: dict[str, Any] | None = None
    owner: str | None = None
    kind: str | None = None
    created_at: datetime | None = None
    expires_at: datetime | None = None
    provenance: Provenance | None = None
    stored: dict[str, Any] | None = None
    """What `FactReader.stored` gave for it. With this, the fact is put back as it was, vector and all."""
    replaces: Fact | None = None
    """The fact that has this id now. Without it, the id must be free."""


class EditFact(Struct, frozen=True, kw_only=True):
    fact: Fact
    """As the user saw it."""
    at: datetime
    text: str | UnsetType = UNSET
    metadata: dict[str, Any] = field(default_factory=dict)
    """Keys to set. None removes one."""
    expires_at: datetime | UnsetType | None = UNSET
    """None means never."""
    pinned: bool | UnsetType = UNSET


class DeleteFact(Struct, frozen=True):
    fact: Fact
    forget: bool = False
    """The history that the store keeps of it goes too, for good."""


class Rollback(Struct, frozen=True):
    """The agent resumes from a snapshot of the top graph. Later ones stay, as an abandoned branch."""

    thread: Thread
    to: str
    at: datetime


class Fork(Struct, frozen=True):
    thread: Thread
    snapshot: str
    new_id: str


class Rewrite(Struct, frozen=True, kw_only=True):
    """Change the head's messages, and keep the state in step with them. Positions count in `seen`."""

    thread: Thread
    at: datetime
    seen: tuple[Message, ...]
    """The head's messages as the user saw them."""
    texts: dict[int, str] = field(default_factory=dict)
    removed: frozenset[int] = frozenset()
    inserted: tuple[tuple[int, Message], ...] = ()
    """Tool results or a summary, each with the position that it goes in front of."""
    bookmarks: tuple[Bookmark, ...] = ()
    """Each takes the value that `kit.positions.moved` gives it."""
    state_texts: dict[Path, str] = field(default_factory=dict)
    """New texts for values in the state. The last key of a path is added if its mapping lacks it."""
    ends_run: bool = False
    """The tasks that wait to run are dropped, since the tool call that they would make is removed."""
    subgraphs: dict[str, "Rewrite"] = field(default_factory=dict)
    """The change to each subgraph's messages, by namespace."""

    @property
    def changes_anything(self) -> bool:
        return bool(self.texts or self.removed or self.inserted or self.state_texts or self.subgraphs)


class Prune(Struct, frozen=True):
    """Keep the head's newest `keep` snapshots, and whatever those need."""

    thread: Thread
    keep: int
    older_than: datetime | None = None
    """Snapshots from this time on are kept as well."""


class DeleteThread(Struct, frozen=True):
    thread: Thread


class Blank(Struct, frozen=True):
    """Replace a text wherever any thread of the store holds it, in place, and leave the rest resumable."""

    forgetting: Forgetting


FactRequest = AddFact | EditFact | DeleteFact
OnOneThread = Rollback | Fork | Rewrite | Prune | DeleteThread
ThreadRequest = OnOneThread | Blank
