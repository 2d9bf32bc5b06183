"""Load a YAML file that a user wrote as a msgspec Struct. Every error gives the file, line and column.

`msgspec.convert` builds and validates the Struct. It is strict about spelling and people are not, so the file
is normalised first: keys may be in any letter case, and one value may stand where a list is wanted.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from tierscope_core.config import yaml_scalars as scalars
from tierscope_core.config.yaml_nodes import TAG, error_at, is_blank, is_null, read_nodes
from tierscope_core.errors import InvalidInput
from tierscope_core.util.key_names import folded_key

T = TypeVar("T")
KeyPath = tuple[str | int, ...]
"""The keys and list indexes that lead to a value, from the top of the file."""


class YamlFile:
    """Raises `InvalidInput` for any fault in the file."""

    def __init__(self, file: Path, parsers: Mapping[type, Callable[[str], Any]] = {}) -> None:
        """`parsers` turn text into further types, such as `timedelta`. They may raise `ValueError`."""
        self.empty_keys: list[tuple[KeyPath, Node, Node]] = []
        """After `load`, each key without a value: the path of its section, the key and its null."""
        self._file = file
        self._parsers = parsers
        self._nodes: dict[KeyPath, Node] = {(): read_nodes(file)}
        self._refuse_newer_version()

    def load(self, struct: type[T]) -> T:
        """A `ValueError` from a Struct's `__post_init__` is reported at that section."""
        data = self._normalise(self._nodes[()], inspect.type_info(struct), ())
        try:
            return msgspec.convert(data, struct)
        except msgspec.ValidationError as error:
            # msgspec ends its message with a path, such as `$.rules[0].decay`.
            message, _, at = str(error).partition(" - at `$")
            path = tuple(key or int(index) for key, index in re.findall(r"\.([\w-]+)|\[(\d+)\]", at))
            raise self.error(path, _reworded(message, self._node_at(path))) from error

    def line(self, path: KeyPath) -> int:
        return self._node_at(path).start_mark.line + 1

    def error(self, path: KeyPath, message: str, node: Node | None = None) -> InvalidInput:
        """An error that names the last key of `path`, and points at its value or else at `node`."""
        keys = [part for part in path if isinstance(part, str)]
        mark = (node or self._node_at(path)).start_mark
        return error_at(self._file, mark, f"{keys[-1]}: {message}" if keys else message)

    def _node_at(self, path: KeyPath) -> Node:
        """For a value that was left out, the nearest section around it."""
        return self._nodes.get(path) or self._node_at(path[:-1])

    def _refuse_newer_version(self) -> None:
        """Checked first, because a newer file may well have keys that are unknown here."""
        for key, node in self._entries(self._nodes[()], (), folded_key).values():
            if folded_key(key.value) == "version" and re.fullmatch(r"[2-9]|[1-9]\d+", str(node.value)):
                advice = "This tierscope reads version 1: upgrade it."
                raise self.error(("version",), f"the file is of version {node.value}. {advice}", node)

    def _normalise(self, node: Node, wanted: inspect.Type, path: KeyPath) -> Any:
        """The node as the dicts, lists and scalars that msgspec expects for the wanted type."""
        self._nodes[path] = node
        match wanted, node:
            case inspect.Metadata(type=inner), _:
                return self._normalise(node, inner, path)
            case inspect.UnionType(types=members), _:
                return self._union(node, members, path)
            case inspect.StructType() as struct, _:
                return self._struct(node, struct, path)
            case (inspect.DictType(value_type=item), _) | (inspect.AnyType() as item, MappingNode()):
                entries = self._entries(node, path, str).items()
                return {name: self._normalise(value, item, (*path, name)) for name, (_, value) in entries}
            case (inspect.CollectionType(item_type=item), _) | (inspect.AnyType() as item, SequenceNode()):
                return [self._normalise(each, item, (*path, at)) for at, each in enumerate(_items(node))]
            case inspect.AnyType(), ScalarNode(value=text, style=quotes):
                return None if is_null(node) else text if quotes else scalars.untyped(text)
        return self._scalar(node, wanted, path)

    def _struct(self, node: Node, struct: inspect.StructType, path: KeyPath) -> dict[str, Any]:
        fields = {folded_key(field.encode_name): field for field in struct.fields}
        data = {}
        for name, (key, value) in self._entries(node, path, folded_key).items():
            if not (field := fields.get(name)):
                raise self.error(path, f'unknown key "{key.value}". {_key_advice(key.value, struct)}', key)
            # A bare `expire:` asks for that section with its defaults. Any other empty value is left out.
            if not is_null(value) or field.required or (is_blank(value) and _section(field.type)):
                data[field.encode_name] = self._normalise(value, field.type, (*path, field.encode_name))
        return data

    def _union(self, node: Node, members: tuple[inspect.Type, ...], path: KeyPath) -> Any:
        """The first member that fits. If none does, the error is that of the one most like the node."""
        errors = []
        for member in sorted(members, key=lambda member: not isinstance(node, _node_class(member))):
            try:
                if not isinstance(member, inspect.NoneType):
                    return self._normalise(node, member, path)
            except InvalidInput as error:
                errors.append(error)
        raise errors[0]

    def _scalar(self, node: Node, wanted: inspect.Type, path: KeyPath) -> Any:
        if not isinstance(node, ScalarNode):
            advice = "Give just one, in quotes if it holds a colon or brackets."
            raise self.error(path, f"expected a single value, not {_described(node)}. {advice}")
        if is_blank(node):
            raise self.error(path, "the value is missing. Write it after the colon.")
        try:
            return scalars.typed(node.value, wanted, self._parsers)
        except (ValueError, InvalidInput) as error:
            raise self.error(path, str(error)) from error

    def _entries(self, node: Node, path: KeyPath, fold: Callable[[str], str]) -> dict[str, tuple[Node, Node]]:
        """The keys and values of a mapping by their folded names, with those that `<<` merges in."""
        if is_null(node):
            return {}
        if not isinstance(node, MappingNode):
            advice = "Write lines like `key: value`, with a space after the colon."
            raise self.error(path, f"expected keys and values, not {_described(node)}. {advice}", node)
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            if is_null(value):
                self.empty_keys.append((path, key, value))
            if key.tag == TAG + "merge":
                for other in _items(value):
                    merged |= {k: v for k, v in self._entries(other, path, fold).items() if k not in merged}
            elif not isinstance(key, ScalarNode):
                raise self.error(path, f"a key cannot be {_described(key)}. Put it in quotes.", key)
            elif earlier := own.get(fold(key.value)):
                line = earlier[0].start_mark.line + 1
                raise self.error(path, f'"{key.value}" is already set on line {line}. Keep one of them.', key)
            else:
                own[fold(key.value)] = key, value
        return merged | own


