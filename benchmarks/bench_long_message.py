"""Every view of a thread that holds one message of 10 MB, each on a store that has no index yet."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import tierscope
from harness import TIERSCOPE, cached, cost, report
from stores.long_message import DETAIL, SHAPES, build_long_message
from terminal import Terminal

TARGET_SECONDS = 2
MOST_MEGABYTES = 450
TABS = {
    "Timeline": ("2", "locker code on file"),
    "Facts": ("3", "lives in Leeds"),
    "Rules": ("4", "rules"),
    "Doctor": ("5", "window"),
    "Owners": ("6", "lives in Leeds"),
    "Incidents": ("7", "4 turns"),
    "Why": (f"w{DETAIL}\r", "Ruled out"),
}
"""The keys that open each tab, and a text that it shows once it has read everything."""


def run() -> None:
    for shape in SHAPES:
        folder = cached(f"long-message-{shape}", partial(build_long_message, shape=shape))
        sources = [folder / "checkpoints.db", folder / "store.db"]
        for name, words in commands(sources[0]).items():
            with _no_index():
                seconds, megabytes = cost([TIERSCOPE, *words, "-s", sources[0], "-s", sources[1]])
            _report(f"`{name}` with 10 MB of {shape}", seconds, megabytes)
        for tab in ("Context", *TABS):
            _report(f"The {tab} tab with 10 MB of {shape}", *_opening(tab, sources))


def _opening(tab: str, sources: list[Path]) -> tuple[float, float]:
    """The Context is timed from the start, and each other tab from its key."""
    with _no_index(), closing(Terminal(*sources)) as terminal:
        seconds = terminal.wait_for("Turn 4 of 4")
        if tab in TABS:
            keys, text = TABS[tab]
            terminal.drain(0.05, at_most=0.2)
            terminal.press(keys)
            pressed = terminal.wait_for("")
            seconds = terminal.wait_for(text) - pressed
        return seconds, terminal.peak_megabytes()


def commands(store: Path) -> dict[str, list[str]]:
    with tierscope.open(store) as workspace:
        turn = workspace.threads.timeline("thread-0").turns[0]
    return {
        **{
            f"threads {verb}": ["threads", verb, "thread-0"]
            for verb in ("show", "history", "turns", "export")
        },
        "threads diff": ["threads", "diff", "thread-0", turn.last, "head"],
        "threads search": ["threads", "search", "locker code is"],
        "context": ["context", "thread-0"],
        "why": ["why", "thread-0", "--expect", DETAIL],
        "incidents": ["incidents"],
        "doctor": ["doctor"],
        "owners show": ["owners", "show", "user-0"],
    }


@contextmanager
def _no_index() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, TIERSCOPE_HOME=home):
        yield


def _report(work: str, seconds: float, megabytes: float) -> None:
    met = seconds < TARGET_SECONDS and megabytes < MOST_MEGABYTES
    report(work, f"{seconds:.1f} s and {megabytes:.0f} MB", f"{TARGET_SECONDS} s", met=met)
