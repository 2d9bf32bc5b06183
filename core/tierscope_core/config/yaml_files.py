"""A YAML file that a user wrote, as a msgspec Struct. Every error gives the file, line and column."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Generic, Literal, TypeVar, Union, get_args, get_origin

import msgspec
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from tierscope_core.config import yaml_scalars as scalars
from tierscope_core.config.yaml_nodes import TAG, is_null, located, read_nodes
from tierscope_core.errors import InvalidInput
from tierscope_core.util.key_names import folded_key

T = TypeVar("T")
KeyPath = tuple[str | int, ...]
"""Field names, dict keys and list indexes, from the top of the loaded value."""
DecodeHook = Callable[[Any, str], Any]
"""Makes a value of the given type from the typed text. Raises `ValueError` or `InvalidInput` with advice."""

_SEQUENCES = (list, tuple, set, frozenset)
_READERS: dict[type, Callable[[str], Any]] = {
    str: str,
    bool: scalars.as_bool,
    int: scalars.as_int,
    float: scalars.as_float,
}


@dataclass(frozen=True)
class Document(Generic[T]):
    file: Path
    value: T
    _nodes: dict[KeyPath, Node]

    def position(self, path: KeyPath) -> tuple[int, int]:
        """The line and column, from 1, of a value; if it was left out, of the nearest one around it."""
        while path not in self._nodes:
            path = path[:-1]
        mark = self._nodes[path].start_mark
        return mark.line + 1, mark.column + 1

    def error(self, path: KeyPath, message: str) -> InvalidInput:
        """An error for a fault that shows only after loading."""
        line, column = self.position(path)
        return InvalidInput(f"{self.file}:{line}:{column}: {_about(path, message)}")


def load_yaml(file: Path, shape: type[T], *, dec_hook: DecodeHook | None = None) -> Document[T]:
    """Read `file` as `shape`. Raises `InvalidInput`.

    Shapes are built of Structs, lists, tuples of any length, sets, dicts with text keys, unions, literals,
    enums, `Any` and plain scalars. Every other type, `timedelta` for one, is a scalar for `dec_hook`.
    A `ValueError` from a Struct's `__post_init__` is reported at that section.
    """
    builder = _Builder(file, dec_hook)
    return Document(file, builder.build(read_nodes(file), shape, ()), builder.nodes)


class _Builder:
    def __init__(self, file: Path, dec_hook: DecodeHook | None) -> None:
        self._file = file
        self._dec_hook = dec_hook
        self.nodes: dict[KeyPath, Node] = {}

    def build(self, node: Node, shape: Any, path: KeyPath) -> Any:
        self.nodes[path] = node
        origin = get_origin(shape) or shape
        if origin is Annotated:
            return self._constrained(node, shape, path)
        if origin in (Union, UnionType):
            return self._union(node, get_args(shape), path)
        if shape is Any or shape is object:
            return self._anything(node, path)
        if _is_struct(shape):
            return self._struct(node, shape, path)
        if origin is dict:
            item = (get_args(shape) or (str, Any))[1]
            return {key: self.build(value, item, (*path, key)) for key, _, value in self._entries(node, path)}
        if origin in _SEQUENCES:
            item = (get_args(shape) or (Any,))[0]
            listed = node.value if isinstance(node, SequenceNode) else [node]
            filled = [
                child for child in listed if not _is_blank(child) and not (child is node and is_null(node))
            ]
            return origin(self.build(child, item, (*path, index)) for index, child in enumerate(filled))
        return self._scalar(node, shape, path)

    def _struct(self, node: Node, shape: type[msgspec.Struct], path: KeyPath) -> Any:
        fields = {folded_key(field.encode_name): field for field in msgspec.structs.fields(shape)}
        values = {}
        for key, key_node, value in self._entries(node, path, folded_key):
            field = fields.get(folded_key(key))
            if field is None:
                raise self._error(key_node, path, f'unknown key "{key}". {_key_advice(key, shape)}')
            # A bare `expire:` asks for that section with its defaults. Any other empty value is left out.
            if not is_null(value) or field.required or (_is_blank(value) and _section(field.type)):
                values[field.name] = self.build(value, field.type, (*path, field.name))
        for field in fields.values():
            if field.required and field.name not in values:
                raise self._error(node, path, f'"{field.encode_name}" is missing. Add it.')
        with self._blaming(node, path):
            return shape(**values)

    def _entries(
        self, node: Node, path: KeyPath, same: Callable[[str], str] = str
    ) -> list[tuple[str, Node, Node]]:
        """Each key's text, its node and its value, with what `<<` merges in."""
        if is_null(node):
            return []
        if not isinstance(node, MappingNode):
            advice = "Write lines like `key: value`, with a space after the colon."
            raise self._error(node, path, f"expected keys and values, not {_found(node)}. {advice}")
        own: dict[str, tuple[str, Node, Node]] = {}
        merged: dict[str, tuple[str, Node, Node]] = {}
        for key, value in node.value:
            if key.tag == TAG + "merge":
                for other in value.value if isinstance(value, SequenceNode) else [value]:
                    for entry in self._entries(other, path, same):
                        merged.setdefault(same(entry[0]), entry)
            elif not isinstance(key, ScalarNode):
                raise self._error(key, path, f"a key cannot be {_found(key)}. Put it in quotes.")
            elif earlier := own.get(same(key.value)):
                line = earlier[1].start_mark.line + 1
                raise self._error(
                    key, path, f'"{key.value}" is already set on line {line}. Keep one of them.'
                )
            else:
                own[same(key.value)] = key.value, key, value
        return list((merged | own).values())

    def _union(self, node: Node, members: tuple[Any, ...], path: KeyPath) -> Any:
        if is_null(node) and NoneType in members and not (_is_blank(node) and any(map(_section, members))):
            return None
        errors = []
        for member in sorted((m for m in members if m is not NoneType), key=lambda m: _misfit(node, m)):
            try:
                return self.build(node, member, path)
            except InvalidInput as error:
                errors.append(error)
        raise errors[0]

    def _constrained(self, node: Node, shape: Any, path: KeyPath) -> Any:
        inner, *constraints = get_args(shape)
        value = self.build(node, inner, path)
        if type(value) in (*_READERS, *_SEQUENCES, dict):
            try:
                msgspec.convert(value, Annotated[type(value), *constraints])
            except msgspec.ValidationError as error:
                wanted = str(error).removeprefix("Expected ")
                for name, words in _TYPE_WORDS.items():
                    wanted = wanted.replace(f"`{name}`", words)
                raise self._error(node, path, f"{_found(node)} does not fit. Write {wanted}.") from error
        return value

    def _anything(self, node: Node, path: KeyPath) -> Any:
        if isinstance(node, ScalarNode):
            return None if is_null(node) else _natural(node)
        return self.build(node, dict if isinstance(node, MappingNode) else list, path)

    def _scalar(self, node: Node, shape: Any, path: KeyPath) -> Any:
        if not isinstance(node, ScalarNode):
            advice = "Give just one, in quotes if it holds a colon or brackets."
            raise self._error(node, path, f"expected a single value, not {_found(node)}. {advice}")
        if _is_blank(node):
            raise self._error(node, path, "the value is missing. Write it after the colon.")
        with self._blaming(node, path):
            if get_origin(shape) is Literal:
                return scalars.as_choice(node.value, {str(choice): choice for choice in get_args(shape)})
            if isinstance(shape, type) and issubclass(shape, Enum):
                return scalars.as_choice(node.value, {str(choice.value): choice for choice in shape})
            if shape in _READERS:
                return _READERS[shape](node.value)
            if self._dec_hook is None:
                raise TypeError(f"Reading {shape} needs a dec_hook")
            return self._dec_hook(shape, node.value)

    @contextmanager
    def _blaming(self, node: Node, path: KeyPath) -> Iterator[None]:
        try:
            yield
        except (ValueError, InvalidInput) as error:
            raise self._error(node, path, str(error)) from error

    def _error(self, node: Node, path: KeyPath, message: str) -> InvalidInput:
        return located(self._file, node.start_mark, _about(path, message))


