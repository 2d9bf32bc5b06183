"""Tell a file of Pydantic AI's messages from other JSON by its first bytes."""

import re
from os.path import isfile

SUFFIXES = (".json", ".jsonl", ".ndjson")
_OPENING_BYTES = 2048
_LONGEST_FIRST_PART = 32 * 2**20
# A list of messages, alone or under "messages". Its keys are in the library's order, or sorted.
_OPENING = re.compile(
    rb"""(?:\xef\xbb\xbf)?\s*(?:\{[^\[\]{}]*"messages"\s*:\s*)?\[\s*\{\s*
    (?: "parts"\s*:\s*\[\s*(?:\]|\{\s*"(?:content|tool_name|part_kind)")
      | (?:"conversation_id"\s*:[^,]*,\s*)?(?:"instructions"|"kind"\s*:\s*"re(?:quest|sponse)") )""",
    re.VERBOSE,
)
_MARK = re.compile(rb'"part_kind"\s*:')


def opens_with_messages(path: str) -> bool:
    try:
        if not isfile(path):
            return False
        with open(path, "rb", buffering=0) as file:
            start = file.read(_OPENING_BYTES)
            # The mark follows the first part's content, which may be a long prompt or an image.
            return bool(
                _OPENING.match(start)
                and (_MARK.search(start) or _MARK.search(start + file.read(_LONGEST_FIRST_PART)))
            )
    except OSError:
        return False
