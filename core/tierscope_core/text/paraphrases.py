"""The judge's two questions again, for texts that share few words.

The sentence model finds the topic. It takes "150 euros" for "510 euros" and a sentence for its denial, so
values, denial and the subject still decide.
"""

import math
from collections.abc import Iterator

from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import clauses
from tierscope_core.text.likeness import Meaning, alike, can_tell
from tierscope_core.text.long_texts import narrowed
from tierscope_core.text.misstatements import is_against, is_of_another, swapped_words
from tierscope_core.text.query import Query
from tierscope_core.text.statements import DATE, NAME, Statement, read, statements, values_of
from tierscope_core.text.support import Support
from tierscope_core.text.terms import framing_terms, is_number, sentences, stems, term_set
from tierscope_core.text.thresholds import (
    CROWDING,
    LIKELY,
    MAY_BE_REWORDED,
    MEANING_WEIGHT,
    NEARLY_SURE,
    POSSIBLE,
    RELATED,
    REWORDED,
    SAME_MEANING,
    SHORT_CLAIM,
    SURE,
    SYNONYMOUS,
    UNRELATED,
    Certainty,
)

_MOST_SENTENCES = 30
_FEW_PASSAGES = 30
_TOO_ALIKE = 0.62
"""So alike a passage cannot be dismissed, however few words it shares."""
_FAINT = 0.18
"""Below this score by words, a sentence is not worth the model's time."""
_NUMBER_FOUND, _BY_A_NAME = 0.2, 0.55
"""What the claim's number adds to a sentence's likeness, and the most that its name may bring."""
_REST_WEIGHT, _USUAL_REST = 0.4, 0.45
"""The weight of the likeness of the words that two texts do not share, and its usual size."""
_NOTHING_SHARED = 0.04
"""A likeness that no shared word has raised counts for a little more."""


def weighed(
    query: Query, found: Support, passage: str, meaning: Meaning | None, *, scan: bool = False
) -> Support:
    """Weigh what the words showed by what the texts mean. A paraphrase never scores as high as a quotation.

    With `scan`, every sentence is read, and not just the one that shares the most words with the claim.
    """
    if meaning is None or found.score >= SURE or found.contradicts or not (scan or found.score >= _FAINT):
        return found
    whole, passage = passage, narrowed(passage, query.text)
    if not can_tell(meaning, query.text, found.text or passage):
        # The model cannot say whether an unshared word is a synonym, but the claim's number is there.
        is_pinned = found.score >= POSSIBLE and not found.lacks_value and any(map(is_number, query.values))
        return found._replace(score=max(found.score, LIKELY)) if is_pinned else found
    if len(query.terms) > SHORT_CLAIM or (query.is_pair and found.score >= POSSIBLE):
        return _blended(query, found, passage, meaning)
    read_now = statements(passage)[:_MOST_SENTENCES] if scan else statements(found.text)
    has_values = query.values - query.dates <= term_set(passage)
    scored = [each for sentence in read_now if has_values for each in _paraphrases(query, sentence, meaning)]
    best = max(scored, default=Support())
    if best.score > found.score:
        return best._replace(start=whole.find(best.text), shared=found.shared)
    named = query.values - query.dates
    if named and named <= term_set(found.text) and best.topic >= RELATED:
        return found._replace(score=max(found.score, POSSIBLE))
    # A few shared words are chance if the rest means something else.
    is_chance = found.score < LIKELY and best.score < POSSIBLE and not query.values & term_set(found.text)
    return found._replace(score=min(found.score, _FAINT)) if is_chance else found


def _blended(query: Query, found: Support, passage: str, meaning: Meaning) -> Support:
    """A long claim shares its topic with much besides its source, so the model only tips the scale."""
    if found.score < _FAINT:
        return found
    every = [sentence.text for sentence in statements(passage)]
    at = every.index(found.text) if found.text in every else 0
    windows = {found.text, " ".join(every[max(0, at - 1) : at + 1]), " ".join(every[at : at + 2])}
    near = max(alike(meaning, query.text, window, query.owner) for window in windows)
    score = found.score + MEANING_WEIGHT * (near - SAME_MEANING)
    # What the words could not dismiss, the model dismisses only if it sees no common topic.
    is_open = near >= _TOO_ALIKE or (found.score >= POSSIBLE and near >= RELATED)
    return found._replace(score=min(SURE, max(0.0, score, POSSIBLE if is_open else 0)))


def _paraphrases(query: Query, sentence: Statement, meaning: Meaning) -> Iterator[Support]:
    parts = clauses(sentence.text)
    for unit in [sentence.text, *parts] if len(parts) > 1 else [sentence.text]:
        near = alike(meaning, query.text, unit, query.owner)
        if near >= UNRELATED and (closeness := _closeness(query, read(unit), sentence, near, meaning)):
            # The more passages there are, the likelier it is that one is alike by chance.
            closeness -= CROWDING * math.log2(max(1, query.passages / _FEW_PASSAGES))
            score = POSSIBLE + (LIKELY - POSSIBLE) * (closeness - MAY_BE_REWORDED) / (
                REWORDED - MAY_BE_REWORDED
            )
            score = (
                min(score, LIKELY + (closeness - REWORDED), NEARLY_SURE - 0.02) if score > LIKELY else score
            )
            yield Support(max(0.0, score), unit, topic=near, by_meaning=True)


