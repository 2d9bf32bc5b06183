"""Cut a text into sentences, and reduce its words to terms: the stems by which it is indexed and compared."""

import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

import Stemmer

from tierscope_core.text import vocabulary

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_VOWEL_SIGNS = "\u0900-\u0963\u0966-\u0dff"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_VOWEL_SIGNS}])"
_TOKEN = re.compile(
    rf"[{_UNSPACED}]+|{_LETTER}+(?:(?:['@._+-]|(?<=\d)[:/]|(?<=\d),(?=\d{{3}}\b)){_LETTER}+)*"
)
_UNSPACED_RUN = re.compile(rf"[{_UNSPACED}]")
_MEASURE = re.compile(r"(\d+(?:[.:]\d+)?)(st|nd|rd|th|s|am|pm|k|kg|km|[cm]?m|g|lbs?|h|min|[gmt]b|x)?")
_CONTRACTION = re.compile(r"(n't|'(?:s|m|re|ve|ll|d))$")
_NUMBER_FOLLOWS = r"\s*#?[A-Z]{0,4}-?\d"
_NEGATION = re.compile(
    rf"\b(?!(?<=\w )no\.{_NUMBER_FOLLOWS})(?:{'|'.join(sorted(vocabulary.NEGATIONS))}|stopped|quit)\b"
    r"|n't\b|[不没沒無]|ない|ません|않|नहीं|ไม่",
    re.IGNORECASE,
)
_BEFORE_A_NUMBER = "|".join(rf"(?<=\b{word}\.)" for word in "no nr ref tel ext apt acct approx".split())
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z][a-z]\.)(?<!\bMrs\.)(?<!\b[a-zA-Z]\.)(?<=[.!?])"
    rf"(?!(?:{_BEFORE_A_NUMBER}){_NUMBER_FOLLOWS})\s+"
    r"|(?<=\.) +(?=(?:I|My|The)\b)|(?<=[。！？])|[\r\n]+"
)
_MAY_DIVIDE = re.compile(r"[.!?]\s|[\n\r。！？]")
_QUESTION = re.compile(
    r"[?？؟]\W{0,9}$|^\W{0,9}(?:¿|(?:(?:what|which|who|where|when|why|how) (?:\w+ )??)?"
    r"(?:do|does|did|am|is|are|was|were|can|could|would|should|will|have) (?:i|you|we|my|it|there)\b)",
    re.IGNORECASE,
)
_SIGN = re.compile(r"(?<![\w-])-(?=\d)|(?<=\w)(?:\+\+?|#)(?!\w)|(?<=\b[abo])-(?![\w-])|[$€£¥₹%<>]")
_SPELLING = re.compile(rf"{_SIGN.pattern}|\d+(?:[.:/]\d+)*|[{_UNSPACED}]|(?:(?!\d){_LETTER})+")
_ACCENTS = re.compile("(?<=[a-zA-Z])[\u0300-\u036f]+")
_NUMBER_WORDS = frozenset({*vocabulary.NUMBERS, *vocabulary.SCALES})
_stemmer, _stemmer_lock = Stemmer.Stemmer("english"), threading.Lock()


def terms(text: str) -> list[str]:
    """Case-folded stems without stop words. Number words become digits, and synonyms one word."""
    return [term for token in _tokens(_normalised(text)) for term in _terms_of(token)]


def term_set(text: str) -> frozenset[str]:
    return frozenset(terms(text))


@cache
def stems(table: frozenset[str]) -> frozenset[str]:
    """The terms of a table in `vocabulary`."""
    return term_set(" ".join(table))


def tokens(text: str) -> list[tuple[str, tuple[str, ...]]]:
    """Each word as it was written, with its terms. A stop word has none."""
    return [(token, _terms_of(token)) for token in _tokens(_normalised(text))]


def wording(text: str) -> str:
    """The text without case and punctuation. `1.5`, `-5`, `$5` and `C++` keep their meaning."""
    return " ".join(_SPELLING.findall(re.sub(r"['’]|(?<=\d),(?=\d{3}\b)", "", folded(text))))


