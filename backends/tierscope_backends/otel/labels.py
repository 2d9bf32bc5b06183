"""Which conversation and which user a span names."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from tierscope_backends.otel.messages import NotCaptured, parsed
from tierscope_backends.otel.otlp import DAMAGE, Attributes
from tierscope_core.metadata.conventions import USUAL_KEYS, owner_name
from tierscope_core.settings import Settings
from tierscope_core.util.key_names import folded_key

Labels = tuple[tuple[str, str], ...]
"""Values by folded key."""

NODE = "langgraphnode"
# Never `thread.id`, which is the operating system's thread.
THREAD_KEYS = tuple(
    map(folded_key, ("thread_id", "gen_ai.conversation.id", "session.id", "conversation_id", "session_id"))
)
_WRAPPERS = (
    "traceloop.association.properties.",
    "langsmith.metadata.",
    "langsmith.trace.",
    "langfuse.trace.metadata.",
    "langfuse.",
    "gcp.vertex.agent.",
    "ai.telemetry.metadata.",
    "metadata.",
)


class Labeller:
    def __init__(self, settings: Settings) -> None:
        chosen = filter(None, [settings.owner.metadata_key])
        usual = ("user.id", "enduser.id", *USUAL_KEYS["owner"], "gen_ai.user.id", "enduser.pseudo.id")
        self.owner_keys = tuple(map(folded_key, (*chosen, *usual)))
        self._wanted = {*THREAD_KEYS, *self.owner_keys, NODE}
        # Spans mostly share a few sets of keys.
        self._layout = lru_cache(maxsize=1024)(self._find_layout)

    def labels(self, attributes: Attributes) -> Labels:
        found = {label: attributes.get(key) for key, label in self._layout(tuple(attributes.keys))}
        if "metadata" in attributes.keys:
            with suppress(NotCaptured, *DAMAGE):
                metadata: dict[str, Any] = parsed(attributes.get("metadata"))
                found |= {label: metadata[key] for key, label in self._layout(tuple(metadata))}
        return tuple((label, name) for label, value in found.items() if (name := owner_name(value)))

    def _find_layout(self, keys: tuple[str, ...]) -> list[tuple[str, str]]:
        return [(key, label) for key in keys if (label := self._label(key))]

    def _label(self, key: str) -> str | None:
        bare = next((key.removeprefix(each) for each in _WRAPPERS if key.startswith(each)), key)
        return next((label for label in map(folded_key, (key, bare)) if label in self._wanted), None)
