"""The last request of a thread, from its head alone."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import structs

from tierscope.context.builder import build_context
from tierscope.sources.stores import Stores
from tierscope_core.context import Context
from tierscope_core.history import History
from tierscope_core.settings import Settings
from tierscope_core.threads import Snapshot, Step, Thread, ThreadState

if TYPE_CHECKING:
    from tierscope.index.index import Index


def glimpse(
    thread: Thread, head: ThreadState, stores: Stores, settings: Settings, open_index: "Callable[[], Index]"
) -> Context:
    only = Step(Snapshot(id=head.id, parent=None, created_at=head.created_at), 0, head.messages)
    context = build_context(
        History(thread, [only]),
        (),
        None,
        None,
        stores,
        settings,
        open_index,
        lambda: None,
        rough=True,
        mark_facts=False,
    )
    parts = tuple(structs.replace(part, turn=None) for part in context.parts)
    return structs.replace(context, turn=0, turns=0, parts=parts, notes=())
