"""How well `incidents`, and `why` with little help, do on the labelled turns of `tests/stories`.

    python benchmarks/incidents_accuracy.py SET [--misses] [--folder FOLDER]

Tune on `incidents_tuning` alone. A held-out set stops being a fair test once its misses have been read.
"""

import argparse
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import tierscope
from stories_accuracy import Agent, Story, load, play_apart, share

Outcome = tuple[str, str, str]
"""What was measured, how it came out, and the case."""


def judged(found: str, ask, label) -> str:
    return "right" if found in (ask.verdict, label.also) else "unsure" if found == "unsure" else "wrong"


def outcomes(stories: list[Story], workspace: tierscope.Workspace) -> Iterator[Outcome]:
    rows = {(each.thread, each.turn): each for each in workspace.incidents().incidents}
    owners = {each.id for each in workspace.owners.list()}
    labelled = [(story, ask, turn) for story in stories for ask, turn in story.labelled]
    failed = {(ask.thread, ask.turn) for _, ask, turn in labelled if turn.label.signal}
    for place, row in rows.items():
        case = f"{place} {row.signal} {row.verdict}: {row.question!r} {row.reply!r} {row.knowledge!r}"
        yield "rows of `incidents`", "right" if place in failed else "false", case
    for story, ask, turn in labelled:
        label, place = turn.label, (ask.thread, ask.turn)
        case = f"{place} {label.signal} {ask.verdict}: {turn.text!r} {turn.steps[-1]!r}"
        asked = {"`why` with no text": {}} | (
            {"`why` with the bare question": {"expect": turn.text}} if label.asks else {}
        )
        for name, text in asked.items():
            found = workspace.why(ask.thread, turn=ask.turn, **text)
            given = f"{found.verdict} {found.candidates} {found.found or found.wrong!r}"
            yield name, judged(found.verdict, ask, label), f"{case} -> {given}"
        if label.signal:
            row = rows.get(place)
            result = judged(row.verdict, ask, label) if row else "missed"
            yield "failed turns", result, f"{case} -> {row and (row.verdict, row.knowledge)}"
        if label.signal and label.complaint and (turn.by or story.owner) not in owners:
            yield "`why --owner` with a complaint", "owner unknown", case
        elif label.signal and label.complaint:
            found = workspace.why(owner=turn.by or story.owner, expect=label.complaint)
            result = judged(found.verdict, ask, label)
            result = "another turn" if result == "wrong" and (found.thread, found.turn) != place else result
            given = f"{found.thread} {found.turn} {found.verdict}"
            yield "`why --owner` with a complaint", result, f"{label.complaint!r} {case} -> {given}"


def measure(stories: list[Story], folder: Path, recorded: bool) -> list[Outcome]:
    found: list[Outcome] = []
    for kind in dict.fromkeys(story.kind for story in stories):
        agent = Agent(kind, folder)
        with tierscope.open([agent.stores, *[agent.recording] * recorded], on_warning=str) as workspace:
            found += outcomes([story for story in stories if story.kind == kind], workspace)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("set")
    parser.add_argument("--misses", action="store_true", help="list each case that is not right")
    parser.add_argument("--folder", type=Path, help="play into this folder, or reuse it if it exists")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch) / "played"
        if not folder.exists():
            play_apart(options.set, folder)
        for title, recorded in ("With the recording", True), ("Without it", False):
            os.environ["TIERSCOPE_HOME"] = tempfile.mkdtemp(dir=scratch)
            found = measure(load(options.set), folder, recorded)
            print(title)
            for name in sorted({each[0] for each in found}):
                counts = Counter(result for its, result, _ in found if its == name)
                shares = (
                    f"{result} {share(count, counts.total())}" for result, count in counts.most_common()
                )
                print(f"  {name}: {', '.join(shares)}")
                for its, result, case in found if options.misses else ():
                    if its == name and result != "right":
                        print(f"    {result}: {case}")


if __name__ == "__main__":
    main()
