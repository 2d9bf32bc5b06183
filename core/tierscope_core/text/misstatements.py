"""Whether a retelling gets its source wrong: it is of someone else, has another value, or is denied."""

import re
from collections.abc import Sequence
from itertools import pairwise

from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import clauses
from tierscope_core.text.likeness import Meaning, alike, can_tell
from tierscope_core.text.long_texts import narrowed
from tierscope_core.text.statements import DATE, NAME, Statement, read, statements
from tierscope_core.text.terms import is_number, stems, telling, term_set
from tierscope_core.text.thresholds import SYNONYMOUS
from tierscope_core.text.words import Word, words

_UNSPACED_KIN = re.compile(
    "[母父姉妹兄弟妻夫娘妈爸姐哥]|息子|友[人達]|同僚|儿子|女儿|老[婆公]|朋友|同事|太太"
)
_NEARLY = 0.06
_USED_TO = re.compile(r"\bused to\b", re.IGNORECASE)


def misstatement(
    claim: str,
    source: str,
    owner: str | None,
    meaning: Meaning | None = None,
    granted: frozenset[str] = frozenset(),
) -> str | None:
    """What the source says instead, in a few words. None if it agrees, or does not speak of the claim.

    `granted` are terms that the claim has from elsewhere.
    """
    stated, source = read(claim, owner), narrowed(source, claim)
    wanted = telling(stated.terms, owner) or stated.terms
    pieces = [
        (sentence, read(clause)) for sentence in statements(source) for clause in clauses(sentence.text)
    ]
    most = max((len(clause.terms & wanted) for _, clause in pieces), default=0)
    reasons = []
    for sentence, clause in pieces:
        if len(clause.terms & wanted) < most:
            continue
        if (
            most
            and 2 * most >= len(wanted - stated.of_kind(NAME))
            and (
                any(is_of_another(stated, each) for each in (sentence, clause))
                or _names_another(stated, clause)
            )
        ):
            reasons.append("says it of someone else")
        elif (3 * most >= 2 * len(wanted) and is_against(clause) != is_against(stated)) or (
            meaning
            and clause.denied
            and not is_against(stated)
            and _denies_in_other_words(stated, clause, meaning)
        ):
            reasons.append("denies it")
        elif _gives_another_value(
            stated, clause, term_set(source) | granted, meaning, is_only=len(pieces) == 1
        ):
            reasons.append("gives another value")
        elif most:
            return None
    return reasons[0] if reasons else None


def _names_another(claim: Statement, clause: Statement) -> bool:
    """Whether the same is said of two names: "Ana is afraid of dogs", and "Leo is scared of dogs"."""
    named = all(
        len(s.subject) == 1 and not s.personal and s.words[0].capital and ":" not in s.text
        for s in (claim, clause)
    )
    return (
        named
        and claim.auxiliary == clause.auxiliary
        and claim.subject != clause.subject
        and len(claim.terms & clause.terms) > 1
    )


def _denies_in_other_words(claim: Statement, denial: Statement, meaning: Meaning) -> bool:
    """True if the claim means what is denied: "owns a home" and "not a homeowner"."""
    affirmed = " ".join(word.text for word in denial.words if word.terms)
    near = alike(meaning, claim.text.rpartition(": ")[2], affirmed)
    return near >= SYNONYMOUS - _NEARLY and near > alike(meaning, claim.text, denial.text) + _NEARLY


def is_against(statement: Statement) -> bool:
    """Whether it denies or shuns what it speaks of. Two denials cancel out."""
    shuns = not stems(vocabulary.AVERSION).isdisjoint(statement.terms) or _USED_TO.search(statement.text)
    return bool((len(statement.denied) + bool(shuns)) % 2)


