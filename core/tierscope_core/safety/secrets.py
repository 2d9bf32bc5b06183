"""Find and mask credentials in text and in metadata."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tierscope_core.safety.hinted import Hinted, lowered

MASK = "••••••"
LONGEST_SECRET = 4096
"""How far to look past a cut, to recognise a secret that straddles it."""


class _Pattern(NamedTuple):
    kind: str
    hints: tuple[str, ...]
    """As in `Hinted`."""
    pattern: str
    """Group 1 is the secret. Repeats are bounded so that no text makes a search slow."""


_LABEL = (
    r"(?i:(?:pass(?:word|wd|phrase|code)|\bpwd|api[_ -]?key|secret(?:[_ -]?(?:access[_ -]?)?key)?"
    r"|(?:access|auth|refresh|api)[_ -]?token|[?&]token)"
    r"(?:[\"']?\s?[:=]\s?|(?: (?:for|to|of)(?: [\w.'-]{1,30}){1,3}?)?\sis(?: now)?:?\s))"
)
_NO_VALUE = r"(?!(?i:none|null|true|false|undefined)\b|\d\d?(?:-\d\d?|\+)[ -](?:char|digit|letter))"
_PATTERNS = (
    _Pattern(
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([A-Za-z0-9+/=\s\\]{16,8000})",
    ),
    _Pattern(
        "API key", ("sk-",), r"\b(sk-(?=[\w-]{0,60}\d|(?:proj|ant|live|test)-|[A-Za-z]{20})[\w-]{16,300})"
    ),
    _Pattern(
        "API key",
        ("k_", "hp_", "ho_", "hu_", "hs_", "hr_", "pat_", "hf_", "npm_", "sec_", "v2_"),
        r"\b([sr]k_(?:live|test)_\w{12,200}|gh[pousr]_[A-Za-z0-9]{20,255}|github_pat_\w{20,255}"
        r"|(?:hf|npm|whsec)_[A-Za-z0-9]{30,60}|(?:lsv2|gsk|pcsk)_\w{20,100})",
    ),
    _Pattern(
        "API key",
        ("akia", "asia", "glpat-", "tvly-", "xox", "aiza", "sg."),
        r"\b((?:AKIA|ASIA)[A-Z0-9]{16}|(?:glpat|tvly)-[\w-]{20,100}|xox[abprs]-[\w-]{10,200}"
        r"|AIza[\w-]{30,60}|SG\.[\w-]{16,40}\.[\w-]{30,60})",
    ),
    _Pattern("token", ("eyj",), r"\b(eyJ[\w-]{8,2000}\.eyJ[\w-]{8,4000}\.[\w-]{8,2000})"),
    _Pattern(
        "token",
        ("token",),
        r"(?i:(?<!page )(?<!next )(?<!tion )\btoken(?:\s?[:=]\s?|\sis\s))(?=[\w-]{0,60}\d)([\w-]{20,2000})",
    ),
    _Pattern(
        "webhook", ("hooks",), r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{20,200})"
    ),
    _Pattern("bearer token", ("bearer",), r"(?i:\bbearer) +((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{16,2000}=?=?)"),
    _Pattern("password", ("basic",), r"(?i:authorization[\"']?: ?[\"']?basic) ([A-Za-z0-9+/]{8,2000}=?=?)"),
    _Pattern("password in a URL", ("://",), r"://[^\s:/@]{0,200}:(?!\d{1,5}\?\w{1,40}=)([^\s/]{1,200})@"),
    _Pattern(
        "password",
        ("pass",),
        r"(?i:pass(?:word|phrase)(?:[\"']?\s?[:=]\s?|\sis:?\s))[\"“](\w{1,40}(?: \w{1,40}){1,9})[\"”]",
    ),
    _Pattern(
        "password",
        ("pass", "pwd", "key", "secret", "token"),
        # After "password is", a plain word is more often "wrong" or "expired" than a secret.
        rf"{_LABEL}[\"']?{_NO_VALUE}(?!(?<=(?i:pwd)=)/)"
        r"((?:(?<==)|(?<=[:=] [\"'])|(?<=[:=][\"'])|(?=[^\s\"',;&]{0,60}(?:\d|[_!@#$%*+-]\w|[a-z][A-Z])))"
        r"[^\s\"',;&•]{4,200}(?:&(?![\w-]{1,40}=)[^\s\"',;&•]{1,200}){0,4}(?<![.?)]))",
    ),
    _Pattern(
        "PIN",
        ("pin", "cvv", "cvc"),
        r"\b(?:PIN|(?i:my (?:card )?pin|cv[vc]))(?: code| number)?(?: is|:) (\d{3,8})\b",
    ),
    _Pattern(
        "card number",
        ("card", "visa", "amex"),
        r"(?i:\b(?:(?:master)?card|visa|amex))(?:\b|_)[^\d\n]{0,30}\b([3-6]\d{3}(?:[ -]?\d){11,12})\b",
    ),
    _Pattern(
        "social security number",
        ("ssn", "social security"),
        r"(?i:\b(?:ssn|social security)\b)[^\d\n]{0,30}\b(\d{3}[ -]?\d\d[ -]?\d{4})\b",
    ),
)
_HINTS = tuple(dict.fromkeys(hint for each in _PATTERNS for hint in each.hints))
_SECRET_KEY = re.compile(
    r"(password|passwd|pwd|passphrase|secret|credentials?|authorization|cookie|token"
    r"|(api|access|secret|private|aes|auth)key)$"
)

_SENSITIVE = (
    r"(?i:\b(?:pass(?:word|wd|phrase|code)s?|pwd|(?:api|access|secret|private|ssh"
    r"|licen[cs]e)[_ -]?(?:key|token)"
    r"|(?:seed|recovery) (?:phrase|words|code)|security (?:answer|question)|my (?:secret|token|login) is)\b"
    r"|\b(?:pin|cvv|cvc|otp|ssn|iban|token|social security|passport|(?:account|card|routing) number"
    r"|(?:door|gate|alarm|access|security|safe|backup) code)\b.{0,40}\d{3})"
    r"|\b\d{3}-\d\d-\d{4}\b|\b(?:\d[ -]?){13,19}\b"
    r"|\b(?=[\w+/-]{0,40}\d)(?=[\w+/-]{0,40}[A-Za-z])[A-Za-z0-9+]{24}"
)


def _hinted(plain: str) -> Iterator[tuple[str, Hinted]]:
    held = set(filter(plain.__contains__, _HINTS))
    for kind, hints, pattern in _PATTERNS if held else ():
        if not held.isdisjoint(hints):
            yield kind, Hinted(tuple(held.intersection(hints)), pattern)


def secret_kinds(text: str) -> list[str]:
    """Name each kind of secret that the text holds."""
    plain = lowered(text)
    return list(dict.fromkeys(kind for kind, each in _hinted(plain) if any(each.spans(text, plain))))


def may_be_secret(text: str) -> bool:
    """Wider than `secret_kinds`, for where a false alarm only asks a person to look."""
    return bool(secret_kinds(text) or re.search(_SENSITIVE, text))


def mask(text: str) -> str:
    plain = lowered(text)
    for _, each in _hinted(plain):
        if edges := [edge for span in each.spans(text, plain) for edge in span]:
            kept = zip([0, *edges[1::2]], [*edges[::2], len(text)], strict=True)
            text = MASK.join(text[start:end] for start, end in kept)
            plain = lowered(text)
    return text


def is_secret_key(key: str) -> bool:
    return bool(_SECRET_KEY.search(re.sub(r"[^a-z]", "", key.lower())))


def mask_values(value: Any) -> Any:
    """Mask plain data: whatever stands under a key like `api_key`, and secrets inside other text."""
    if isinstance(value, dict):
        return {
            key: MASK if _holds_secret(str(key), item) else mask_values(item) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [mask_values(item) for item in value]
    return mask(value) if isinstance(value, str) else value


def _holds_secret(key: str, value: Any) -> bool:
    return bool(value) and not isinstance(value, bool) and is_secret_key(key)
