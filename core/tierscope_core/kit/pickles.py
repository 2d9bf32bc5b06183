"""Read a pickle as data, opcode by opcode. Nothing is imported, and nothing is called.

Where `pickle` would call a class or a function, this gives an `Instance` that only notes the name and the
arguments. The result may hold itself, so use `plain` to get a tree.
"""

import re
import struct
from collections.abc import Callable
from typing import Any

from tierscope_core.errors import Unreadable

MOST_BYTES = 1024**3
MOST_DEPTH = 100
_MOST_INTEGER_BYTES = 256
_FLOATS = re.compile(rb"(?:G.{8})+", re.DOTALL)
_four_bytes = struct.Struct("<I").unpack_from


class Instance:
    """What a class or a function would have made. Alone, with no `args`, it is that class or function."""

    __slots__ = ("args", "entries", "items", "name", "state")

    def __init__(self, name: str, args: tuple[Any, ...] | None = None) -> None:
        self.name, self.args = name, args
        self.state: Any = None
        self.entries: dict[Any, Any] = {}
        self.items: list[Any] = []
        """What was set in it and appended to it, as in a `defaultdict` or a `deque`."""


def load(data: bytes) -> Any:
    """Reads protocols 2 to 5. Raises `Unreadable` for anything else, or past a limit."""
    if len(data) > MOST_BYTES:
        raise Unreadable(f"the pickle is over the limit of {MOST_BYTES // 1024**2:,} MB")
    try:
        return _Machine(data).run()
    except (IndexError, KeyError, TypeError, ValueError, AttributeError, struct.error) as error:
        raise Unreadable("the pickle is damaged or cut short") from error


def plain(value: Any, convert: Callable[[Instance], Any], budget: int) -> Any:
    """A tree of at most `budget` values, in which `convert` has replaced each `Instance`.

    Tuples and sets become lists. A pickle can repeat one list a billion times in a few bytes, so give the
    pickle's own size as the budget, or a small multiple.
    """
    left = budget

    def walk(inner: Any, depth: int) -> Any:
        nonlocal left
        left -= 1
        if left < 0 or depth > MOST_DEPTH:
            raise Unreadable("the pickle holds itself, or is nested or repeated past the limit")
        if isinstance(inner, Instance):
            return walk(convert(inner), depth + 1)
        if isinstance(inner, dict):
            return {_key(walk(key, depth + 1)): walk(each, depth + 1) for key, each in inner.items()}
        return [walk(each, depth + 1) for each in inner] if isinstance(inner, list | tuple) else inner

    return walk(value, 0)


def _key(key: Any) -> Any:
    return repr(key) if isinstance(key, list | dict) else key


