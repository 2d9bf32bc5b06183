"""The session folders of Strands Agents, read only."""

import tempfile
from pathlib import Path

from tierscope_backends.strands.layout import holds_sessions
from tierscope_core.backend import Store
from tierscope_core.settings import Settings

LIBRARY = "Strands"
HIDDEN_FOLDERS = (".strands",)


def attach(source: str, settings: Settings) -> Store | None:
    if not holds_sessions(source):
        return None

    from tierscope_backends.strands.store import StrandsSessions

    return StrandsSessions(source, settings)


def default_places() -> list[Path]:
    """FileSessionManager's, now and in earlier releases."""
    return [Path.home() / ".strands" / "sessions", Path(tempfile.gettempdir()) / "strands" / "sessions"]
