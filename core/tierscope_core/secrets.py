"""Find and mask credentials in text and in metadata."""

import re
from functools import cache
from typing import Any

MASK = "••••••"

# In each pattern, group 1 is the secret. Repeats are bounded so that no text makes a search slow.
_PATTERNS = {
    "private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([A-Za-z0-9+/=\s\\]{16,8000})",
    "API key": (
        r"\b(sk-(?=[\w-]{0,60}\d)[\w-]{16,300}|[sr]k_(?:live|test)_\w{12,200}|(?:AKIA|ASIA)[A-Z0-9]{16}"
        r"|gh[pousr]_[A-Za-z0-9]{20,255}|github_pat_\w{20,255}|glpat-[\w-]{20,100}|xox[abprs]-[\w-]{10,200}"
        r"|AIza[\w-]{30,60}|hf_[A-Za-z0-9]{30,60}|lsv2_\w{20,100}|gsk_\w{20,100})"
    ),
    "token": r"\b(eyJ[\w-]{8,2000}\.eyJ[\w-]{8,4000}\.[\w-]{8,2000})",
    "bearer token": r"(?i:\bbearer) +((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{16,2000}=?=?)",
    "password in a URL": r"://[^\s:/@]{0,200}:([^\s/]{1,200})@",
    "password": (
        r"(?i:(?:password|passwd|passphrase|passcode|api[_ -]?key|secret(?:[_ -]?(?:access[_ -]?)?key)?"
        r"|(?:access|auth|refresh|api)[_ -]?token|[?&]token)[\"']?(?:\s?[:=]\s?|\sis:?\s))[\"']?"
        # After "password is", a plain word is more often "wrong" or "expired" than a secret.
        r"((?:(?<==)|(?<=[:=] [\"'])|(?<=[:=][\"'])|(?=[^\s\"',;&]{0,60}(?:\d|[_!@#$%*+-]\w)))"
        r"[^\s\"',;&•]{4,200}(?<![.?)]))"
    ),
}
# Whatever a pattern finds holds one of its hints, in lower case. They are far quicker to look for.
_HINTS = {
    "private key": ("private key",),
    "API key": ("sk-", "_", "akia", "asia", "glpat-", "xox", "aiza"),
    "token": ("eyj",),
    "bearer token": ("bearer",),
    "password in a URL": ("://",),
    "password": ("pass", "key", "secret", "token"),
}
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


@cache
def _compiled(kind: str) -> re.Pattern[str]:
    return re.compile(_PATTERNS[kind])


def _hinted(text: str) -> list[str]:
    folded = text.casefold()
    return [kind for kind in _PATTERNS if any(map(folded.__contains__, _HINTS[kind]))]


def secret_kinds(text: str) -> list[str]:
    """Name each kind of secret that the text holds."""
    return [kind for kind in _hinted(text) if _compiled(kind).search(text)]


def may_be_secret(text: str) -> bool:
    """Wider than `secret_kinds`, for where a false alarm only asks a person to look."""
    return bool(secret_kinds(text) or re.search(_SENSITIVE, text))


def mask(text: str) -> str:
    for kind in _hinted(text):
        text = _compiled(kind).sub(_masked, text)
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


def _masked(match: re.Match[str]) -> str:
    start, end = (at - match.start() for at in match.span(1))
    return match[0][:start] + MASK + match[0][end:]
