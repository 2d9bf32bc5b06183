"""Credentials in a thread. History counts too: whoever can read the store can read all of it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tierscope.doctor.check import Check, Finding, ThreadView, listed
from tierscope_core.safety.secrets import MASK, is_secret_key, secret_kinds

_PLACEHOLDER = re.compile(
    r"(?i:\byour[_-][\w-]{1,40}|x{6,}|\*{4,}|\[(?:forgotten|redacted)\])|<[\w -]{1,40}>"
    r"|(?<=[=:\s\"'])\$\{?[A-Z_]{3,40}\b\}?|\b(?:os\.environ|os\.getenv|process\.env)\b"
)
_NO_CREDENTIAL = re.compile(r"(?i)(page|next|continuation|cursor|sync|stop|[be]os|pad)_?token$")
_SHORTEST = 6


class _Leak(NamedTuple):
    what: str
    place: dict[str, Any]


class SecretInThread(Check):
    name, tier, severity = "secret-in-thread", 2, "error"
    title = "Secrets in messages or metadata"
    advice = (
        "Change the secret, then erase it with `tierscope forget --text`. "
        "Keep credentials out of the state and the run's config."
    )

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        if leaks := [*_in_messages(view), *_in_values(view)]:
            yield self.on_thread(
                view,
                f"It holds secrets: {listed(leak.what for leak in leaks)}.",
                key=sorted({(leak.what, leak.place.get("message_id") or "") for leak in leaks}),
                **leaks[0].place,
            )


def _in_messages(view: ThreadView) -> Iterator[_Leak]:
    for life in view.history.lives:
        message = life.message
        for kind in _kinds(f"{message.full_text}\n{message.reasoning}"):
            place = {"snapshot": life.came.id, "message_id": message.id, "turn": life.turn or None}
            yield _Leak(f"{kind} in the {message.role}'s message of turn {life.turn or 0}", place)
    if view.recorded:
        stored = {life.message.text for life in view.history.lives}
        for text in {message.text for sent in view.recorded for message in sent.messages} - stored:
            yield from (_Leak(f"{kind} in a recorded request", {}) for kind in _kinds(text))


def _in_values(view: ThreadView) -> Iterator[_Leak]:
    head = {"snapshot": view.history.head}
    yield from (_Leak(f"{k} in the state", head) for k in _secret_keys(view.head.state, ""))
    for snapshot, metadata in view.metadata().items():
        yield from (_Leak(f"{k} in the metadata", {"snapshot": snapshot}) for k in _secret_keys(metadata, ""))


def _secret_keys(value: Any, key: str) -> Iterator[str]:
    """Each key that holds a secret."""
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _secret_keys(item, str(inner))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _secret_keys(item, key)
    elif isinstance(value, str) and len(value) >= _SHORTEST:
        by_name = is_secret_key(key) and not (_NO_CREDENTIAL.search(key) or _PLACEHOLDER.match(value))
        if by_name or _kinds(value):
            yield f'"{key}"'


def _kinds(text: str) -> list[str]:
    """The kinds of secret in the text, ignoring placeholders such as `api_key=YOUR_KEY`."""
    return secret_kinds(text) and secret_kinds(_PLACEHOLDER.sub(MASK, text))
