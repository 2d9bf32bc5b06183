"""The shapes of an Agent File. Tool code, endpoints and the values of secrets are never taken from it."""

import json
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tierscope_core.errors import SourceError
from tierscope_core.safety.nesting import TOO_DEEP, too_deep

MAX_BYTES = 128 * 2**20
_AGAIN = "Export the agent again."


class StoredBlock(Struct):
    value: str
    id: str | None = None
    label: str | None = None
    limit: int | None = None
    description: str | None = None
    read_only: bool | None = None
    metadata: dict[str, Any] | None = None
    metadata_: dict[str, Any] | None = None
    created_at: Any = None
    updated_at: Any = None


class StoredTool(Struct):
    id: str | None = None
    name: str | None = None
    json_schema: dict[str, Any] | None = None


class StoredFile(Struct):
    file_name: str | None = None
    is_open: bool | None = None
    visible_content: str | None = None


class LlmConfig(Struct):
    model: str | None = None
    context_window: int | None = None


class StoredAgent(Struct):
    """A version 1 file is one of these, with its blocks and tools inside. Version 2 joins them by id."""

    id: str | None = None
    name: str | None = None
    agent_type: str | None = None
    system: str | None = None
    llm_config: LlmConfig | None = None
    metadata: dict[str, Any] | None = None
    metadata_: dict[str, Any] | None = None
    messages: list[dict[str, Any]] | None = None
    in_context_message_indices: list[int] | None = None
    in_context_message_ids: list[str] | None = None
    core_memory: list[StoredBlock] | None = None
    memory_blocks: list[StoredBlock] | None = None
    block_ids: list[str] | None = None
    tools: list[StoredTool | str] | None = None
    tool_ids: list[str] | None = None
    files_agents: list[StoredFile] | None = None
    created_at: Any = None
    updated_at: Any = None


class Export(Struct):
    agents: list[StoredAgent]
    blocks: list[StoredBlock] | None = None
    tools: list[StoredTool] | None = None
    created_at: Any = None


def read_export(path: Path) -> tuple[int, Export]:
    """Return the format's version, and the content in the shape of version 2."""
    data = _parsed(path)
    if too_deep(data):
        raise malformed(path, f"its JSON is {TOO_DEEP}")
    try:
        if isinstance(data, dict) and "agents" in data:
            return 2, msgspec.convert(data, Export, strict=False)
        if isinstance(data, dict) and "core_memory" in data:
            return 1, Export([msgspec.convert(data, StoredAgent, strict=False)])
    except (msgspec.ValidationError, UnicodeError) as error:
        raise malformed(path, str(error)) from None
    raise malformed(path, 'it has neither "agents" nor "core_memory"')


def malformed(path: Path, cause: str) -> SourceError:
    return SourceError(f"{path}: not a valid Letta Agent File: {cause}. {_AGAIN}")


def _parsed(path: Path) -> Any:
    try:
        size = path.stat().st_size
        if size > MAX_BYTES:
            raise SourceError(
                f"{path}: an Agent File may take up to {MAX_BYTES // 2**20} MiB, and this one is larger. "
                "Export fewer agents at a time."
            )
        if not size:
            raise malformed(path, "it is empty")
        data = json.loads(path.read_bytes())
        # Some of Letta's own exports are a JSON string that holds the document.
        return json.loads(data) if isinstance(data, str) else data
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}. Check the path and its permissions.") from error
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise malformed(path, f"its JSON is damaged or cut short at {place}") from None
    except RecursionError:
        raise malformed(path, f"its JSON is {TOO_DEEP}") from None
    except ValueError:
        raise malformed(path, "it is not JSON text") from None
