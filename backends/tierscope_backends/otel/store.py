"""A trace file as a source."""

import time
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path

from tierscope_backends.otel.file import Lack
from tierscope_backends.otel.reader import Contents, TraceReader
from tierscope_core.backend import Store
from tierscope_core.settings import Settings
from tierscope_core.util.plurals import counted

_MOST_NAMED = 10
_SECONDS_TO_END_A_LINE = 60
_LACKS: dict[Lack, str] = {
    "not_captured": "traced without the messages. Turn content capture on in the agent's instrumentation, "
    "such as with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, "
    "and unset any OPENINFERENCE_HIDE_ variable.",
    "cut_short": "of which the SDK dropped some messages. "
    "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and OTEL_SPAN_EVENT_COUNT_LIMIT for the agent.",
    "unreadable": "whose messages are damaged or cut off. "
    "If the agent sets OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, raise it.",
}


class Traces(Store):
    kind = "otel"

    def __init__(self, path: Path, settings: Settings) -> None:
        self.location = str(path)
        self.contexts = self._reader = TraceReader(path, settings, self._remark)
        self._said: set[str] = set()

    def version(self) -> Hashable:
        return self._reader.file.version()

    def details(self) -> dict[str, object]:
        with self._reader.current() as (contents, _):
            faults = {
                **{f"calls_{lack}": count for lack, count in contents.lacking.items()},
                "bad_lines": len(contents.bad_lines),
                "half_written_lines": int(contents.is_half_written),
            }
            counts = {
                "threads": len(contents.by_thread),
                "requests": len(contents.calls),
                "spans": contents.spans,
            }
            return {**counts, **{name: count for name, count in faults.items() if count}}

    def gaps(self) -> list[str]:
        with self._reader.current() as (contents, _):
            return [gap for _, gap in self._gaps(contents)]

    def _gaps(self, contents: Contents) -> Iterator[tuple[str, str]]:
        """Each after its kind."""
        for lack, count in contents.lacking.items():
            yield lack, f"{self.location}: left out {counted(count, 'model call')} {_LACKS[lack]}"
        if bad := contents.bad_lines:
            lines = ", ".join(map(str, bad[:_MOST_NAMED])) + ", …" * (len(bad) > _MOST_NAMED)
            yield "bad", f"{self.location}: left out what is not OTLP JSON, at line {lines}."
        if contents.is_half_written and not contents.spans:
            yield "half", f"{self.location}: its JSON is damaged or not yet complete, so no span can be read."
        elif contents.is_half_written and self._has_settled():
            yield "cut", f"{self.location}: left out its last line, which is cut short."

    def _has_settled(self) -> bool:
        """While the exporter is writing, a last line without its end is normal."""
        with suppress(OSError):
            return time.time() - Path(self.location).stat().st_mtime > _SECONDS_TO_END_A_LINE
        return False

    def _remark(self, contents: Contents) -> None:
        """Each kind of remark is made once, though its count may grow with the file."""
        remarks = dict(self._gaps(contents))
        if not (remarks or contents.calls):
            remarks["none"] = (
                f"{self.location}: none of its spans is a model call, in GenAI's or OpenInference's terms."
            )
        for kind, remark in remarks.items():
            if kind not in self._said:
                self._said.add(kind)
                self.warn(remark)
