"""The file that `tierscope.recorder.Recorder` writes."""

from pathlib import Path

from tierscope_core.backend import Store
from tierscope_core.kit.sqlite import table_columns
from tierscope_core.settings import Settings


def attach(source: str, settings: Settings) -> Store | None:
    if "tierscope_recording" not in table_columns(Path(source)):
        return None

    from tierscope_backends.recording.store import Recording

    return Recording(Path(source), settings)
