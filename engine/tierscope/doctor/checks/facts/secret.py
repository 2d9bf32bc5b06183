"""Credentials kept as facts."""

from collections.abc import Iterator
from functools import lru_cache

from tierscope.doctor.check import Check, Finding, Fix, listed, quoted
from tierscope.writes.fixes import remove_statement
from tierscope_core.facts import Fact
from tierscope_core.safety.secrets import is_secret_key, mask, mask_values, secret_kinds

_SHORTEST_SECRET = 6
_PLACEHOLDERS = ("redacted", "removed", "hidden", "masked", "")


class SecretInFact(Check):
    name, tier, severity = "secret-in-fact", 3, "error"
    title = "Secrets stored as facts"
    reads_invalidated = True
    advice = (
        "Rotate the secret. A delete keeps a copy for undo: `tierscope forget --text` erases it everywhere."
    )

    def fact(self, fact: Fact) -> Iterator[Finding]:
        if kinds := secret_kinds(fact.text or ""):
            message = f"{quoted(fact.text or '')} holds a secret: {listed(kinds)}."
            # Masking changes every line of a secret that spans several.
            harmless = set(mask(fact.text or "").splitlines())
            fix = remove_statement(fact, lambda line: line.rstrip("\r\n") not in harmless)
            yield self.on_fact(fact, message, fix=None if fact.is_history(self.scan.now) else fix)
        elif keys := [key for key, value in (fact.metadata or {}).items() if _holds_secret(key, value)]:
            message = f"The metadata of {quoted(fact.text or '')} holds a secret, under {listed(keys)}."
            yield self.on_fact(fact, message, fix=Fix("facts.edit", fact, {"metadata": {keys[0]: "n/a"}}))


def _holds_secret(key: str, value: object) -> bool:
    if isinstance(value, dict | list):
        return bool(mask_values(value) != value)
    return isinstance(value, str) and len(value) >= _SHORTEST_SECRET and _is_secret(key, value)


@lru_cache(maxsize=4096)  # owners, kinds and sources repeat from fact to fact
def _is_secret(key: str, value: str) -> bool:
    if is_secret_key(key):
        # "token" and "cookie" name other things too, which are words and not random text.
        is_word = value.replace(" ", "").isalpha() and key.lower().endswith(("token", "cookie"))
        return not is_word and value.strip("*•x[]<>()").lower() not in _PLACEHOLDERS
    return bool(secret_kinds(value))
