import shutil

import pytest

from stories.calls import forget, manage, revise, search, task
from stories.player import Story, Turn, play

HOSTILE = "[/b] \x1b[2J\u202e sk-abcdefghij0123456789abcd"
STORIES = [
    Story(
        "lena",
        "langmem",
        Turn(
            1,
            "I'm lactose intolerant and allergic to shellfish.",
            manage("Diet: lactose intolerant, allergic to shellfish"),
            "Saved.",
        ),
        Turn(
            2,
            "I've also gone gluten free.",
            search("diet"),
            revise("Diet:", "Diet: lactose intolerant, gluten free"),
            "Updated.",
        ),
        Turn(3, "Pick a dinner for me.", "Try the garlic prawns."),
    ),
    Story(
        "ben",
        "langmem",
        Turn(1, f"My locker is number 12. {HOSTILE}", manage(f"Locker is number 12. {HOSTILE}"), "Saved."),
        Turn(2, "Tidy up your notes.", search(HOSTILE), forget("Locker is"), "Done."),
    ),
    Story(
        "kim",
        "deep",
        Turn(
            1,
            "Compare vendors, but not Globex.",
            task("Compare vendors."),
            "Globex is cheap.",
            "Take Globex.",
        ),
    ),
]


@pytest.fixture(scope="session")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("played")
    play(STORIES, folder)
    return folder


@pytest.fixture
def langmem_stores(played, tmp_path):
    """Lena's allergy was overwritten, and Ben's only fact was deleted."""
    return shutil.copytree(played / "langmem", tmp_path / "langmem")


@pytest.fixture
def deep_stores(played):
    """Kim's thread handed work to a subagent, and only its recording says whose it is."""
    return [played / "deep", played / "deep.rec"]
