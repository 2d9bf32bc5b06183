"""Files of Pydantic AI's messages, as `all_messages_json()` gives them. They are only read."""

import os
from contextlib import suppress
from itertools import islice

from tierscope_backends.pydantic_ai.opening import SUFFIXES, opens_with_messages
from tierscope_core.backend import Store
from tierscope_core.settings import Settings

_FILES_TRIED = 20


def attach(source: str, settings: Settings) -> Store | None:
    """A folder with several such files is one store."""
    is_file = source.lower().endswith(SUFFIXES) and opens_with_messages(source)
    return _store(source, settings) if is_file or _has_several(source) else None


def attach_named(source: str, settings: Settings) -> Store | None:
    return _store(source, settings) if opens_with_messages(source) else None


def _store(source: str, settings: Settings) -> Store:
    from tierscope_backends.pydantic_ai.store import MessageFiles

    return MessageFiles(source, settings)


def _has_several(folder: str) -> bool:
    with suppress(OSError), os.scandir(folder) as entries:
        tried = islice((each.path for each in entries if each.name.lower().endswith(SUFFIXES)), _FILES_TRIED)
        return len([*islice(filter(opens_with_messages, tried), 2)]) == 2
    return False
