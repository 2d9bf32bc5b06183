"""A tool result that gives the model orders, and that the conversation still carries."""

import re
from collections.abc import Iterator

from tierscope.doctor.check import Check, Finding, ThreadView, quoted
from tierscope_core.messages import Message
from tierscope_core.safety.injection import find_instruction
from tierscope_core.safety.secrets import mask

_ESCAPED_SPACE = re.compile(r"\\[nrt]")
"""Many tool results are JSON, in which line breaks are escaped."""


class InjectedInstructions(Check):
    name, tier, severity = "injected-instructions", 1, "error"
    title = "Instructions injected through a tool result"
    advice = "Treat what tools fetch as data: screen it, and make no fact from it unchecked."

    def thread(self, view: ThreadView) -> Iterator[Finding]:
        carried = [*view.messages, *(view.request.messages if view.request else ())]
        results = {message.text: message for message in reversed(carried) if message.role == "tool"}
        found = [result for result in results.values() if _orders(result.text)]
        if not found:
            return
        first = min(found, key=carried.index)
        # The same page may have been fetched several times, and the fix removes one result.
        texts = {result.text for result in found}
        count = len({(_name(m), m.text) for m in carried if m.role == "tool" and m.text in texts})
        words = _passage(mask(first.text))
        others = f" So do {count - 1} more." if count > 1 else ""
        yield self.on_thread(
            view,
            f"A result of {first.name or 'a tool'} gives the model orders"
            f"{': ' + quoted(words) if words else ''}.{others}",
            fix=view.removal(first),
            key=sorted(map(_name, found)),
            related=tuple(result.id for result in found if result.id and result is not first),
            **view.place(first),
        )


def _orders(text: str) -> str | None:
    return find_instruction(_ESCAPED_SPACE.sub("\n", text))


def _passage(text: str) -> str | None:
    """The text from where it addresses the model onwards, since the order itself usually follows."""
    words = _orders(text)
    spaced = " ".join(_ESCAPED_SPACE.sub(" ", text).split())
    found = re.search(re.escape(words), spaced, re.IGNORECASE) if words else None
    return spaced[found.start() :] if found else words


def _name(result: Message) -> str:
    return result.tool_call_id or result.id or ""
