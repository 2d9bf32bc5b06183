"""How often `why` gives the labelled verdict on the stories of `tests/stories`.

    python benchmarks/stories_accuracy.py SET [--misses] [--folder FOLDER]

Tune on the `tuning` sets alone. A held-out set stops being a fair test once its misses have been read.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import tierscope

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from stories.agents import Agent
from stories.player import Ask, Story, load, play_set

SETS = ["tuning", "tuning_2", "tuning_3", "tuning_4", "held_out"]
HAVE_CAUSES = {"not-retrieved", "stale"}


class Answer(NamedTuple):
    kind: str
    ask: Ask
    result: Any

    @property
    def right(self) -> bool:
        return self.result.verdict == self.ask.verdict

    @property
    def right_with_cause(self) -> bool:
        return self.right and self.result.cause == self.ask.cause


def play_apart(name: str, folder: Path) -> None:
    # Chroma's SQLite ignores the locks of the process that it runs in.
    process = multiprocessing.get_context("spawn").Process(target=play_set, args=(name, folder))
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"Playing failed, so {folder} is incomplete.")


def ask_all(stories: list[Story], folder: Path, recorded: bool) -> Iterator[Answer]:
    for kind in dict.fromkeys(story.kind for story in stories):
        agent = Agent(kind, folder)
        sources = [agent.stores, agent.recording] if recorded else [agent.stores]
        with tierscope.open([str(source) for source in sources]) as workspace:
            for ask in (ask for story in stories if story.kind == kind for ask in story.asks):
                result = workspace.why(ask.thread, turn=ask.turn, expect=ask.expect, wrong=ask.wrong)
                yield Answer(kind, ask, result)


def share(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.0%})"


def print_shares(title: str, answers: list[Answer]) -> None:
    total, right = len(answers), sum(answer.right for answer in answers)
    unsure = sum(answer.result.verdict == "unsure" for answer in answers)
    causes = [answer.right_with_cause for answer in answers if answer.ask.verdict in HAVE_CAUSES]
    print(
        f"{title}: right {share(right, total)}, wrong {share(total - right - unsure, total)}, "
        f"unsure {share(unsure, total)}, causes right {share(sum(causes), len(causes))}"
    )


def label(verdict: str, cause: str | None) -> str:
    return f"{verdict}/{cause}" if cause else verdict


def print_misses(answers: list[Answer]) -> None:
    for kind, ask, result in (answer for answer in answers if not answer.right_with_cause):
        turn = f" --turn {ask.turn}" if ask.turn else ""
        question = f"--expect {ask.expect!r}" if ask.expect else f"--wrong {ask.wrong!r}"
        print(f"  {kind}: {ask.thread}{turn} {question}")
        print(f"    label {label(ask.verdict, ask.cause)}, answer {label(result.verdict, result.cause)}")
        print(f"    {result.summary}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--misses", action="store_true", help="list each wrong verdict or cause")
    parser.add_argument("--folder", type=Path, help="play into this folder, or reuse it if it exists")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch) / "played"
        if not folder.exists():
            play_apart(options.set, folder)
        for title, recorded in ("With the recording", True), ("Without it", False):
            # A home for each, so that the second learns nothing from the first one's index.
            os.environ["TIERSCOPE_HOME"] = tempfile.mkdtemp(dir=scratch)
            answers = list(ask_all(load(options.set), folder, recorded))
            print_shares(title, answers)
            if options.misses:
                print_misses(answers)


if __name__ == "__main__":
    main()
