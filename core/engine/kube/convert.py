"""Plain documents into typed values, with errors that name the field and its value."""

import re
from typing import Any, TypeVar

import msgspec

from core.engine.errors import NO_VALUE, InputError
from core.engine.kube.quantity import Quantity, parse_quantity

T = TypeVar("T")
_PLACE = re.compile(r"(.*?)(?: - at (`key` in )?`\$(.*)`)?", re.DOTALL)
_SEGMENT = re.compile(r"\.([^.\[]+)|\[(\d+)\]|\[\.\.\.\]")


def convert(document: object, into: type[T]) -> T:
    try:
        return msgspec.convert(document, into, dec_hook=_decode_custom)
    except msgspec.ValidationError as error:
        raise _explain(document, str(error)) from None


def _decode_custom(kind: Any, value: object) -> object:
    """Any other custom type reads itself, with a class method `parse` that raises ValueError."""
    return parse_quantity(value) if kind is Quantity else kind.parse(value)


def _explain(document: object, message: str) -> InputError:
    place = _PLACE.fullmatch(message)
    assert place is not None
    problem = place[1][0].lower() + place[1][1:]
    field = ""
    value: Any = document
    for segment in _SEGMENT.finditer(place[3] or ""):
        key = int(segment[2]) if segment[2] else segment[1] or _offending_key(value, problem)
        field += f"[{key}]" if segment[2] else f".{key}"
        value = value[key]
    # The whole object is no help when one of its fields is missing or unknown.
    shown = NO_VALUE if problem.startswith("object ") else value
    return InputError(problem, field=field.removeprefix("."), value=shown)


def _offending_key(mapping: dict[str, Any], problem: str) -> str:
    """msgspec hides map keys in its paths, so find the first entry that can be at fault."""
    for key, value in mapping.items():
        if "quantity" in problem:
            try:
                parse_quantity(value)
            except ValueError:
                return key
        elif f"got `{_JSON_TYPES.get(type(value))}`" in problem:
            return key
    return next(iter(mapping))


_JSON_TYPES = {
    bool: "bool",
    int: "int",
    float: "float",
    str: "str",
    list: "array",
    dict: "object",
    type(None): "null",
}
