"""All that is held on one person, as one document."""

import json
from collections.abc import Sequence

from tierscope.owners.results import OwnerRecord
from tierscope_core.safety.markdown import code, fenced
from tierscope_core.util.to_json import to_json, to_plain

FORMAT_VERSION = 1


def owner_json(record: OwnerRecord, conversations: Sequence[str]) -> str:
    """`conversations` are the exports of their threads."""
    threads = [*map(json.loads, conversations)]
    return to_json(
        {"format": "tierscope-owner", "version": FORMAT_VERSION, **to_plain(record), "threads": threads}
    )


def owner_markdown(record: OwnerRecord, conversations: Sequence[str]) -> str:
    blocks = [f"# Owner {code(record.id)}", "## Facts"]
    for fact in record.facts:
        blocks += [f"### {code(fact.id)} in {code(fact.collection)}", fenced(fact.text or "", "text")]
        blocks += [fenced(to_json(fact.metadata), "json")] if fact.metadata else []
    blocks.append("## Writes to memory")
    for event in (each for each in record.timeline if each.what not in ("said", "read")):
        details = (
            event.what,
            event.at and f"{event.at:%Y-%m-%d %H:%M:%S} UTC",
            event.thread and code(event.thread),
        )
        blocks += [
            "### " + " · ".join(str(each) for each in details if each),
            fenced(event.text or "", "text"),
        ]
    return "\n\n".join([*blocks, *conversations]).rstrip("\n") + "\n"
