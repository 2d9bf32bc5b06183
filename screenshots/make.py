"""Take the screenshots and the animation from a fresh demo: `python screenshots/make.py`."""

import asyncio
import os
import tempfile
from pathlib import Path

from driver import session
from flow import record

from tierscope_console import demo

HERE = Path(__file__).resolve().parent

# Each picture's terminal size, and the keys that lead to it.
SHOTS = {
    "why": ((124, 28), ["w", "enter"]),
    "incidents": ((124, 30), ["7"]),
    "owner": ((124, 36), ["6", "slash", *"maya", "enter", "escape", "escape", "enter"]),
    "context": ((124, 36), ["b", "slash", *"daypacks", "enter", "escape", "escape", "g"]),
    "timeline": ((124, 36), ["2", "slash", *"RF-48213", "enter", "n", "enter"]),
    "facts": ((156, 36), ["3", "slash", *"vegetarian", "enter", "h"]),
    "rules": ((156, 36), ["4"]),
    "doctor": ((124, 30), ["5", *"jjjjjj"]),
    "plan": ((124, 36), ["3", "slash", *"Juniper", "enter", "e", *" Confirmed in person.", "ctrl+s"]),
    "branches-light": (
        (80, 24),
        ["T", "b", "slash", *"porto", "enter", "escape", "2", "g", "enter", *["j"] * 8],
    ),
}
HUNT_SHOTS = {"beliefs": ((140, 36), ["2", "t", *"29", "enter"])}


async def shoot(stores: Path, size: tuple[int, int], keys: list[str]) -> str:
    async with session(stores, size) as running:
        await running.press(*keys)
        # Without this, some SVG viewers drop the spaces that a run of text starts with.
        return running.app.export_screenshot().replace("<svg ", '<svg xml:space="preserve" ', 1)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TIERSCOPE_HOME"] = str(Path(scratch) / "home")
        support, hunt = demo.build(Path(scratch) / "demo"), demo.build(Path(scratch) / "hunt", "hunt")
        for stores, shots in ((support, SHOTS), (hunt, HUNT_SHOTS)):
            for name, (size, keys) in shots.items():
                (HERE / f"{name}.svg").write_text(asyncio.run(shoot(stores, size, keys)), encoding="utf-8")
        # Last, since it writes.
        asyncio.run(record(support, HERE / "flow.gif"))


if __name__ == "__main__":
    main()
