"""A collector's file of many conversations, each a copy of one that Strands traced."""

import re
import tarfile
from pathlib import Path

FIXTURE = Path(__file__).parents[3] / "tests/fixtures/otel/stores.tar.xz"


def build(path: Path, rows: int) -> str:
    """`rows` counts spans, and `path` is a folder."""
    with tarfile.open(FIXTURE) as archive:
        member = archive.extractfile("otel/strands-latest.jsonl")
        assert member
        lines = member.read()
    # The first digits of each trace's id become the number of the copy.
    template = re.sub(rb'("traceId":")\w{8}', rb"\1<copy>", lines).replace(b"stay-1", b"stay-<copy>")
    path.mkdir(parents=True, exist_ok=True)
    with (path / "traces.jsonl").open("wb") as file:
        for copy in range(-(-rows // lines.count(b"\n"))):
            file.write(template.replace(b"<copy>", b"%08x" % copy))
    return str(path / "traces.jsonl")
