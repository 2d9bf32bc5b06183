"""Where each span is in a file that may grow, and the little that is kept of it."""

import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import BinaryIO, Literal

from msgspec import Raw, Struct

from tierscope_backends.otel.content import CutShort, Kind, SpanContent, kind_of
from tierscope_backends.otel.labels import Labeller, Labels
from tierscope_backends.otel.messages import NotCaptured
from tierscope_backends.otel.otlp import DAMAGE, Attributes, Span, read_span, spans_in
from tierscope_core.messages import Usage
from tierscope_core.threads import preview_of

Lack = Literal["not_captured", "cut_short", "unreadable"]

_INDENTED = rb"(?:\xef\xbb\xbf)?\s*[^\n]{0,40}[\[{][ \t\r]*\n"
_BETWEEN_DOCUMENTS = rb"(?<=\n\})(?=\s*\{)"
_BYTES_IN_A_READ = 2**20


class Place(Struct, frozen=True, gc=False):
    offset: int
    size: int


class Call(Place, frozen=True, gc=False):
    scope: str
    """The instrumentation that traced it."""
    start: int
    end: int
    failed: bool
    usage: Usage | None
    lack: Lack | None = None
    ending: int | None = None
    """A hash of the last message and the reply."""
    preview: str | None = None


class Node(Struct, frozen=True, gc=False):
    """A span in its trace's tree."""

    trace: str
    id: str
    parent: str
    kind: Kind
    labels: Labels
    resource: Labels
    call: Call | None
    agent: Place | None
    """Where it is, if it is an agent's span."""


class SpanIndex:
    def __init__(self, labeller: Labeller) -> None:
        self._labeller = labeller
        self.nodes: dict[tuple[str, str], Node] = {}
        """By trace and id, so a span that was exported twice is here once."""
        self.bad_lines: list[int] = []
        self.is_half_written = False
        self._end, self._checksum, self._line = 0, 0, 1
        self._shared: dict[Labels, Labels] = {}

    def only_grew(self, file: BinaryIO) -> bool:
        file.seek(0)
        checksum = 0
        while data := file.read(min(_BYTES_IN_A_READ, self._end - file.tell())):
            checksum = zlib.crc32(data, checksum)
        return (file.tell(), checksum) == (self._end, self._checksum)

    def read_on(self, file: BinaryIO) -> None:
        self.is_half_written = False
        for data, is_open in self._exports(file):
            try:
                self._take(data.replace(BOM_UTF8, b"   ", 1) if data.startswith(BOM_UTF8) else data)
            except DAMAGE:
                if is_open:
                    self.is_half_written = True
                    return
                self.bad_lines.append(self._line)
            self._end, self._checksum = self._end + len(data), zlib.crc32(data, self._checksum)
            self._line += data.count(b"\n")

    def _exports(self, file: BinaryIO) -> Iterator[tuple[bytes, bool]]:
        """Each export that is not read yet, and whether more of it may still be written."""
        file.seek(0)
        is_indented = re.match(_INDENTED, file.read(512))
        file.seek(self._end)
        if is_indented:
            documents = re.split(_BETWEEN_DOCUMENTS, file.read())
            return ((document, document is documents[-1]) for document in documents)
        return ((line, not line.endswith(b"\n")) for line in file)

    def _take(self, data: bytes) -> None:
        at, is_damaged = 0, False
        for resource, scope, spans in spans_in(data) if data and not data.isspace() else ():
            shared = self._labels(resource)
            for raw in spans:
                at = data.index(raw, at)
                try:
                    node = self._node(raw, self._end + at, scope, shared)
                    self.nodes[node.trace, node.id] = node
                except DAMAGE:
                    is_damaged = True
                at += len(raw)
        if is_damaged:
            self.bad_lines.append(self._line)

    def _node(self, raw: Raw, offset: int, scope: str, resource: Labels) -> Node:
        span = read_span(raw)
        attributes = Attributes(span.attributes)
        (trace, id, parent), kind = span.ids(), kind_of(span, attributes)
        if not (trace and id):
            raise ValueError("a span needs its ids")
        call = (
            _call(span, SpanContent(span, attributes), offset, len(raw), scope) if kind == "model" else None
        )
        agent = Place(offset, len(raw)) if kind == "agent" else None
        return Node(trace, id, parent, kind, self._labels(attributes), resource, call, agent)

    def _labels(self, attributes: Attributes) -> Labels:
        labels = self._labeller.labels(attributes)
        return self._shared.setdefault(labels, labels)


def _call(span: Span, content: SpanContent, offset: int, size: int, scope: str) -> Call:
    known = offset, size, scope, *span.times(), content.error() is not None, content.usage()
    try:
        exchange = content.outline()
        ending = hash((exchange.messages[-1].full_text, exchange.reply and exchange.reply.full_text))
    except NotCaptured:
        return Call(*known, "not_captured")
    except CutShort:
        return Call(*known, "cut_short")
    except DAMAGE:
        return Call(*known, "unreadable")
    return Call(*known, None, ending, preview_of(exchange.messages))