def signs(text: str) -> list[str]:
    """The symbols that change a value, which terms leave out."""
    return _SIGN.findall(text.lower())


def is_number(term: str) -> bool:
    """Identifiers that hold a digit and email addresses count too."""
    return not term.isalpha() and ("@" in term or any(map(str.isdigit, term)))


def folded(text: str) -> str:
    """For comparing literals in any letter case. A lone surrogate becomes `?`."""
    return unicodedata.normalize("NFC", text).casefold().encode(errors="replace").decode()


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text.replace("’", "'")))


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence))


def sentences(text: str) -> list[str]:
    if not _MAY_DIVIDE.search(text):  # Most facts are one sentence, and this test is far quicker.
        return [text.strip()] if text.strip() else []
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


@lru_cache(maxsize=1024)
def framing_terms(*owners: str | None) -> frozenset[str]:
    """The terms by which a fact may speak of these owners: their names, and words such as "the user"."""
    spelled = (re.sub(r"[\W\d_]+", " ", owner.partition("@")[0]) for owner in owners if owner)
    return stems(vocabulary.FRAMING_WORDS).union(*map(terms, spelled))


def telling(found: Iterable[str], owner: str | None = None) -> frozenset[str]:
    """These terms, less general words and those by which a fact speaks of its owner."""
    return frozenset(found) - stems(vocabulary.LIGHT) - framing_terms(owner)


def _normalised(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))).replace(
        "’", "'"
    )


def _tokens(text: str) -> Iterable[str]:
    found = _TOKEN.findall(text)
    spelled = " ".join(found).lower().replace("-", " ").split()
    return found if _NUMBER_WORDS.isdisjoint(spelled) else _with_numbers(found)


def _with_numbers(found: list[str]) -> Iterator[str]:
    """Words, with a run of number words such as "twenty-five" read as one number."""
    total, group = 0, None
    for token in found:
        for word in token.split("-") if token.partition("-")[0].lower() in vocabulary.NUMBERS else (token,):
            number, scale = vocabulary.NUMBERS.get(word.lower()), vocabulary.SCALES.get(word.lower())
            if scale:
                total, group = (
                    (total, (group or 1) * scale) if scale == 100 else (total + (group or 1) * scale, 0)
                )
            elif (
                number is not None
                and group is not None
                and group % (10 if number < 10 else 100) == 0
                and (group >= 20 or total)
            ):
                group += number
            else:
                if group is not None:
                    yield str(total + group)
                total, group = 0, number
                if number is None:
                    yield word
    if group is not None:
        yield str(total + group)


@lru_cache(maxsize=200_000)
def _terms_of(token: str) -> tuple[str, ...]:
    word = token.casefold()[:200]
    if _UNSPACED_RUN.match(word):
        return tuple(word[at : at + 2] for at in range(max(1, len(word) - 1)))
    if "@" in word:
        return (word,)
    if word.endswith("n't") or word in vocabulary.BARE_CONTRACTIONS:
        return ()
    word = _CONTRACTION.sub("", word).replace(",", "").replace("'", "")
    if measure := _MEASURE.fullmatch(word):
        number = re.sub(r"^0(?=\d(:|$))|[:.]00?$", "", measure[1])
        return (
            (number,)
            if measure[2] in (None, "st", "nd", "rd", "th", "s")
            else (number, *_terms_of(measure[2]))
        )
    # "RF-48213", "RF48213" and "RF 48213" are the same.
    pieces = re.findall(r"\d+|[^\d'@._+:/-]+", word)
    if pieces != [word] and (len(pieces) <= 4 or not word.isalnum()):
        return tuple(term for piece in pieces if piece != word for term in _terms_of(piece))
    if word in vocabulary.STOP_WORDS:
        return ()
    stem = _stem(vocabulary.BASE_FORMS.get(word, word))
    return (_synonyms().get(stem, stem),)


@cache
def _synonyms() -> dict[str, str]:
    return {_stem(word): _stem(head) for word, head in vocabulary.SYNONYMS.items()}


def _stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer.stemWord(word))
