"""Fit the weights of `tierscope_core.text.speech_acts` to the examples here, which are model-written.

    python benchmarks/speech_acts/fit.py

It prints the share that is right when each fifth of the examples is left out in turn.
"""

import json
from collections import Counter
from pathlib import Path

import numpy

from tierscope_core.text.speech_acts import ACTS, WEIGHTS, features

FOLDS, STEPS, PENALTY = 5, 150, 1.0
LEAST_EXAMPLES, LEAST_WEIGHT = 3, 8


def fitted(inputs: numpy.ndarray, labels: numpy.ndarray) -> numpy.ndarray:
    """Logistic regression, by gradient descent with momentum."""
    weights = speed = numpy.zeros((inputs.shape[1], 3), "f")
    wanted, rates = numpy.eye(3, dtype="f")[labels], 2 / (inputs.T @ inputs.sum(1) + PENALTY)[:, None]
    for _ in range(STEPS):
        ahead = weights + 0.9 * speed
        odds = numpy.exp(inputs @ ahead)
        errors = odds / odds.sum(1, keepdims=True) - wanted
        speed = 0.9 * speed - rates * (inputs.T @ errors + PENALTY * ahead)
        weights = weights + speed
    return weights


def weights_for(speaker: str, acts: tuple[str, ...]) -> dict[str, list[int]]:
    files = (Path(__file__).with_name(f"{act}.txt").read_text(encoding="utf-8") for act in acts)
    examples = [(features(line), label) for label, text in enumerate(files) for line in text.splitlines()]
    counts = Counter(feature for found, _ in examples for feature in found)
    known = sorted(feature for feature, count in counts.items() if count >= LEAST_EXAMPLES)
    inputs = numpy.array([[each in found for each in known] for found, _ in examples], "f")
    labels, fold = numpy.array([label for _, label in examples]), numpy.arange(len(examples)) % FOLDS
    right = sum(
        ((inputs[out] @ fitted(inputs[~out], labels[~out])).argmax(1) == labels[out]).sum()
        for out in (fold == number for number in range(FOLDS))
    )
    print(f"{speaker}: {right / len(examples):.1%} of {len(examples)} examples")
    weights = fitted(inputs, labels)
    hundredths = (100 * (weights[:, 1:] - weights[:, :1])).round().astype(int).tolist()
    pairs = zip(known, hundredths, strict=True)
    return {name: each for name, each in pairs if not name or max(map(abs, each)) >= LEAST_WEIGHT}


if __name__ == "__main__":
    found = {speaker: weights_for(speaker, acts) for speaker, acts in ACTS.items()}
    WEIGHTS.write_text(json.dumps(found, separators=(",", ":"), ensure_ascii=False) + "\n", encoding="utf-8")
