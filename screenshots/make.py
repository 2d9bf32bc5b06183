"""Take the screenshots from the running app, on a fresh demo: `python screenshots/make.py`."""

import asyncio
import contextlib
import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from textual.pilot import Pilot

import tierscope
from tierscope_console import demo
from tierscope_console.tui.app import TierscopeApp
from tierscope_console.tui.loading import READS
from tierscope_console.tui.writing.dialogs import Waiting

HERE = Path(__file__).resolve().parent

# Each picture's terminal size, and the keys that lead to it.
SHOTS = {
    "why": ((124, 28), ["w", *"My refund number is RF-48213", "enter"]),
    "context": ((124, 36), ["b", "slash", *"daypacks", "enter", "escape", "escape", "g"]),
    "timeline": ((124, 36), ["2", "slash", *"RF-48213", "enter", "n", "enter"]),
    "facts": ((156, 36), ["3", "j"]),
    "rules": ((156, 36), ["4"]),
    "doctor": ((124, 30), ["5", *"jjjjjj"]),
    "plan": ((124, 36), ["3", "slash", *"Juniper", "enter", "e", *" Confirmed in person.", "ctrl+s"]),
    "branches-light": ((80, 24), ["T", "b", "slash", *"porto", "enter", "escape", "2", "g", *["j"] * 7]),
}
HUNT_SHOTS = {"beliefs": ((140, 36), ["2", "t", *"29", "enter"])}


async def settle(pilot: Pilot[None]) -> None:
    await pilot.pause()
    while isinstance(pilot.app.screen, Waiting):
        await pilot.pause()
    while reads := [worker for worker in pilot.app.workers if worker.group == READS]:
        await asyncio.gather(*(worker.wait() for worker in reads))
        await pilot.pause()


async def shoot(stores: Path, size: tuple[int, int], keys: list[str]) -> str:
    # From inside the folder, a fix's command needs no path.
    with contextlib.chdir(stores), tierscope.open(now=datetime.now(UTC)) as workspace:
        app = TierscopeApp(lambda warn: workspace)
        async with app.run_test(size=size) as pilot:
            await settle(pilot)
            for key in keys:
                await pilot.press(key)
                await settle(pilot)
            # Without this, some SVG viewers drop the spaces that a run of text starts with.
            return app.export_screenshot().replace("<svg ", '<svg xml:space="preserve" ', 1)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TIERSCOPE_HOME"] = str(Path(scratch) / "home")
        for stores, shots in (
            (demo.build(Path(scratch) / "demo"), SHOTS),
            (demo.build(Path(scratch) / "hunt", "hunt"), HUNT_SHOTS),
        ):
            for name, (size, keys) in shots.items():
                (HERE / f"{name}.svg").write_text(asyncio.run(shoot(stores, size, keys)), encoding="utf-8")


if __name__ == "__main__":
    main()
