"""Pydantic AI's messages at any size: copies of one file of the tests' sample, a minute apart."""

import json
import os
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

SAMPLE = Path(__file__).parents[3] / "tests/fixtures/pydantic_ai/stores.tar.xz"


def build(path, rows):
    with tarfile.open(SAMPLE) as archive:
        messages = json.load(archive.extractfile("pydantic_ai/chats/joe-1.json"))
    Path(path).mkdir(parents=True, exist_ok=True)
    for number in range(rows // len(messages)):
        at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
        own = {"timestamp": at.isoformat(), "conversation_id": f"c{number}"}
        (file := Path(path, f"c{number}.json")).write_text(json.dumps([each | own for each in messages]))
        os.utime(file, (at.timestamp(), at.timestamp()))
    return str(path)
