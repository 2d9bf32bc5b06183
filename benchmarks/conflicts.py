"""How many natural updates `facts conflicts` catches, and how many sound facts it flags.

python benchmarks/conflicts.py LONGMEMEVAL.json LOCOMO.json [--show]

Every second LongMemEval case and LoCoMo conversation is reported apart, as held out.
"""

import argparse
import json
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from tierscope.embedding.sentences import SentenceModel
from tierscope.facts.consistency.conflicts import find_conflicts
from tierscope.facts.consistency.duplicates import find_duplicates
from tierscope_core.facts import Fact

START = datetime(2024, 1, 1, tzinfo=UTC)

MODEL = SentenceModel(None, print)


def fact(number: int, text: str, owner: str) -> Fact:
    written = START + timedelta(hours=number)
    return Fact(id=str(number), collection="facts", source="", text=text, owner=owner, created_at=written)


def is_caught(case: dict) -> bool:
    """The evidence turns are stored as facts. A catch joins turns of two sittings."""
    sittings = [
        turns
        for _, turns in sorted(
            zip(case["haystack_dates"], case["haystack_sessions"], strict=True), key=lambda pair: pair[0]
        )
    ]
    turns = [
        (at, turn["content"]) for at, each in enumerate(sittings) for turn in each if turn.get("has_answer")
    ]
    groups = find_conflicts(
        [fact(number, text, "user") for number, (_, text) in enumerate(turns)],
        START,
        open_meaning=MODEL.meaning,
    )
    return any(len({turns[int(each.id)][0] for each in group.facts}) > 1 for group in groups)


def observations(conversation: dict) -> list[Fact]:
    said = [
        (text, f"{speaker}")
        for sitting in conversation["observation"].values()
        for speaker, rows in sitting.items()
        for text, *_ in rows
    ]
    return [fact(number, text, speaker) for number, (text, speaker) in enumerate(said)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("longmemeval", type=Path)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--show", action="store_true", help="print what is flagged in the development half")
    given = parser.parse_args()
    cases = json.loads(given.longmemeval.read_bytes())
    cases = [case for case in cases if case["question_type"] == "knowledge-update"]
    conversations = json.loads(given.locomo.read_bytes())
    for first, half in enumerate(("development", "held out")):
        caught = [is_caught(case) for case in cases[first::2]]
        print(f"{half}: {sum(caught)} of {len(caught)} updates caught")
        stores = [observations(conversation) for conversation in conversations[first::2]]
        total = sum(map(len, stores))
        for name, find in (
            ("conflicts", partial(find_conflicts, open_meaning=MODEL.meaning)),
            ("duplicates", find_duplicates),
        ):
            groups = [(at, group) for at, facts in enumerate(stores) for group in find(facts, START)]
            flagged = len({(at, each.id) for at, group in groups for each in group.facts})
            sure = len({(at, each.id) for at, group in groups if group.sure for each in group.facts})
            print(
                f"  {name}: {flagged} of {total} observations flagged ({flagged / total:.1%}), {sure} as sure"
            )
            if given.show and not first:
                for _, group in groups:
                    print(
                        f"    {group.reason}, sure={group.sure}",
                        *(each.text for each in group.facts),
                        sep="\n      ",
                    )


if __name__ == "__main__":
    main()