def _closeness(query: Query, said: Statement, sentence: Statement, near: float, meaning: Meaning) -> float:
    """The likeness, less what shared words lend it. It is 0 where the two plainly differ."""
    claim, light = query.statement, stems(vocabulary.LIGHT)
    shared, lacking = (query.terms & said.terms) - light, query.terms - said.terms - light - query.person
    if said.question or (claim.personal and is_of_another(claim, sentence)):
        return 0
    if _people(claim) and _people(sentence) and _people(claim).isdisjoint(_people(sentence)):
        return 0
    if query.dates - sentence.terms and sentence.of_kind(DATE):
        return 0
    is_opposed = bool(shared) and not query.is_pair and is_against(claim) != is_against(said)
    if is_opposed and (not lacking or not shared.isdisjoint((*claim.denied, *said.denied))):
        return 0
    extra = said.terms - query.terms - light
    if any(map(is_number, query.values & shared)):
        return near + _NUMBER_FOUND
    if not (shared and lacking):
        return near + _NOTHING_SHARED * (not shared)
    rest = alike(meaning, _words_with(claim, lacking), _words_with(said, extra)) if extra else 0
    if is_opposed and rest < UNRELATED:
        return 0
    swapped = swapped_words(claim, said, lacking, extra) if len(lacking) == 1 else None
    if swapped and rest < SYNONYMOUS and claim.verb not in lacking and not query.values & shared:
        return 0
    # A name in common makes two texts very alike, whatever else they say.
    return (min(near, _BY_A_NAME) if query.values & shared else near) + _REST_WEIGHT * (rest - _USUAL_REST)


def _people(statement: Statement) -> frozenset[str]:
    return stems(vocabulary.KIN) & statement.terms


def _words_with(statement: Statement, wanted: frozenset[str]) -> str:
    return " ".join(word.text for word in statement.words if wanted.intersection(word.terms))


def nearest_clauses(
    text: str, passage: str, owner: str | None, meaning: Meaning | None
) -> list[tuple[float, str]]:
    """The passage's clauses, the nearest first, each with how near it is by words and by meaning."""
    wanted = term_set(text) - framing_terms(owner) - stems(vocabulary.LIGHT)

    def nearness(clause: str) -> float:
        by_words = len(wanted & term_set(clause)) / (len(wanted) or 1)
        return by_words + (alike(meaning, text, clause, owner) if meaning else 0)

    return sorted(((nearness(clause), clause) for clause in clauses(narrowed(passage, text))), reverse=True)


def is_made_from(fact: str, held: str, message: str, owner: str | None, meaning: Meaning | None) -> bool:
    """For a fact that was written in answer to a message: whether it retells the clause `held` of it."""
    message = narrowed(message, fact)
    heard, is_known = term_set(message), can_tell(meaning, fact, message)
    for part in clauses(fact):
        nearest = nearest_clauses(part, message, owner, meaning)
        own = term_set(part) - framing_terms(owner) - stems(vocabulary.LIGHT)
        if not nearest or nearest[0][1] not in held or (own <= heard and own.isdisjoint(term_set(held))):
            continue
        # Where the language is not known, a message that says one thing can only have given that.
        if nearest[0][0] >= UNRELATED or (not is_known and meaning is not None and len(nearest) == 1):
            return True
    return False


def supersedes(
    newer: str, older: str, owner: str | None, meaning: Meaning, *, said_with_change: bool = False
) -> Certainty | None:
    """How sure it is that a text gives another value for what an older one says in other words."""
    pairs = (
        (old, new) for old in sentences(older)[:_MOST_SENTENCES] for new in sentences(newer)[:_MOST_SENTENCES]
    )
    found = (
        _supersedes(read(new, owner), read(old, owner), owner, meaning, said_with_change)
        for old, new in pairs
    )
    return max(filter(None, found), default=None)


def _supersedes(
    new: Statement, old: Statement, owner: str | None, meaning: Meaning, said_with_change: bool
) -> Certainty | None:
    changes = new.changes or said_with_change
    # "Idris" alone is the same person as "son Idris".
    of_others = _people(new) != _people(old) and not (new.subject and {*new.subject} < {*old.subject})
    if new.question or old.question or of_others or (new.adds and not new.changes):
        return None
    ours, theirs = values_of(old) - new.terms, values_of(new) - old.terms
    kinds = {is_number(term) for term in ours} & {is_number(term) for term in theirs}
    if not (kinds or (changes and not values_of(old))) or (old.terms <= new.terms and not new.denied):
        return None
    near = alike(meaning, old.text, new.text, owner)
    if not kinds:
        return Certainty.LIKELY if near >= REWORDED else Certainty.POSSIBLE if near >= RELATED else None
    if changes and all(_has_an_address(each) for each in (old, new)):
        return Certainty.LIKELY
    topic = alike(meaning, _words_with(old, old.terms - ours), _words_with(new, new.terms - theirs))
    if (changes and max(near, topic) >= RELATED - 0.04) or topic >= SYNONYMOUS:
        return Certainty.LIKELY if changes else Certainty.POSSIBLE
    return None


def restates(newer: str, older: str, owner: str | None) -> bool:
    """Whether the newer text has all the older one's words, but another number or name. It needs no model."""
    new, old = read(newer, owner), read(older, owner)
    ours, theirs = values_of(old) - new.terms, values_of(new) - old.terms
    same_kind = {is_number(term) for term in ours} & {is_number(term) for term in theirs}
    return bool(same_kind) and len(old.terms - ours) > 1 and old.terms - ours <= new.terms and not new.adds


def _has_an_address(statement: Statement) -> bool:
    """A number before two names. The names of two streets make their sentences less alike, not more."""
    found = statement.words
    runs = zip(found, found[1:], found[2:], strict=False)
    named = statement.of_kind(NAME)
    return any(a.number and all(each.terms and each.terms[0] in named for each in (b, c)) for a, b, c in runs)
