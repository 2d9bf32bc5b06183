"""The animation of the main flow: from an owner to their incident, its evidence and its fix."""

from pathlib import Path

from driver import session
from PIL import Image
from raster import captioned, picture

SIZE = (100, 28)
FINDING = ("/", "Find her by the start of her id")

# The keys to press, what the screen must then show, the caption's key and words, and the seconds to stay.
STEPS = [
    ([], "Threads", ("", "Lena says that the agent forgot her allergy. Her id is all you have"), 2.8),
    (["6"], "lena", ("6", "Everyone whom the stores know. ✕ marks those whom memory failed"), 2.4),
    (["slash"], "lena", FINDING, 0.6),
    (["l"], "lena", FINDING, 0.3),
    (["e"], "lena", FINDING, 0.7),
    (["enter"], "peanuts", ("enter", "Her page: the incident, her threads, her facts and one timeline"), 3.2),
    (["enter"], "✕ overwritten", ("enter", "The verdict: an update dropped the allergy from her fact"), 4.2),
    (["f"], "y apply", ("f", "The fix opens as a plan; nothing is written yet"), 3.0),
    (["y", "escape"], "z undoes it", ("y", "Applied: the fact holds the allergy again. z undoes it"), 3.0),
]


async def record(stores: Path, file: Path) -> None:
    frames = []
    async with session(stores, SIZE) as running:
        for keys, shown, caption, _ in STEPS:
            await running.press(*keys)
            if shown not in running.screen:
                raise SystemExit(f"The caption {caption} does not fit the screen:\n{running.screen}")
            frames.append(captioned(picture(running.app), *caption))
    first, *rest = (frame.quantize(method=Image.Quantize.MAXCOVERAGE) for frame in frames)
    durations = [round(seconds * 1000) for *_, seconds in STEPS]
    first.save(file, save_all=True, append_images=rest, duration=durations, loop=0)
