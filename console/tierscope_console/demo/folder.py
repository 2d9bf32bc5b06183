"""The demo's folder: where it is, whose it is, and which files in it are the demo's own."""

import os
import shutil
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from tierscope_core.errors import TierscopeError

Scenario = Literal["support", "hunt"]

THREADS = "support.db"
THREADS_OF: dict[Scenario, str] = {"support": THREADS, "hunt": "hunt.db"}
FACTS = "chroma"
REQUESTS = "requests.db"
SETTINGS = "tierscope.yaml"
RULES = "rules.yaml"
MARKER = ".tierscope-demo"
LOCK = ".tierscope-demo.lock"

_SQLITE_SUFFIXES = ("", "-wal", "-shm", "-journal")
_CHROMA_INDEX_FOLDERS = "-".join("[0-9a-f]" * digits for digits in (8, 4, 4, 4, 12))
_SETTINGS_TEXT = f"""\
version: 1
sources: [{THREADS}, {FACTS}, {REQUESTS}]
model: gpt-4o
window: 8192  # the demo agent's own budget, far below the model's
embedder: tierscope_console.demo.embedder:embed
rules: {RULES}
"""
_HUNT_SETTINGS_TEXT = f"""\
version: 1
sources: [{THREADS_OF["hunt"]}, {FACTS}, {REQUESTS}]
model: gpt-4o
embedder: tierscope_console.demo.embedder:embed
"""


def default_folder() -> Path:
    """Return where the demo goes when no folder is named. Creates nothing."""
    from platformdirs import user_cache_path

    home = os.environ.get("TIERSCOPE_HOME")
    return (Path(home).expanduser() if home else user_cache_path("tierscope")) / "demo"


def is_demo(folder: Path) -> bool:
    return (folder / MARKER).is_file()


def claim(folder: Path) -> None:
    """Mark a missing or empty folder as the demo's. Raises TierscopeError for anyone else's."""
    if is_demo(folder):
        return
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise TierscopeError(
            f"{folder} already exists and the demo did not make it. Nothing was changed. "
            "Name a new or empty folder with --dir."
        )
    # The default folder lies inside tierscope's home, which only its owner may read.
    if folder == default_folder():
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).write_text("version: 1\n", encoding="utf-8")


def hold(folder: Path) -> AbstractContextManager[object]:
    """Keep other demos out of the folder. Raises TierscopeError if one is in it."""
    from filelock import FileLock, Timeout

    try:
        return FileLock(folder / LOCK, timeout=0, thread_local=False).acquire()
    except Timeout:
        raise TierscopeError(
            f"Another demo is running in {folder}. Nothing was changed. "
            "Quit that one, or name another folder with --dir."
        ) from None


def clear(folder: Path, scenario: Scenario) -> None:
    """Make way for a scenario: remove what an earlier demo wrote, and leave whatever else was put there."""
    earlier: Scenario = "hunt" if b"scenario: hunt" in (folder / MARKER).read_bytes() else "support"
    if scenario != earlier and os.path.lexists(taken := folder / THREADS_OF[scenario]):
        raise TierscopeError(
            f"{taken} already exists and the demo did not make it. Nothing was changed. "
            "Name another folder with --dir."
        )
    facts = folder / FACTS
    if facts.is_symlink():
        raise TierscopeError(
            f"{facts} is a link that the demo did not make. Nothing was changed. "
            "Remove the link, or name another folder with --dir."
        )
    (folder / SETTINGS).unlink(missing_ok=True)
    (folder / RULES).unlink(missing_ok=True)
    for suffix in _SQLITE_SUFFIXES:
        (folder / f"{THREADS_OF[earlier]}{suffix}").unlink(missing_ok=True)
        (folder / f"{REQUESTS}{suffix}").unlink(missing_ok=True)
        (facts / f"chroma.sqlite3{suffix}").unlink(missing_ok=True)
    for index in facts.glob(_CHROMA_INDEX_FOLDERS):
        shutil.rmtree(index)
    (folder / MARKER).write_text(f"version: 1\nscenario: {scenario}\n", encoding="utf-8")


def write_settings(folder: Path, scenario: Scenario) -> None:
    if scenario == "support":
        shutil.copyfile(Path(__file__).with_name(RULES), folder / RULES)
    (folder / SETTINGS).write_text(_HUNT_SETTINGS_TEXT if scenario == "hunt" else _SETTINGS_TEXT, "utf-8")
