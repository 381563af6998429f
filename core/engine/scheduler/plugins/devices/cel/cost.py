"""An upper bound on what a checked CEL expression can cost, found without running it.

The library limits loop iterations and nesting, but not the size of values: a few nested `cel.bind`
or `replace` calls would fill the memory. The API server refuses such expressions the same way.
"""

from collections import defaultdict
from typing import NamedTuple

_MOST_WORK = 200_000_000
_LARGEST_VALUE = 1_000_000

# Field numbers of cel.expr.CheckedExpr and what it holds.
_ANY_VALUE, _TYPES, _ROOT = 2, 3, 4
_ID, _CONSTANT, _NAME, _SELECT, _CALL, _LIST, _MAP = 2, 3, 4, 5, 6, 7, 8
_LOOP = 9
_PRIMITIVE, _NUMBERS_AND_BOOL = 3, (1, 2, 3, 4)


class _Message:
    """Just enough of the protobuf wire format to walk the library's syntax tree."""

    def __init__(self, data: bytes) -> None:
        self.numbers: dict[int, int] = {}
        self.chunks: dict[int, list[bytes]] = defaultdict(list)
        position = 0
        while position < len(data):
            tag, position = _varint(data, position)
            if tag & 7 == 0:
                self.numbers[tag >> 3], position = _varint(data, position)
                continue
            length, position = _varint(data, position) if tag & 7 == 2 else (8, position)
            self.chunks[tag >> 3].append(data[position : position + length])
            position += length

    def has(self, number: int) -> bool:
        return bool(self.chunks[number])

    def bytes_at(self, number: int) -> bytes:
        return b"".join(self.chunks[number])

    def one(self, number: int) -> "_Message":
        return _Message(self.bytes_at(number))

    def each(self, number: int) -> list["_Message"]:
        return [_Message(chunk) for chunk in self.chunks[number]]


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[position]
        value, shift, position = value | (byte & 127) << shift, shift + 7, position + 1
        if byte < 128:
            return value, position


class _Size(NamedTuple):
    total: int  # bytes and elements, at every depth
    widest: int  # the length of the longest string, list or map in it


_SCALAR = _Size(1, 1)
_DEVICE = _Size(4096, 64)
_Scope = dict[bytes, _Size]


class _Estimate:
    def __init__(self, checked: _Message) -> None:
        self.work = 0
        self.largest = 0
        self._scalars = {
            entry.numbers.get(1)
            for entry in checked.each(_TYPES)
            if entry.one(2).numbers.get(_PRIMITIVE) in _NUMBERS_AND_BOOL
        }

    def size(self, node: _Message, scope: _Scope, times: int) -> _Size:
        size = self._measure(node, scope, times)
        if node.numbers.get(_ID) in self._scalars:
            size = _SCALAR
        self.work += times
        self.largest = max(self.largest, size.total)
        return size

    def _measure(self, node: _Message, scope: _Scope, times: int) -> _Size:
        if node.has(_CONSTANT):
            length = len(node.bytes_at(_CONSTANT))
            return _Size(length, length)
        if node.has(_NAME):
            return scope.get(node.one(_NAME).bytes_at(1), _DEVICE)
        if node.has(_SELECT):
            return self.size(node.one(_SELECT).one(1), scope, times)
        if node.has(_CALL):
            return self._call(node.one(_CALL), scope, times)
        if node.has(_LOOP):
            return self._loop(node.one(_LOOP), scope, times)
        parts = node.one(_LIST).each(1)
        for entry in node.one(_MAP).each(2):
            parts += entry.each(3) + entry.each(4)
        sizes = [self.size(part, scope, times) for part in parts]
        return _Size(1 + sum(s.total for s in sizes), max([len(sizes), *(s.widest for s in sizes)]))

    def _call(self, call: _Message, scope: _Scope, times: int) -> _Size:
        name = call.bytes_at(2).decode()
        sizes = [self.size(part, scope, times) for part in call.each(1) + call.each(3)] or [_SCALAR]
        total, widest = sum(s.total for s in sizes), max(s.widest for s in sizes)
        if name in ("_[_]", "_[?_]", "_?._"):
            return sizes[0]
        compares_pairs = name.startswith("sets.") or name in ("matches", "find", "findAll")
        self.work += times * total * (widest if compares_pairs else 1)
        match name:
            case "_+_":
                return _Size(total, sum(s.widest for s in sizes))
            case "replace":
                length = (sizes[0].widest + 1) * _widest(sizes[2:])
            case "join":
                length = sizes[0].total + sizes[0].widest * _widest(sizes[1:])
            case "format":
                length = 8 * total + 300 * sizes[0].widest
            case "string" | "strings.quote" | "getEscapedPath" | "quantity":
                length = 3 * widest + 200
            case "cel.@mapInsert":
                return _Size(total, widest)
            case _:
                return _Size(max(s.total for s in sizes), widest)
        return _Size(length, length)

    def _loop(self, loop: _Message, scope: _Scope, times: int) -> _Size:
        """Every macro is such a loop; `cel.bind` is one over nothing."""
        over = self.size(loop.one(2), scope, times)
        result = self.size(loop.one(4), scope, times)
        gathered = loop.bytes_at(3)
        if over.widest:
            inner = {**scope, loop.bytes_at(1): over, loop.bytes_at(8): over, gathered: _Size(0, 0)}
            step = self.size(loop.one(6), inner, times * over.widest)
            result = _Size(result.total + step.total * over.widest, max(over.widest, step.widest))
        return self.size(loop.one(7), {**scope, gathered: result}, times)


def _widest(sizes: list[_Size]) -> int:
    return max([1, *(size.widest for size in sizes)])


def is_affordable(serialized: bytes) -> bool:
    checked = _Message(serialized).one(_ANY_VALUE)
    estimate = _Estimate(checked)
    estimate.size(checked.one(_ROOT), {}, 1)
    return estimate.work <= _MOST_WORK and estimate.largest <= _LARGEST_VALUE