def is_of_another(claim: Statement, sentence: Statement) -> bool:
    """Whether the claim is of the owner, while the sentence says its words of someone else."""
    every = words(sentence.text)
    if (
        _others(words(claim.text))
        or not vocabulary.KIN.isdisjoint(claim.spelled)
        or _UNSPACED_KIN.search(claim.text)
    ):
        return False
    if claim.subject and not claim.personal and claim.words[0].capital:
        is_a_name = len(claim.subject) == 1 and claim.verb and not claim.auxiliary
        if is_a_name or claim.subject[0] in sentence.terms:
            return False
    shared = [
        at for at, word in enumerate(every) if claim.terms.intersection(word.terms) - stems(vocabulary.LIGHT)
    ]
    if not shared:
        return False
    if _UNSPACED_KIN.search(sentence.text):
        return True
    others = _others(every)
    # "My landlord smokes" is not "smokes", whoever the list of kin leaves out.
    for at, (whose, noun, verb) in enumerate(zip(every, every[1:], every[2:], strict=False)):
        has_the_verb = claim.verb in verb.terms or claim.order[:1] == verb.terms
        if (
            whose.base in vocabulary.OWN
            and noun.terms
            and claim.terms.isdisjoint(noun.terms)
            and has_the_verb
        ):
            others += [at + 1] if verb.inflected or whose.base not in ("my", "our") else []
    own = [at for at, word in enumerate(every) if word.base in vocabulary.SELF | vocabulary.OWN]
    last = max((at for at in (*others, *own) if at < shared[-1]), default=None)
    return last in others or (last is None and any(every[at - 2].base == "for" for at in others if at > 1))


def _others(found: Sequence[Word]) -> list[int]:
    """Where a person other than the speaker is named: "she", "my sister", "my little sister"."""
    return [
        at
        for at, word in enumerate(found)
        if word.base in vocabulary.SOMEONE_ELSE
        or (
            word.base in vocabulary.KIN
            and any(each.base in vocabulary.OWN for each in found[max(0, at - 2) : at])
        )
    ]


def _gives_another_value(
    claim: Statement, clause: Statement, heard: frozenset[str], meaning: Meaning | None, *, is_only: bool
) -> bool:
    lacking, extra = claim.terms - heard - clause.terms, clause.terms - claim.terms
    if not (claim.terms & clause.terms or is_only):
        return False
    if any(map(is_number, lacking)) and any(map(is_number, extra - {"1"})):
        return True
    # "Next Friday" may rightly have been turned into a date, so only like is compared with like.
    ours, theirs = ({term.endswith("day") for term in terms if term.isalpha()} for terms in (
        claim.of_kind(DATE) & lacking, clause.of_kind(DATE) & extra
    ))  # fmt: skip
    if ours & theirs:
        return True
    swapped = swapped_words(claim, clause, lacking - stems(vocabulary.LIGHT), extra - stems(vocabulary.LIGHT))
    if swapped is None:
        return False
    first, second = (each.text for each in swapped)
    if first[:4].casefold() == second[:4].casefold():
        return False  # Two forms of one word, in a language that the stemmer does not know.
    if swapped[0].terms[0] in claim.of_kind(NAME) and swapped[1].terms[0] in clause.of_kind(NAME):
        return True
    if any(map(is_number, claim.terms & clause.terms)):
        return False
    frames = (
        [t if t in claim.terms & clause.terms else "" for t in each.order if t not in stems(vocabulary.LIGHT)]
        for each in (claim, clause)
    )
    is_the_one_change = (
        next(frames) == next(frames)
        and len(lacking - stems(vocabulary.LIGHT)) == 1
        and claim.verb not in lacking
    )
    return bool(
        is_the_one_change
        and meaning
        and can_tell(meaning, clause.text)
        and (meaning(first, second) or 1) < SYNONYMOUS
    )


def swapped_words(
    first: Statement, second: Statement, ours: frozenset[str], theirs: frozenset[str]
) -> tuple[Word, Word] | None:
    """A word of each, with a term of `ours` and of `theirs`, that have the same neighbour."""
    for a, b in pairwise(word for word in first.words if word.terms):
        for c, d in pairwise(word for word in second.words if word.terms):
            if a.terms == c.terms and b.terms[0] in ours and d.terms[0] in theirs:
                return b, d
            if b.terms == d.terms and a.terms[0] in ours and c.terms[0] in theirs:
                return a, c
    return None
