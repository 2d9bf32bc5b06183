"""`openai/MODEL`: any server that answers as OpenAI's embeddings API does."""

import json
import os
from typing import Any

import httpx
import msgspec

from tierscope_core.errors import Refused
from tierscope_core.safety.secrets import MASK, mask

TIMEOUT_SECONDS = 60.0
_OPENAI = "https://api.openai.com/v1"


class _Item(msgspec.Struct):
    embedding: Any
    index: int = 0


class _Answer(msgspec.Struct):
    data: list[_Item]


class Endpoint:
    def __init__(self, model: str, url: str = "", key_env: str = "", dimensions: str = "") -> None:
        base = (url or os.environ.get("OPENAI_BASE_URL") or _OPENAI).rstrip("/")
        self._url = base.removesuffix("/embeddings") + "/embeddings"
        self._asked = {"model": model, **({"dimensions": int(dimensions)} if dimensions else {})}
        variable = key_env or "OPENAI_API_KEY"
        self._key = os.environ.get(variable, "").strip()
        if not self._key and (key_env or base == _OPENAI):
            raise Refused(f"The embedder needs a key. Set the environment variable {variable}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise Refused(f"{variable} holds characters that no key has. Set it again.")

    def __call__(self, texts: list[str]) -> list[Any]:
        body = json.dumps({**self._asked, "input": texts}).encode()
        headers = {"Content-Type": "application/json", "User-Agent": "tierscope"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        try:
            response = httpx.post(self._url, content=body, headers=headers, timeout=TIMEOUT_SECONDS)
            if not response.is_success:
                raise self._refusal(f"answered {response.status_code}", response.text.strip())
            answer = msgspec.json.decode(response.content, type=_Answer)
        except httpx.HTTPError as error:
            raise self._refusal("did not answer", str(error)) from None
        except msgspec.DecodeError as error:
            raise self._refusal("answered with no embeddings", str(error)) from None
        return [item.embedding for item in sorted(answer.data, key=lambda item: item.index)]

    def _refusal(self, what: str, detail: str) -> Refused:
        detail = mask(detail.replace(self._key, MASK) if self._key else detail)[:300]
        return Refused(
            f"The embedder at {mask(self._url)} {what} ({detail}). Check its model, url= and key_env=, "
            "and try again."
        )
