"""The JSON Schema of a rules file, for editors. Run this module to print it."""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import msgspec

from tierscope_rules import schema

_DURATION = {
    "type": "string",
    "pattern": r"^( *\d+(\.\d+)? *[A-Za-z]+)+$",
    "examples": ["90m", "12h", "30d", "2w"],
}
_KEY_PART = {"type": "string", "pattern": rf"^({'|'.join(schema.KEY_FIELDS)}|metadata\..+)$"}


def json_schema() -> dict[str, Any]:
    made = _plain(
        msgspec.json.schema(schema.RulesFile, schema_hook=lambda _: {"type": "string", "format": "regex"})
    )
    sections = made["$defs"]
    for section, name, text in _field_docs():
        sections[section]["properties"][name]["description"] = text
    sections["Rule"]["oneOf"] = [{"required": [action]} for action in schema.ACTIONS]
    sections["Supersede"]["properties"]["key"] |= {
        "type": ["array", "string"],
        "items": _KEY_PART,
        "minItems": 1,
    }
    sections["Promote"]["anyOf"] = [{"required": ["match"]}, {"required": ["extractor"]}]
    sections["Retain"]["minProperties"] = 1
    top = sections.pop("RulesFile") | {"title": "tierscope rules"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **top, "$defs": sections}


def _plain(node: Any) -> Any:
    """As JSON, with durations as a rules file writes them, not as ISO 8601 does."""
    if isinstance(node, list | tuple):
        return [_plain(item) for item in node]
    if not isinstance(node, dict):
        return node
    if node.get("format") == "duration":
        return dict(_DURATION)
    return {key: _plain(value) for key, value in node.items() if not (key == "default" and "$ref" in node)}


def _field_docs() -> Iterator[tuple[str, str, str]]:
    """The text under each field of the schema's source, which Python keeps nowhere else."""
    for section in ast.parse(inspect.getsource(schema)).body:
        if isinstance(section, ast.ClassDef):
            for pair in pairwise(section.body):
                match pair:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(
                        value=ast.Constant(value=str(text))
                    ):
                        yield section.name, name, text


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
