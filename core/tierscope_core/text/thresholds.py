"""Every tuned number of the judge. Run the accuracy benchmarks after changing one."""

from enum import IntEnum


class Certainty(IntEnum):
    """How sure the judge is. A caller passes the least that it accepts as its strictness."""

    POSSIBLE = 1
    """Enough to cast doubt, where a person has asked about this very statement."""
    LIKELY = 2
    """Enough to report, or to put before a person for review."""
    SURE = 3


# The scores of support, from 0 to 1, at which each certainty begins.
POSSIBLE, LIKELY, SURE = 0.26, 0.42, 0.8

NEARLY_SURE = 0.72
AS_GOOD, NEARLY_AS_GOOD = 0.92, 0.85
"""The shares of the best score from which another passage holds the claim too, or may hold it."""

# What a term of a claim counts for, if a sentence does not simply state it.
NEXT_SENTENCE = 0.85
"""For each sentence of distance, up to `REACH` sentences."""
REACH = 4
INDIRECT = 0.4
"""It stands in the message before, or in a question."""
AKIN = 0.7
"""A word of its family stands there, such as "painter" for "paint"."""

# What a term weighs, beside its rarity.
LIGHT_WEIGHT = 0.6
UNSEEN_PASSAGES = 20
"""Added to a store's size, so that in a small store not every word counts as rare."""

LENIENCE = 0.08
"""How fast a claim's missing terms cease to count, as more of its other terms match."""
TELLING_ANSWER = 0.22
"""How much each rare term of an answer makes up for a question whose topic is missing."""
VALUE_MISSING, DETAIL_MISSING = 0.55, 0.85
"""The factors for a passage that lacks a name or a number of a short claim, and of a longer one."""
SHORT_CLAIM = 6
"""In terms. A longer claim is a retelling, which may add a name or a number."""

SAME_TOPIC = 0.5
"""The likeness from which two statements are about one thing."""
SPECIFIC = 3
"""So many shared terms are no coincidence."""

# Cosines under the sentence model.
UNRELATED = 0.2
"""Below this, two texts have nothing to do with each other, even if one answered the other."""
RELATED = 0.36
"""From this on, they are on one topic."""
MAY_BE_REWORDED, REWORDED = 0.38, 0.45
"""From these on, a sentence may hold a short claim in other words, and probably does."""
SYNONYMOUS = 0.68
"""Of two single words. Most other members of one kind, such as two fruits, stay below it."""
SAME_MEANING, MEANING_WEIGHT = 0.52, 0.6
"""The score of a long claim rises above this likeness and falls below it, at this rate."""
CROWDING = 0.04
"""What a likeness loses each time that the number of passages doubles."""
