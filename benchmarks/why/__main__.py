"""Print how often `why` is right. In benchmarks/: python -m why LOCOMO.json LONGMEMEVAL.json [--tuning]"""

import argparse
import json
import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import tierscope
from harness import cached


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("longmemeval", type=Path)
    parser.add_argument("--tuning", action="store_true", help="use the part that is not held out")
    parser.add_argument("--worlds", type=int, default=24, help="how many sets of stores to plant")
    parser.add_argument("--misses", action="store_true", help="print each case that is not right")
    options = parser.parse_args()
    os.environ.update(ANONYMIZED_TELEMETRY="False", LANGSMITH_TRACING="false")

    def build(folder: Path) -> None:
        # Chroma's own SQLite must not share a process with the one that reads its files.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            from why.planting import plant

            arguments = folder, options.locomo, options.longmemeval, not options.tuning, options.worlds
            pool.submit(plant, *arguments).result()

    folder = cached(f"why-{'tuning' if options.tuning else 'held-out'}-{options.worlds}-worlds", build)
    for recorded in (True, False):
        results = list(judged(folder, recorded))
        print(f"\n## {'With' if recorded else 'Without'} recordings\n")
        print_scores(results)
        for mode in ("expect", "wrong"):
            print_confusion(mode, [(case, found) for case, found in results if case["mode"] == mode])
        for case, found in results if options.misses else ():
            if found.verdict != case["verdict"]:
                print(json.dumps({**case, "found": tierscope.to_plain(found)}))


def judged(folder: Path, recorded: bool) -> Iterator[tuple[dict, tierscope.Diagnosis]]:
    for world in sorted(folder.iterdir()):
        os.environ["TIERSCOPE_HOME"] = str(world / "home")
        names = ["threads.db", "chroma", *["requests.db"] * recorded]
        with tierscope.open([world / name for name in names]) as workspace:
            for case in json.loads((world / "cases.json").read_bytes()):
                # One more message follows the turn that is asked about.
                turn = len(workspace.threads.timeline(case["thread"]).turns) - 1
                found = workspace.why(case["thread"], turn=turn, **{case["mode"]: case["text"]})
                yield {"world": world.name, **case}, found


def print_scores(results: list[tuple[dict, tierscope.Diagnosis]]) -> None:
    print("| Wording | Cases | Right | Unsure | Wrong |\n|---|---|---|---|---|")
    paraphrases = ("observation", "question", "longmemeval")
    for name in ("quotation", *paraphrases, "all paraphrases"):
        tally = Counter(
            "right"
            if found.verdict == case["verdict"]
            else "unsure"
            if found.verdict == "unsure"
            else "wrong"
            for case, found in results
            if case["wording"] == name or (name == "all paraphrases" and case["wording"] in paraphrases)
        )
        shares = (f"{tally[outcome] / max(1, tally.total()):.1%}" for outcome in ("right", "unsure", "wrong"))
        print(f"| {name} | {tally.total()} | {' | '.join(shares)} |")


def print_confusion(mode: str, results: list[tuple[dict, tierscope.Diagnosis]]) -> None:
    counts = Counter((case["verdict"], found.verdict) for case, found in results)
    planted = sorted({verdict for verdict, _ in counts})
    answered = [*planted, *sorted({verdict for _, verdict in counts} - set(planted))]
    print(f"\n| --{mode}: planted, and answered | {' | '.join(answered)} |\n|---{'|---' * len(answered)}|")
    for verdict in planted:
        print(f"| {verdict} | {' | '.join(str(counts[verdict, other] or '') for other in answered)} |")


if __name__ == "__main__":
    main()
