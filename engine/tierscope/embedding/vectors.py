"""Tell whether numbers are a usable vector, and whether two vectors came from one model."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

Vector = list[float]

_SAME_DIRECTION = 0.999
"""Strict, because a quantised build of a model scores up to 0.994 and already ranks differently."""
_SAME_LENGTH = 0.01
_FLOAT32_MAX = 3.4028235e38


def as_vector(value: Any) -> Vector:
    """Raises `ValueError`, with a noun phrase for what it is instead."""
    numbers = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(numbers, list | tuple) or not numbers:
        raise ValueError("something other than a list of numbers")
    if not all(kind is not bool and issubclass(kind, Real) for kind in set(map(type, numbers))):
        raise ValueError("a list that holds more than numbers")
    if not all(abs(number) <= _FLOAT32_MAX for number in numbers):
        raise ValueError("a vector with NaN, infinity or a number too large to store")
    return list(map(float, numbers))


def mismatch(made: Sequence[float], stored: Sequence[float], distance: str) -> str | None:
    """Say how two vectors of one text differ, or None if search cannot tell them apart."""
    if len(made) != len(stored):
        return f"{len(made):,} dimensions against {len(stored):,} stored"
    made_length, stored_length = math.hypot(*made), math.hypot(*stored)
    if not made_length or not stored_length:
        return None if made_length == stored_length else "one vector is all zeros"
    similarity = sum(a * b for a, b in zip(made, stored, strict=True)) / made_length / stored_length
    if not similarity >= _SAME_DIRECTION:
        return f"similarity {similarity:.3f} for the same text, where the same model gives 1.000"
    if distance != "cosine" and abs(made_length / stored_length - 1) > _SAME_LENGTH:
        return f"length {made_length:.3g} against {stored_length:.3g} stored, so one side is not normalised"
    return None


def disagreement(pairs: Sequence[tuple[Vector, Vector]], distance: str) -> str | None:
    """Say why pairs of a new and a stored vector point to two models, or None if they point to one.

    Half must match: with another model none would, while an edited text spoils only its own pair.
    """
    faults = [fault for made, stored in pairs if (fault := mismatch(made, stored, distance))]
    if 2 * len(faults) <= len(pairs):
        return None
    return f"{len(faults)} of {len(pairs)} vectors differ: {faults[0]}"
