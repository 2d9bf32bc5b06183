"""The judge's first question: do two statements say the same, or can they not both hold?

Words alone cannot tell another word for a thing from a word for another thing. So two statements are the same
only if neither puts one word in the place of another, and no conflict is ever reason enough to remove a fact.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise, product
from typing import Literal, NamedTuple

from tierscope_core.text import vocabulary
from tierscope_core.text.likeness import likeness
from tierscope_core.text.statements import ATTRIBUTES, CLOCK, DATE, MONEY, NAME, NUMBER, Statement
from tierscope_core.text.terms import is_number, signs, stems, terms
from tierscope_core.text.thresholds import SAME_TOPIC, SPECIFIC, Certainty

POSSIBLE, LIKELY, SURE = Certainty
_COMPARING = ("to", "over", "than")
_NOUNS = {DATE: "date", CLOCK: "time", MONEY: "amount"}


class Relation(NamedTuple):
    kind: Literal["same", "conflict"]
    certainty: Certainty
    reason: str


def relate(older: Statement, newer: Statement, strictness: Certainty) -> Relation | None:
    """Return None if the two are unrelated, or if the judge is less sure than `strictness`."""
    found = _sameness(older, newer) or max(_conflicts(older, newer), key=lambda c: c.certainty, default=None)
    return found if found and found.certainty >= strictness else None


def is_same(first: Statement, second: Statement, strictness: Certainty) -> bool:
    found = _sameness(first, second)
    return found is not None and found.certainty >= strictness


def conflict(
    older: Iterable[Statement], newer: Sequence[Statement], strictness: Certainty
) -> Relation | None:
    """The surest conflict between the sentences of two texts."""
    found = (relate(old, new, strictness) for old in older for new in newer)
    return max((f for f in found if f and f.kind == "conflict"), key=lambda f: f.certainty, default=None)


def gives_other_value(older: Statement, newer: Statement, slot: str) -> bool:
    """For two facts whose metadata says that both give the value of `slot`."""
    idle = stems(vocabulary.LIGHT | vocabulary.CHANGE | vocabulary.FRAMING_WORDS).union(terms(slot))
    old, new = older.terms - idle, newer.terms - idle
    return bool((old - new and new - old) or (old & new and bool(older.denied) != bool(newer.denied)))


def denies(denial: Statement, claim: Statement) -> bool:
    """Whether the first denies a term that the second affirms, and denies it of the same verb."""
    affirmed = claim.terms.difference(claim.denied)
    return not claim.denied and not affirmed.isdisjoint(denial.denied) and claim.verb in {*denial.terms, ""}


# The same statement


def _sameness(first: Statement, second: Statement) -> Relation | None:
    short, long = sorted((first, second), key=lambda each: len(each.terms))
    added = long.terms - short.terms
    if not short.terms or not short.terms <= long.terms or len(added) > min(1, len(short.terms) - 1):
        return None
    if (short.denied, short.time, _limits(short)) != (long.denied, long.time, _limits(long)):
        return None
    if _spelling(short) == _spelling(long):
        return Relation("same", SURE, "The same statement in other words")
    if (
        _other_pronouns(short, long)
        or _swaps_roles(short, long)
        or not all(_is_detail(t, long) for t in added)
    ):
        return None
    return Relation("same", LIKELY, "Nearly the same statement")


def _limits(statement: Statement) -> list[str]:
    """The signs and words that make it another statement if only one text has them."""
    found = signs(statement.text) + [term for term in statement.order if term in stems(vocabulary.PEOPLE)]
    for word in statement.words:
        auxiliary = vocabulary.AUXILIARIES.get(word.base)
        if word.base in vocabulary.LIMITERS or (word.base in ("always", "never") and statement.denied):
            found.append(word.base)
        elif auxiliary in ("was", "had", "will", "would"):
            found.append(auxiliary)
        elif word.past and word.terms:
            found.append(f"{word.terms[0]} (past)")
    return sorted(found)


def _spelling(statement: Statement) -> list[str]:
    """Equal for texts that differ only in inflection, synonyms, articles and "the user" for "I"."""
    spelled: list[str] = []
    for word in statement.words:
        if word.base in vocabulary.FILLERS or word.terms == ("like",):
            spelled += terms(word.base)  # "Always" and "prefers" say a little more than "likes".
        elif word.terms:
            spelled += word.terms
        elif word.base not in ("a", "an", "the", "that", "also", "do", "does"):
            spelled.append(vocabulary.AUXILIARIES.get(word.base, word.base))
    return spelled


def _other_pronouns(first: Statement, second: Statement) -> bool:
    ours, theirs = first.spelled & vocabulary.PRONOUNS, second.spelled & vocabulary.PRONOUNS
    return bool(ours - theirs and theirs - ours)


def _is_detail(term: str, statement: Statement) -> bool:
    """Whether the term only describes a thing ("green tea") or adds a circumstance ("tea at work")."""
    if term not in statement.topic or term == statement.verb or term in statement.subject:
        return False
    at = next(at for at, word in enumerate(statement.words) if term in word.terms)
    word, following = statement.words[at], statement.words[at + 1 : at + 2]
    if word.possessive or len(word.terms) > 1:
        return False
    describes = not word.pause and any(each.terms for each in following)
    return describes or (term in statement.roles and not statement.words[at - 1].terms)


def _swaps_roles(first: Statement, second: Statement) -> bool:
    """Whether both have the same things in other roles: "Bob manages Carol", "Carol manages Bob"."""
    shared = first.terms & second.terms
    ours, theirs = _things(first, shared), _things(second, shared)
    if list(filter(is_number, ours)) != list(filter(is_number, theirs)):
        return True
    if len(set(ours)) < len(ours) or len(set(theirs)) < len(theirs):
        return ours != theirs  # With a term said twice, any other order may be another meaning.
    places = [theirs.index(term) for term in ours if term in theirs]
    if any(max(places[:at]) > places[at] > min(places[at + 1 :]) for at in range(1, len(places) - 1)):
        return True
    if not {(b, a) for a, b in _compounds(first)}.isdisjoint(_compounds(second)):
        return True  # "Chocolate milk" is not "milk chocolate".
    # A thing may gain a preposition ("morning meetings", "meetings in the morning"), but not change it.
    led, other = _prepositions(first, shared), _prepositions(second, shared)
    return any(
        (a == b) != (x == y) and (a, x) not in other and (b, y) not in led for a, x in led for b, y in other
    )


def _things(statement: Statement, shared: frozenset[str]) -> list[str]:
    """The shared terms in order, with the owner as a thing among them."""
    things = ["(owner)"] * (not statement.subject)
    for word in statement.words:
        things += ["(owner)"] if word.base in ("me", "us") else [t for t in word.terms if t in shared]
    return things


def _compounds(statement: Statement) -> set[tuple[tuple[str, ...], tuple[str, ...]]]:
    return {(a.terms, b.terms) for a, b in pairwise(statement.words) if a.terms and b.terms and not a.pause}


def _prepositions(statement: Statement, shared: frozenset[str]) -> set[tuple[str, str]]:
    roles = statement.roles
    return {("to" if roles[term] in _COMPARING else roles[term], term) for term in shared & roles.keys()}


# Statements in conflict


def _conflicts(old: Statement, new: Statement) -> Iterator[Relation]:
    if old.question or new.question or not _have_one_subject(old, new):
        return
    if old.denied or new.denied:
        found = [_denial(old, new)]
    elif new.adds and not new.changes and len(new.topic - old.topic) < SPECIFIC:
        return
    else:
        found = [_other_attribute(old, new), _other_amount(old, new), _other_word(old, new), _left(old, new)]
    yield from (Relation("conflict", *each) for each in found if each)


def _have_one_subject(first: Statement, second: Statement) -> bool:
    for ours, theirs in ((first, second), (second, first)):
        identifying = (stems(vocabulary.PEOPLE) | ours.of_kind(NAME)).intersection(ours.subject)
        if not identifying <= theirs.terms or (ours.subject and theirs.terms.isdisjoint(ours.subject)):
            return False
    return not _other_pronouns(first, second)


def _differing(old: Statement, new: Statement) -> set[str]:
    """The kinds of value in which each has something that the other lacks."""
    return {
        key[0]
        for key, held in old.values.items()
        if key in new.values and not (held <= new.terms or new.values[key] <= old.terms)
    }


def _holds_now(statement: Statement) -> bool:
    return statement.time == "present" or (statement.time == "past" and statement.changes)


def _denial(old: Statement, new: Statement) -> tuple[Certainty, str] | None:
    denial, claim = (new, old) if new.denied else (old, new)
    if not denies(denial, claim) or (claim.time != denial.time and not (_holds_now(old) and _holds_now(new))):
        return None
    if not claim.terms - claim.topic - stems(vocabulary.CHANGE) <= denial.terms or _differing(old, new):
        return None
    covered, narrowed = (
        likeness(claim, denial),
        likeness(denial, claim) < 1 or denial.of_kind(NAME, DATE) - claim.terms,
    )
    # "Does not drink coffee after noon" narrows "drinks coffee", and does not deny it.
    if covered == 1 and not narrowed:
        return SURE, "One denies the other"
    if denial.changes and (covered == 1 or not narrowed):
        return LIKELY, "One denies the other"
    return None


def _other_attribute(old: Statement, new: Statement) -> tuple[Certainty, str] | None:
    """Another home, employer or job, whatever else the two say."""
    for ((name, _), ours), ((kind, _), theirs) in product(old.values.items(), new.values.items()):
        if name != kind or name not in ATTRIBUTES or ours <= new.terms or theirs <= old.terms:
            continue
        at_once = name == "birthplace" or (_holds_now(old) and _holds_now(new))
        competes = name in ("employer", "job") or _scale(ours) == _scale(theirs)
        if old.subject == new.subject and at_once and competes:
            return LIKELY if _is_one_of_several(old) else SURE, f"Another value for the {name}"
    return None


def _scale(place: set[str]) -> tuple[bool, bool]:
    """A street lies in a town, and a town in a country, so only places of one scale compete."""
    return any(map(is_number, place)), any(place <= country for country in _countries())


@cache
def _countries() -> list[frozenset[str]]:
    from pytz import country_names  # type: ignore[import-untyped]

    return [frozenset(terms(name)) for name in country_names.values()]


def _other_amount(old: Statement, new: Statement) -> tuple[Certainty, str] | None:
    """Another quantity, time or date on one topic."""
    differing = _differing(old, new)
    kinds = differing - ATTRIBUTES.keys() - {NAME}
    if not kinds or (NAME in differing and not _defines(old, new)):
        return None
    least, most = sorted((likeness(old, new), likeness(new, old)))
    shared = len(
        ((old.topic | old.of_kind(NAME)) & new.terms) - stems(vocabulary.LIGHT | vocabulary.RELATIVE_TIME)
    )
    # The same wording with another word is about another thing, such as another medicine's dose.
    if most < 1 and (max(len(old.topic - new.topic), len(new.topic - old.topic)) < SPECIFIC or shared < 2):
        return None
    amounts = sorted(kinds - {DATE})
    reason = f"Another {_NOUNS.get(amounts[0] if amounts else DATE, 'quantity')} for the same thing"
    events = "past" in (old.time, new.time)
    if not new.changes:
        # Two runs, two classes in a week, and "part 1" and "part 2" may both be true.
        recurs = DATE in kinds and (events or bool(amounts) or not _defines(old, new))
        counts_off = kinds == {NUMBER} and not any(each.verb or each.auxiliary for each in (old, new))
        if recurs or counts_off or (events and shared < SPECIFIC):
            return (POSSIBLE, reason) if most == 1 else None
    if least == 1 and not events:
        return SURE, reason
    if most >= SAME_TOPIC or (shared >= SPECIFIC and not kinds <= {DATE, CLOCK, NUMBER}):
        return LIKELY, reason
    return None


def _other_word(old: Statement, new: Statement) -> tuple[Certainty, str] | None:
    """The same sentence with another name or word in one place."""
    dropped, added = _replaced_run(old, new)
    if not (dropped and added and _holds_now(old) and _holds_now(new)) or old.subject != new.subject:
        return None
    named = [not each.topic.issuperset(run) for each, run in ((old, dropped), (new, added))]
    if named[0] != named[1] or (named[0] and NAME not in _differing(old, new)):
        return None  # "My car is red" and "my car is a Toyota" answer different questions.
    chooses = all(map(_chooses, (old, new)))
    if _defines(old, new):
        reason = f"Another value for the {_subject_as_written(old)}"
        if chooses or (named[0] and not _is_one_of_several(old)):
            return SURE, reason
        return LIKELY if new.changes or old.subject[-1] in stems(vocabulary.SINGLE) else POSSIBLE, reason
    if max(len(old.topic - new.topic), len(new.topic - old.topic)) >= SPECIFIC:
        return None
    if old.verb != new.verb and not (old.auxiliary == new.auxiliary == "be" and len(dropped) == len(added)):
        return None
    shared = len(old.topic & new.topic)
    if shared and max(likeness(old, new), likeness(new, old)) < SAME_TOPIC:
        return None
    if chooses:
        # "Window seats" and "aisle seats" name the choice. "Tea" and "trains" may be two choices.
        return (
            SURE if shared > 1 else LIKELY if new.changes else POSSIBLE,
            "Another preference for the same thing",
        )
    if _is_one_of_several(old) and "instead" not in new.spelled:
        return None
    if new.changes:
        return LIKELY, "A newer fact says that it has changed"
    # One speaks French and German, but banks with Monzo or drives a Honda.
    singular = named[0] and (dropped[-1] in old.roles or not old.spelled.isdisjoint(("a", "an")))
    if singular and not stems(vocabulary.SINGLE).isdisjoint(old.order[-1:]):
        return SURE, "Another value for the same thing"
    if not _differing(old, new) & ATTRIBUTES.keys() and (singular or shared >= SPECIFIC):
        return LIKELY, "Another value for the same thing"
    return (POSSIBLE, "Another value for the same thing") if shared != 1 or named[0] else None


def _replaced_run(old: Statement, new: Statement) -> tuple[list[str], list[str]]:
    """The terms that each has of its own, if they stand together and in the same place."""
    runs = []
    for ours, theirs in ((old, new), (new, old)):
        order = [term for term in ours.order if term not in stems(vocabulary.CHANGE)]
        own = [at for at, term in enumerate(order) if term not in theirs.terms]
        if not own or own[-1] - own[0] >= len(own):
            return [], []
        runs.append((order[own[0] : own[-1] + 1], set(order[: own[0]])))
    (dropped, before), (added, other_before) = runs
    return (dropped, added) if before == other_before else ([], [])


def _left(old: Statement, new: Statement) -> tuple[Certainty, str] | None:
    """The newer names the old value as left behind: "prefers tea to coffee", "switched from Vim"."""
    chooses = _chooses(old) and _chooses(new)
    if not (chooses or new.changes) or not _holds_now(old) or (_is_one_of_several(old) and not chooses):
        return None
    losing = _COMPARING if chooses else ("from", "of") if "instead" in new.spelled else ("from",)
    left = {term for term, role in new.roles.items() if role in losing and old.roles.get(term) not in losing}
    if not left & old.terms or not old.terms - {old.verb} <= new.terms or new.terms <= left | {new.verb}:
        return None
    return SURE, "The preference is turned round" if chooses else "A newer fact says that it has changed"


def _defines(old: Statement, new: Statement) -> bool:
    """Whether both say what one definite thing is: "My dentist is ...", "Time zone: ..."."""
    return bool(old.subject) and all(
        each.subject == old.subject
        and (each.auxiliary == "be" or each.changes)
        and (each.personal or each.words[0].base in ("the", "his", "her") or ":" in each.text)
        for each in (old, new)
    )


def _chooses(statement: Statement) -> bool:
    """Whether it picks one of several, as "prefers" and "favourite" do."""
    return not stems(vocabulary.CHOICE).isdisjoint(terms(statement.text))


def _is_one_of_several(statement: Statement) -> bool:
    about = statement.subject[-1] if statement.subject else statement.verb
    return about in stems(vocabulary.SEVERAL) or (statement.auxiliary == "have" and not statement.subject)


def _subject_as_written(statement: Statement) -> str:
    found = [word.base for word in statement.words if word.terms and word.terms[0] in statement.subject]
    return " ".join(dict.fromkeys(found))
