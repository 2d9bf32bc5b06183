"""The folder in which `langgraph dev` saves its threads and its Store, as pickles."""

import os
from pathlib import Path

from tierscope_backends.langgraph.dev.names import CHECKPOINTS, OPS, VECTORS
from tierscope_core.backend import Store
from tierscope_core.settings import Settings

HIDDEN_FOLDERS = (".langgraph_api",)


def attach(source: str, settings: Settings) -> Store | None:
    # Unlike Path's, this test does not raise in a folder that may not be entered.
    if not any(os.path.isfile(f"{source}/{name}") for name in (OPS, CHECKPOINTS, VECTORS)):  # noqa: PTH113
        return None

    from tierscope_backends.langgraph.dev.source import DevSource

    return DevSource(Path(source), settings)


def attach_named(source: str, settings: Settings) -> Store | None:
    """One of the files stands for its folder."""
    return attach(str(Path(source).parent), settings) if source.endswith(".pckl") else None
