"""Who owns a thread, in a store that has no field for it."""

import re
from collections.abc import Mapping
from typing import Any

from tierscope_core.metadata.conventions import owner_in, owner_name
from tierscope_core.settings import ThreadOwner


def thread_owner(thread: str, held: Mapping[str, Any], where: ThreadOwner) -> str | None:
    """`held` is the thread's state or metadata. What the settings name goes before the usual keys."""
    for path in filter(None, (where.metadata_key, where.state_key)):
        value: Any = held
        for key in [path] if path in held else path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        if owner := owner_name(value):
            return owner
    match = re.search(where.thread_pattern, thread) if where.thread_pattern else None
    return (match and match[min(1, match.re.groups)]) or owner_in(held, where.metadata_key)
