"""The judge's two questions again, for texts that share few words.

The sentence model finds the topic. It takes "150 euros" for "510 euros" and a sentence for its denial, so
values, denial and the subject still decide.
"""

from tierscope_core.text import vocabulary
from tierscope_core.text.clauses import clauses
from tierscope_core.text.likeness import Meaning, alike, can_tell
from tierscope_core.text.misstatements import is_against, is_of_another, swapped_words
from tierscope_core.text.query import Query
from tierscope_core.text.statements import ATTRIBUTES, DATE, NAME, Statement, read, statements
from tierscope_core.text.support import Support
from tierscope_core.text.terms import framing_terms, is_number, sentences, stems, term_set
from tierscope_core.text.thresholds import (
    LIKELY,
    NEARLY_SURE,
    POSSIBLE,
    RELATED,
    REWORDED,
    SYNONYMOUS,
    UNRELATED,
    Certainty,
)

_MOST_SENTENCES = 30


def paraphrase(query: Query, passage: str, meaning: Meaning) -> Support:
    """How far the passage holds the claim in other words. It never scores as high as a quotation."""
    best = Support()
    for sentence in statements(passage)[:_MOST_SENTENCES]:
        if not query.values - query.dates <= term_set(passage):
            break
        parts = clauses(sentence.text)
        for unit in dict.fromkeys([sentence.text, *parts] if len(parts) > 1 else [sentence.text]):
            near = alike(meaning, query.text, unit, query.owner)
            if near >= RELATED and _score(near) > best.score:
                said = read(unit)
                score = min(_score(near), _ceiling(query, said, sentence, meaning))
                best = max(best, Support(score, unit, passage.find(unit), near, by_meaning=True))
    return best if best.score else Support()


def _score(near: float) -> float:
    slope = (LIKELY - POSSIBLE) / (REWORDED - RELATED)
    return min(NEARLY_SURE - 0.02, POSSIBLE + slope * (near - RELATED))


def _ceiling(query: Query, said: Statement, sentence: Statement, meaning: Meaning) -> float:
    """The most that a likeness may count for, given what the two texts plainly differ in."""
    claim, light = query.statement, stems(vocabulary.LIGHT)
    shared, lacking = query.terms & said.terms - light, query.terms - said.terms - light - query.person
    if said.question or (claim.personal and is_of_another(claim, sentence)):
        return 0
    if _people(claim) != _people(sentence) and (
        _people(claim) or sentence.subject[:1] in map(tuple, zip(_people(sentence)))
    ):
        return 0
    if query.dates - sentence.terms and sentence.of_kind(DATE):
        return 0
    if shared and not query.is_pair and is_against(claim) != is_against(said):
        return 0
    if not (shared and lacking):
        return 1
    # Shared words make any two texts alike, so the other words must be alike by themselves.
    extra = said.terms - query.terms - light
    rest = alike(meaning, _words_with(claim, lacking), _words_with(said, extra)) if extra else 0
    if swapped_words(claim, said, lacking, extra) and len(lacking) == 1:
        return 1 if rest >= SYNONYMOUS else 0
    return 1 if rest >= RELATED else (POSSIBLE + LIKELY) / 2 if rest >= UNRELATED else 0


def _people(statement: Statement) -> frozenset[str]:
    return stems(vocabulary.KIN) & statement.terms


def _words_with(statement: Statement, wanted: frozenset[str]) -> str:
    return " ".join(word.text for word in statement.words if wanted.intersection(word.terms))


def nearest_clauses(
    text: str, passage: str, owner: str | None, meaning: Meaning | None
) -> list[tuple[float, str]]:
    """The passage's clauses, each with how near it is to the text by words and by meaning; the nearest first."""
    wanted = term_set(text) - framing_terms(owner) - stems(vocabulary.LIGHT)

    def nearness(clause: str) -> float:
        by_words = len(wanted & term_set(clause)) / (len(wanted) or 1)
        return by_words + (alike(meaning, text, clause, owner) if meaning else 0)

    return sorted(((nearness(clause), clause) for clause in clauses(passage)), reverse=True)


def is_made_from(fact: str, held: str, message: str, owner: str | None, meaning: Meaning | None) -> bool:
    """For a fact that was written in answer to a message: whether it retells the clause `held` of it."""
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
    if new.question or old.question or _people(new) != _people(old) or (new.adds and not new.changes):
        return None
    ours, theirs = _values(old) - new.terms, _values(new) - old.terms
    kinds = {is_number(term) for term in ours} & {is_number(term) for term in theirs}
    if not (kinds or (changes and not _values(old))) or old.terms <= new.terms and not new.denied:
        return None
    near = alike(meaning, old.text, new.text, owner)
    if not kinds:
        return Certainty.LIKELY if near >= REWORDED else Certainty.POSSIBLE if near >= RELATED else None
    topic = alike(meaning, _words_with(old, old.terms - ours), _words_with(new, new.terms - theirs))
    if (changes and max(near, topic) >= RELATED - 0.04) or topic >= SYNONYMOUS:
        return Certainty.LIKELY if changes else Certainty.POSSIBLE
    return None


def _values(statement: Statement) -> frozenset[str]:
    return statement.of_kind(NAME, DATE, *ATTRIBUTES).union(filter(is_number, statement.terms)) - {"1"}
