"""OTLP JSON, as the specification spells it and as protobuf's own printers do."""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import DecodeError, Raw, Struct, field
from msgspec.json import Decoder

DAMAGE = (DecodeError, ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)
"""What reading raises for data that is not of the expected shape."""

_any = Decoder()


class _Pair(Struct, gc=False):
    key: str = ""
    value: Raw = Raw(b"null")


class Attributes:
    """Values are decoded on demand, since most of a trace's bytes are never needed."""

    def __init__(self, pairs: list[_Pair] | None) -> None:
        self._raw = {pair.key: pair.value for pair in pairs or ()}
        self.keys = self._raw.keys()

    def get(self, key: str) -> Any:
        return _value(_any.decode(self._raw[key])) if key in self._raw else None

    def first(self, *keys: str) -> Any:
        return next((value for key in keys if (value := self.get(key)) is not None), None)

    def under(self, prefix: str) -> dict[str, Any]:
        """Nest the keys that start with `prefix`: after it, `0.role` gives `{"0": {"role": …}}`."""
        tree: dict[str, Any] = {}
        for key in self._raw:
            if key.startswith(prefix):
                *path, last = key[len(prefix) :].split(".")
                branch = tree
                for step in path:
                    if not isinstance(branch.get(step), dict):
                        branch[step] = {}
                    branch = branch[step]
                branch.setdefault(last, self.get(key))
        return tree


class Event(Struct, gc=False):
    name: str = ""
    attributes: list[_Pair] | None = None


class _Status(Struct, gc=False):
    code: int | str = 0
    message: str = ""


class Span(Struct, gc=False):
    """Each `camel_` field is the same as its twin, under its other name."""

    attributes: list[_Pair] | None = None
    events: list[Event] | None = None
    status: _Status | None = None
    trace_id: str = ""
    camel_trace_id: str = field(default="", name="traceId")
    span_id: str = ""
    camel_span_id: str = field(default="", name="spanId")
    parent_span_id: str | None = None
    camel_parent_span_id: str | None = field(default=None, name="parentSpanId")
    start_time_unix_nano: int | float | str = 0
    camel_start: int | float | str = field(default=0, name="startTimeUnixNano")
    end_time_unix_nano: int | float | str = 0
    camel_end: int | float | str = field(default=0, name="endTimeUnixNano")
    dropped_attributes_count: int | str = 0
    camel_dropped_attributes: int | str = field(default=0, name="droppedAttributesCount")
    dropped_events_count: int | str = 0
    camel_dropped_events: int | str = field(default=0, name="droppedEventsCount")

    def ids(self) -> tuple[str, str, str]:
        """Those of its trace, itself and its parent, in hex."""
        return (
            _hex(self.trace_id or self.camel_trace_id, 16),
            _hex(self.span_id or self.camel_span_id, 8),
            _hex(self.parent_span_id or self.camel_parent_span_id or "", 8),
        )

    def times(self) -> tuple[int, int]:
        """Its start and end in nanoseconds; 0 where unknown."""
        return int(self.start_time_unix_nano or self.camel_start), int(
            self.end_time_unix_nano or self.camel_end
        )

    @property
    def lost_attributes(self) -> bool:
        return bool(int(self.dropped_attributes_count or self.camel_dropped_attributes))

    @property
    def lost_events(self) -> bool:
        return bool(int(self.dropped_events_count or self.camel_dropped_events))

    @property
    def failure(self) -> str | None:
        """The status message, which may be empty. None if it did not fail."""
        status = self.status
        return status.message if status and status.code in (2, "2", "STATUS_CODE_ERROR") else None


class _Named(Struct):
    name: str = ""
    attributes: list[_Pair] | None = None


class _ScopeSpans(Struct):
    scope: _Named | None = None
    spans: list[Raw] | None = None


class _ResourceSpans(Struct):
    resource: _Named | None = None
    scope_spans: list[_ScopeSpans] | None = None
    camel: list[_ScopeSpans] | None = field(default=None, name="scopeSpans")


class _Export(Struct):
    resource_spans: list[_ResourceSpans] | None = None
    camel: list[_ResourceSpans] | None = field(default=None, name="resourceSpans")


_exports: Decoder[_Export | list[_Export]] = Decoder(_Export | list[_Export])
read_span = Decoder(Span).decode


def spans_in(data: bytes) -> Iterator[tuple[Attributes, str, list[Raw]]]:
    """Each batch of spans, still encoded, after its resource's attributes and its instrumentation's name."""
    decoded = _exports.decode(data)
    for export in decoded if isinstance(decoded, list) else [decoded]:
        for batch in export.resource_spans or export.camel or ():
            resource = Attributes(batch.resource.attributes if batch.resource else None)
            for scoped in batch.scope_spans or batch.camel or ():
                yield resource, scoped.scope.name if scoped.scope else "", scoped.spans or []


def _hex(id: str, size: int) -> str:
    if id and len(id) != 2 * size:
        with suppress(ValueError):
            if len(decoded := b64decode(id + "==", altchars=b"-_")) == size:
                return decoded.hex()
    return id.lower()


def _value(value: Any) -> Any:
    """An AnyValue as plain data. Bytes stay in base64."""
    if not isinstance(value, dict):
        return value
    for kind, held in value.items():
        if held is None:
            continue
        if kind.startswith("int"):
            return int(held)
        if kind.startswith("double"):
            return float(held)
        if kind.startswith("array"):
            return [_value(item) for item in held.get("values") or ()]
        if kind.startswith("kvlist"):
            return {pair.get("key", ""): _value(pair.get("value")) for pair in held.get("values") or ()}
        return held
    return None