def _items(node: Node) -> list[Node]:
    """A single value is a list of one. A dash with nothing after it is left out."""
    if isinstance(node, SequenceNode):
        return [item for item in node.value if not is_blank(item)]
    return [] if is_null(node) else [node]


def _node_class(wanted: inspect.Type) -> type[Node]:
    if isinstance(wanted, inspect.StructType | inspect.DictType):
        return MappingNode
    return SequenceNode if isinstance(wanted, inspect.CollectionType) else ScalarNode


def _section(wanted: inspect.Type) -> inspect.StructType | None:
    """The Struct that a field holds, if it holds one."""
    if isinstance(wanted, inspect.Metadata):
        return _section(wanted.type)
    members = wanted.types if isinstance(wanted, inspect.UnionType) else (wanted,)
    return next((member for member in members if isinstance(member, inspect.StructType)), None)


def _key_advice(key: str, struct: inspect.StructType) -> str:
    for field in struct.fields:
        inner = _section(field.type)
        if inner and any(folded_key(key) == folded_key(each.encode_name) for each in inner.fields):
            return f'Indent it under "{field.encode_name}:".'
    return scalars.suggestion(key, [field.encode_name for field in struct.fields])


def _reworded(message: str, node: Node) -> str:
    """One of msgspec's messages, for people who do not write Python."""
    if missing := re.fullmatch("Object missing required field `(.+)`", message):
        return f'"{missing[1]}" is missing. Add it.'
    if bound := re.fullmatch("Expected `(int|float)` (.+)", message):
        number = "a whole number" if bound[1] == "int" else "a number"
        return f"{_described(node)} does not fit. Write {number} {bound[2]}."
    return message


def _described(node: Node) -> str:
    if isinstance(node, ScalarNode):
        return f'"{node.value[:60]}"'
    return "a list" if isinstance(node, SequenceNode) else "keys and values"