class _Machine:
    def __init__(self, data: bytes) -> None:
        self._data, self._at, self._bytes_left = data, 0, len(data)
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def run(self) -> Any:
        """The opcodes that make up most of a large pickle are read here, with no call for each."""
        data, stack, memo, at = self._data, self._stack, self._memo, 0
        if data[:1] != b"\x80" or not 2 <= data[1] <= 5:
            raise Unreadable("it is no pickle of protocol 2 to 5")
        while True:
            code = data[at]
            if code == 0x72:  # LONG_BINPUT
                memo[_four_bytes(data, at + 1)[0]] = stack[-1]
                at += 5
            elif code == 0x68:  # BINGET
                stack.append(memo[data[at + 1]])
                at += 2
            elif code == 0x58:  # BINUNICODE. If it is cut short, the next opcode is missing.
                start = at + 5
                at = start + _four_bytes(data, at + 1)[0]
                stack.append(data[start:at].decode("utf-8", "surrogatepass"))
            elif code == 0x6A:  # LONG_BINGET
                stack.append(memo[_four_bytes(data, at + 1)[0]])
                at += 5
            elif code == 0x86:  # TUPLE2
                stack.append((stack.pop(-2), stack.pop()))
                at += 1
            elif code == 0x94:  # MEMOIZE
                memo[len(memo)] = stack[-1]
                at += 1
            elif code == 0x2E:  # STOP
                return stack.pop()
            else:
                self._at = at + 1
                self._step(code)
                at = self._at

    def _step(self, code: int) -> None:
        stack = self._stack
        if code in (0x52, 0x81, 0x92):  # REDUCE, NEWOBJ, NEWOBJ_EX
            keywords = stack.pop() if code == 0x92 else {}
            args = tuple(stack.pop())
            stack.append(self._made(stack.pop().name, args, keywords))
        elif code in _EMPTY:
            stack.append(_EMPTY[code]())
        elif sized := _SIZED.get(code):
            stack.append(sized[1](self._take(self._number(sized[0]))))
        elif code in _INTEGERS:
            stack.append(self._number(_INTEGERS[code], signed=code == 0x4A))
        elif code == 0x71:  # BINPUT
            self._memo[self._number(1)] = stack[-1]
        elif code == 0x47:  # BINFLOAT. A vector is a long run of these, so they are read at once.
            self._at -= 1
            run = _FLOATS.match(self._data, self._at)
            floats = self._take(len(run[0]) if run else 9)
            stack += struct.unpack(">" + "xd" * (len(floats) // 9), floats)
        else:
            self._build(code)

    def _made(self, name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Protocol 2 has no opcode for bytes, and spells them as one of two calls."""
        if name == "_codecs.encode" and args[1:] == ("latin1",):
            self._bytes_left -= len(args[0])
            if self._bytes_left < 0:
                raise Unreadable("the pickle is repeated past the limit")
            return args[0].encode("latin1")
        if name == "__builtin__.bytes" and not args:
            return b""
        made = Instance(name, args)
        made.entries.update(keywords)
        return made

    def _build(self, code: int) -> None:
        stack = self._stack
        match code:
            case 0x28:  # MARK
                self._marks.append(len(stack))
            case 0x80 | 0x95:  # PROTO, FRAME
                self._take(1 if code == 0x80 else 8)
            case 0x74 | 0x91:  # TUPLE, FROZENSET
                stack.append(tuple(self._marked()))
            case 0x85 | 0x87:  # TUPLE1, TUPLE3
                stack.append(tuple(reversed([stack.pop() for _ in range(code - 0x84)])))
            case 0x61 | 0x65 | 0x90:  # APPEND, APPENDS, ADDITEMS
                items = [stack.pop()] if code == 0x61 else self._marked()
                (stack[-1].items if isinstance(stack[-1], Instance) else stack[-1]).extend(items)
            case 0x73 | 0x75:  # SETITEM, SETITEMS
                items = [stack.pop(-2), stack.pop()] if code == 0x73 else self._marked()
                entries = stack[-1].entries if isinstance(stack[-1], Instance) else stack[-1]
                entries.update(zip(map(_flat, items[::2]), items[1::2], strict=True))
            case 0x63:  # GLOBAL
                stack.append(Instance(f"{self._line()}.{self._line()}"))
            case 0x93:  # STACK_GLOBAL
                stack.append(Instance(".".join([stack.pop(-2), stack.pop()])))
            case 0x62:  # BUILD
                state = stack.pop()
                stack[-1].state = state
            case 0x30 | 0x31:  # POP, POP_MARK
                _ = stack.pop() if code == 0x30 else self._marked()
            case 0x32:  # DUP
                stack.append(stack[-1])
            case _:
                raise Unreadable(f"the pickle has the opcode {code:#x}, which is not read")

    def _take(self, count: int) -> bytes:
        start, self._at = self._at, self._at + count
        if self._at > len(self._data):
            raise IndexError
        return self._data[start : self._at]

    def _number(self, size: int, *, signed: bool = False) -> int:
        return int.from_bytes(self._take(size), "little", signed=signed)

    def _line(self) -> str:
        return self._take(self._data.index(b"\n", self._at) + 1 - self._at)[:-1].decode()

    def _marked(self) -> list[Any]:
        start = self._marks.pop()
        items, self._stack[start:] = self._stack[start:], []
        return items


def _flat(key: Any) -> Any:
    """Hashing a deeply nested tuple would overflow the interpreter's own stack."""
    if isinstance(key, tuple) and (len(key) > MOST_DEPTH or tuple in map(type, key)):
        raise Unreadable("the pickle has a nested key, which is not read")
    return key


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def _integer(data: bytes) -> int:
    if len(data) > _MOST_INTEGER_BYTES:
        raise Unreadable("the pickle has a number past the limit")
    return int.from_bytes(data, "little", signed=True)


_SIZED: dict[int, tuple[int, Callable[[bytes], Any]]] = {
    **{code: (size, _text) for code, size in ((0x8C, 1), (0x8D, 8))},
    **{
        code: (size, bytes)
        for code, size in ((0x43, 1), (0x42, 4), (0x8E, 8), (0x96, 8), (0x55, 1), (0x54, 4))
    },
    **{code: (size, _integer) for code, size in ((0x8A, 1), (0x8B, 4))},
}
"""Values whose length comes first, with the bytes that the length takes."""
_INTEGERS = {0x4B: 1, 0x4D: 2, 0x4A: 4}
_EMPTY: dict[int, Callable[[], Any]] = {
    0x4E: lambda: None,
    0x88: lambda: True,
    0x89: lambda: False,
    0x29: tuple,
    0x5D: list,
    0x7D: dict,
    0x8F: list,
}
"""A set is read as a list."""
