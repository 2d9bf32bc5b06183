"""Plan 10 expiry rules over 50,000 and 100,000 facts, as a whole process. They remove over a third."""

import json
import tempfile
from pathlib import Path

from harness import TIERSCOPE, cached, cost, report
from stores import facts_50k
from stores.chroma import NEWEST, build_chroma

TARGET_SECONDS = 10
TARGET_MB = 400
TARGET_GROWTH = 2.4
RULES = """
limits: {max_deletes: 100000}
rules:
  - {name: one-owner, where: {owner: user-7}, expire: {after: 30d}}
  - {name: lisbon, where: {text: 'sent to Lisbon$'}, expire: {after: 200d, then: archive}}
  - {name: osaka, where: {text: '\\bosaka\\b', kind: episodic}, expire: {after: 90d}}
  - {name: threads, where: {thread: '^thread-1\\d\\d$'}, expire: {after: 14d}}
  - {name: imports, where: {metadata: {source: import}}, expire: {after: 7d}}
  - {name: episodes, where: {kind: episodic}, expire: {after: 180d}}
  - {name: procedures, where: {collection: facts, kind: procedural}, expire: {after: 330d, then: archive}}
  - {name: talk, where: {metadata: {source: conversation}}, expire: {after: 350d}}
  - {name: unused, expire: {unused_for: 340d, or_never_used: true}}
  - {name: honour-ttl, expire: {}}
"""


def run() -> None:
    stores = facts_50k(), cached("facts-100k", lambda path: build_chroma(path, 100_000))
    (half, _, _), (whole, megabytes, removed) = map(_plan, stores)
    report(
        "Planning 10 expiry rules over 100,000 facts",
        f"{whole:.1f} s and {megabytes:.0f} MB, to remove {removed:,}",
        f"under {TARGET_SECONDS} s and {TARGET_MB} MB",
        met=whole < TARGET_SECONDS and megabytes < TARGET_MB,
    )
    measured = f"{half:.1f} s; twice the facts take {whole / half:.1f} times as long"
    report("The same over 50,000", measured, f"under {TARGET_GROWTH} times", met=whole / half < TARGET_GROWTH)


def _plan(store: Path) -> tuple[float, float, int]:
    """Seconds, peak megabytes, and how many facts the plan removes."""
    with tempfile.TemporaryDirectory() as folder:
        rules, answer = Path(folder, "rules.yaml"), Path(folder, "plan.json")
        rules.write_text(RULES)
        command = [TIERSCOPE, "rules", "plan", "-s", store, "-r", rules, "--now", NEWEST.isoformat()]
        return *cost([*command, "--json"], answer), len(json.loads(answer.read_text())["actions"])
