"""Strands sessions of any size: copies of one session of the tests' sample, a minute apart."""

import json
import os
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

SAMPLE = Path(__file__).parents[3] / "tests/fixtures/strands/stores.tar.xz"
SESSION = "strands/sessions/session_lena-1/"


def build(path, rows):
    with tarfile.open(SAMPLE) as archive:
        members = (each for each in archive if each.isfile() and each.name.startswith(SESSION))
        files = {each.name.removeprefix(SESSION): json.load(archive.extractfile(each)) for each in members}
    for number in range(rows // sum("message_" in name for name in files)):
        at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
        session = Path(path, f"session_s{number}")
        (messages := session / "agents/agent_default/messages").mkdir(parents=True)
        for name, data in files.items():
            times = dict.fromkeys(("created_at", "updated_at"), at.isoformat())
            (session / name).write_text(json.dumps(data | times))
        os.utime(messages, (at.timestamp(), at.timestamp()))
    return str(path)
