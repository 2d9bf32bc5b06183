"""The statements that faults are planted on, each with the talk around it."""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

Talk = list[tuple[str, str]]
"""Messages, as role and text."""

QUESTIONS = ["Do you remember what I told you?", "Can you help me with that?", "What do you suggest?"]


@dataclass(frozen=True)
class Statement:
    wording: str
    asked: str
    """The text that `why` is given."""
    talk: Talk
    at: int
    """The message of `talk` that says it."""
    fact: str
    question: str
    other_facts: list[str]
    """Made from the other messages of `talk`."""
    name: str = "user"
    older: str | None = None
    """A fact that it replaces."""


@dataclass(frozen=True)
class Sitting:
    talk: Talk
    facts: list[str]
    statements: list[Statement]


def locomo(path: Path, held_out: bool, rng: random.Random) -> Iterator[list[Sitting]]:
    """The sittings of each conversation. The last two conversations of every five are held out."""
    quotations = _quotations(held_out)
    for number, sample in enumerate(json.loads(path.read_bytes())):
        if (number % 5 >= 3) == held_out:
            speaker = sample["conversation"][rng.choice(["speaker_a", "speaker_b"])]
            keys = [key for key in sample["conversation"] if re.fullmatch(r"session_\d+", key)]
            yield [_sitting(sample, key, speaker, quotations, rng) for key in keys]


def longmemeval(path: Path, held_out: bool) -> Iterator[Statement]:
    """Every second case is held out. A fact is the sentence that shares most with the question and answer."""
    for case in json.loads(path.read_bytes())[held_out::2]:
        asked = f"{case['question']} {case['answer']}"
        before, after = ([m for m in talk if m["has_answer"]] for talk in case["haystack_sessions"][-2:])
        talk = case["haystack_sessions"][-1]
        if before and after:
            yield Statement(
                wording="longmemeval",
                asked=asked,
                talk=[(message["role"], message["content"]) for message in talk],
                at=talk.index(after[0]),
                fact=_nearest_sentence(after[0]["content"], asked),
                question=case["question"],
                other_facts=[],
                older=_nearest_sentence(before[0]["content"], asked),
            )


def _sitting(
    sample: dict, key: str, speaker: str, quotations: list[list[str]], rng: random.Random
) -> Sitting:
    turns = sample["conversation"][key]
    talk = [("user" if turn["speaker"] == speaker else "assistant", turn["text"]) for turn in turns]
    own = {turn["dia_id"]: at for at, turn in enumerate(turns) if turn["speaker"] == speaker}
    noted = sample["observation"].get(f"{key}_observation", {}).get(speaker, [])
    noted = [(text, own[cited]) for text, cited in noted if isinstance(cited, str) and cited in own]

    def about(at: int, wording: str, asked: str, fact: str, question: str | None = None) -> Statement:
        others = [text for text, source in noted if abs(source - at) > 2]
        return Statement(wording, asked, talk, at, fact, question or rng.choice(QUESTIONS), others, speaker)

    found = [about(at, "observation", text, rng.choice([text, talk[at][1]])) for text, at in noted]
    for qa in sample["qa"]:
        if "answer" in qa and len(qa["evidence"]) == 1 and (at := own.get(qa["evidence"][0])) is not None:
            made = [text for text, source in noted if source == at]
            fact = made[0] if len(made) == 1 else talk[at][1]
            found.append(about(at, "question", f"{qa['question']} {qa['answer']}", fact, qa["question"]))
    for said, fact, asked, question, older in rng.sample(quotations, 3):
        at = rng.choice([at for at in own.values() if at < len(talk) - 1])
        planted = [*talk[:at], ("user", said), ("assistant", "Noted."), *talk[at:]]
        found.append(
            replace(about(at, "quotation", asked, fact, question), talk=planted, older=older or None)
        )
    for _, at in noted[:1]:
        words = max(re.split(r"(?<=[.!?])\s+", talk[at][1]), key=len).split()
        if len(words) > 9:
            del words[rng.randrange(1, len(words) - 1)]
            found.append(about(at, "quotation", " ".join(words), talk[at][1]))
    return Sitting(talk, [text for text, _ in noted], found)


def _quotations(held_out: bool) -> list[list[str]]:
    lines = Path(__file__).with_name("quotations.txt").read_text(encoding="utf-8").splitlines()[1:]
    return [line.split("|") for line in (lines[12:] if held_out else lines[:12])]


def _nearest_sentence(text: str, asked: str) -> str:
    wanted = set(re.findall(r"\w{3,}", asked.lower()))
    sentences = re.split(r"(?<=[.!?])\s+", text)
    return max(sentences, key=lambda sentence: len(wanted.intersection(re.findall(r"\w+", sentence.lower()))))
