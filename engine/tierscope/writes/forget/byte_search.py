"""Look for a text in the raw bytes of files.

It runs in a child process: closing a file here would drop this process's SQLite locks on it.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from tierscope_core.forgetting import byte_pattern

_CHUNK_BYTES = 16_000_000
_LONGEST_SPELLING = 24
"""The most bytes that one character can take, when it is decomposed and each part is escaped."""


def files_holding(text: str, files: Sequence[Path]) -> list[str]:
    if not files:
        return []
    question = json.dumps([text, [str(file) for file in files]]).encode()
    answer = subprocess.run(
        [sys.executable, "-P", "-m", __name__], input=question, capture_output=True, check=True
    )
    return list(json.loads(answer.stdout))


def _holds(text: str, path: Path) -> bool:
    pattern, carried = byte_pattern(text), b""
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                if pattern.search(carried + chunk):
                    return True
                carried = chunk[-_LONGEST_SPELLING * len(text) :]
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        return False  # a log that SQLite just removed, or a file that is reported as unread anyway
    return False


if __name__ == "__main__":
    wanted, names = json.load(sys.stdin)
    json.dump([name for name in names if _holds(wanted, Path(name))], sys.stdout)
