"""The animation of the main flow: from a wrong answer to its fix, and back."""

from pathlib import Path

from driver import session
from PIL import Image
from raster import captioned, picture

SIZE = (100, 28)
QUESTION = "My refund number is RF-48213"
LETTERS_A_FRAME = 4
ASKING = ("w", "Ask why, and type what it should have known")

# The keys to press, the caption's key and words, and the seconds to stay.
STEPS = [
    ([], ("", "The agent has forgotten the refund number that Maya gave it"), 2.6),
    (["w"], ASKING, 0.7),
    *(([*QUESTION[at:][:LETTERS_A_FRAME]], ASKING, 0.12) for at in range(0, len(QUESTION), LETTERS_A_FRAME)),
    ([], ASKING, 0.8),
    (["enter"], ("enter", "The verdict: tier 2 failed, because a summary dropped it"), 3.6),
    (["j", "enter"], ("enter", "The evidence: the snapshot where the message went"), 3.0),
    (["escape", "f"], ("f", "The fix opens as a plan; nothing is written yet"), 2.8),
    (["y", "3"], ("y", "Applied: the number is now a long-term fact"), 2.4),
    (["z"], ("z", "Undo shows its plan too"), 1.9),
    (["y"], ("y", "The store is as it was"), 2.0),
]


async def record(stores: Path, file: Path) -> None:
    frames = []
    async with session(stores, SIZE) as running:
        for keys, caption, _ in STEPS:
            await running.press(*keys)
            frames.append(captioned(picture(running.app), *caption))
    first, *rest = (frame.quantize(method=Image.Quantize.MAXCOVERAGE) for frame in frames)
    durations = [round(seconds * 1000) for _, _, seconds in STEPS]
    first.save(file, save_all=True, append_images=rest, duration=durations, loop=0)
