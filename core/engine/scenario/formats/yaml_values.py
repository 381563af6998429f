"""YAML into plain values, built from libyaml's events so that depth and aliases are bounded."""

from collections.abc import Iterator
from typing import Any

import yaml

from core.engine.errors import InputError, Origin
from core.engine.scenario.formats.scalars import key_text, resolve
from core.engine.scenario.limits import Limits

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_STANDARD_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}


class YamlReader:
    """Reads one file, whole or in pieces. Equal scalars become one shared object."""

    def __init__(self, file: str, limits: Limits) -> None:
        self.file, self.limits = file, limits
        self.item_lines: list[int] = []  # of the entries of the last document's `items`
        self.repeated_keys: list[tuple[str, int]] = []
        self._plain: dict[str, object] = {}
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._expanded = 0
        self._first_line = 1

    def documents(self, text: bytes, first_line: int = 1) -> Iterator[tuple[Any, int]]:
        """Each document of `text` with its line."""
        self._first_line = first_line
        try:
            self._next = _Loader(text).get_event
            self._next()
            while type(self._next()) is yaml.DocumentStartEvent:
                self.item_lines = []
                event = self._next()
                yield self._value(event, 1), self._origin(event).line
                self._next()
        except yaml.MarkedYAMLError as error:
            # Never `str(error)`: it may quote the line, and the line may hold a secret.
            mark = error.problem_mark
            problem = " ".join(filter(None, (error.problem, error.context)))
            origin = Origin(self.file, first_line + (mark.line if mark else 0))
            raise InputError(f"not valid YAML: {problem}", origin=origin) from None
        except yaml.reader.ReaderError as error:
            origin = Origin(self.file, first_line + text.count(b"\n", 0, error.position))
            raise InputError(f"not valid YAML: {error.reason}", origin=origin) from None

    def _origin(self, event: Any) -> Origin:
        return Origin(self.file, self._first_line + event.start_mark.line)

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        value: Any
        if kind is yaml.ScalarEvent:
            value = event.value
            if event.implicit[0] or event.tag in _STANDARD_TAGS:
                if value not in self._plain:
                    self._plain[value] = resolve(value)
                value = self._plain[value]
        elif kind is yaml.AliasEvent:
            return self._alias(event, depth)
        elif depth > self.limits.nesting:
            raise self.limits.exceeded("nesting", self._origin(event))
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth)
        else:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                if depth == 2:
                    self.item_lines.append(self._first_line + item.start_mark.line)
                value.append(self._value(item, depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = (value, *_extent(value))
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._value(event, depth + 1)
            value = self._value(self._next(), depth + 1)
            if type(key) is not str:
                if key is None or isinstance(key, dict | list):
                    hint = " (is this a template that was not rendered?)" if key else ""
                    problem = f"not valid YAML: a key must be text{hint}"
                    raise InputError(problem, origin=self._origin(event))
                key = key_text(key)
            if key == "<<" and getattr(event, "style", "") not in ("'", '"'):
                for base in value if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        problem = "not valid YAML: `<<` takes a mapping or a list of mappings"
                        raise InputError(problem, origin=self._origin(event))
                    inherited = base | inherited
                continue
            if key in mapping:
                self.repeated_keys.append((key, self._origin(event).line))
            mapping[key] = value
        return inherited | mapping if inherited else mapping

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            problem = "not valid YAML: an alias has no finished anchor before it"
            raise InputError(problem, origin=self._origin(event))
        value, size, height = self._anchors[event.anchor]
        self._expanded += size
        if self._expanded > self.limits.alias_expansion:
            raise self.limits.exceeded("alias_expansion", self._origin(event))
        if depth + height - 1 > self.limits.nesting:
            raise self.limits.exceeded("nesting", self._origin(event))
        return value


def _extent(value: object) -> tuple[int, int]:
    """How many values `value` stands for, and how deep they nest. Long text counts as many."""
    if not isinstance(value, dict | list):
        return 1 + (len(value) // 64 if isinstance(value, str) else 0), 0
    inner = [*value, *value.values()] if isinstance(value, dict) else value
    parts = [_extent(each) for each in inner]
    return 1 + sum(size for size, _ in parts), 1 + max((height for _, height in parts), default=0)