_TYPE_WORDS = {"int": "a whole number", "float": "a number", "str": "text", "array": "a list"}


def _about(path: KeyPath, message: str) -> str:
    names = [part for part in path if isinstance(part, str)]
    return f"{names[-1]}: {message}" if names else message


def _found(node: Node) -> str:
    if isinstance(node, ScalarNode):
        return f'"{node.value[:60]}"'
    return "a list" if isinstance(node, SequenceNode) else "keys and values"


def _is_blank(node: Node) -> bool:
    return is_null(node) and not node.value


def _is_struct(shape: Any) -> bool:
    return get_origin(shape) is None and isinstance(shape, type) and issubclass(shape, msgspec.Struct)


def _section(shape: Any) -> type[msgspec.Struct] | None:
    """The Struct that a field holds, if it holds one."""
    members = get_args(shape) if get_origin(shape) in (Union, UnionType) else (shape,)
    return next(filter(_is_struct, members), None)


def _key_advice(key: str, shape: type[msgspec.Struct]) -> str:
    fields = msgspec.structs.fields(shape)
    for field in fields:
        inner = _section(field.type)
        if inner and folded_key(key) in map(folded_key, inner.__struct_encode_fields__):
            return f'Indent it under "{field.encode_name}:".'
    return scalars.suggestion(key, [field.encode_name for field in fields])


def _natural(node: ScalarNode) -> str | bool | int | float:
    text: str = node.value
    return text if node.style else scalars.as_written(text)


def _misfit(node: Node, shape: Any) -> int:
    """Orders a union's members, so that the one that looks like the node is tried first."""
    if get_origin(shape) is Annotated:
        shape = get_args(shape)[0]
    origin = get_origin(shape) or shape
    wanted = (
        MappingNode
        if origin is dict or _is_struct(shape)
        else SequenceNode
        if origin in _SEQUENCES
        else ScalarNode
    )
    if not isinstance(node, wanted):
        return 2
    return int(isinstance(node, ScalarNode) and type(_natural(node)) is not shape)
