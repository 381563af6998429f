"""Sorting, paging and filtering, as the tables of a run share them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.core.paginator import Page, Paginator
from django.http import HttpRequest
from numpy.typing import NDArray

from core.engine.kube.selectors import Operator, Requirement, Selector
from core.engine.trace.vocabulary import Ints
from core.views.cursor import Cursor

ROWS = 50
_NAMESPACE_CHOICES = 500
SortKeys = Mapping[str, Callable[[], NDArray[Any]]]

_KEY, _VALUE = r"[A-Za-z0-9][\w./-]*", r"[\w.-]*"
_CLAUSE = re.compile(
    rf"\s*(?:!\s*(?P<absent>{_KEY})|(?P<key>{_KEY})"
    rf"(?:\s*(?P<sign>==|=|!=|>|<)\s*(?P<value>{_VALUE})"
    r"|\s+(?P<word>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?)\s*(?:,|$)",
    re.ASCII,
)
_OPERATORS: dict[str | None, Operator] = {
    None: "Exists",
    "=": "In",
    "==": "In",
    "in": "In",
    "!=": "NotIn",
    "notin": "NotIn",
    ">": "Gt",
    "<": "Lt",
}


@dataclass(frozen=True)
class LabelFilter:
    selector: Selector | None = None
    error: str = ""


def read_text(request: HttpRequest, name: str = "q") -> str:
    # PostgreSQL cannot compare text that holds a NUL.
    return request.GET.get(name, "").replace("\0", "").strip()


def namespace_choices(request: HttpRequest, cursor: Cursor) -> list[str]:
    spaces = cursor.run.objectversions.filter(kind="Namespace").values_list("name", flat=True)
    known = sorted({*cursor.trace.timeline.namespaces[0].values, *spaces})[:_NAMESPACE_CHOICES]
    return sorted({*known, read_text(request, "namespace")} - {""})


def read_labels(request: HttpRequest) -> LabelFilter:
    """A selector as `kubectl -l` takes it. One that cannot be read matches nothing."""
    text, position, requirements = read_text(request, "labels"), 0, []
    while position < len(text):
        clause = _CLAUSE.match(text, position)
        if clause is None:
            problem = (
                f"Cannot read the selector at “{text[position:][:40]}”. "
                "Write it as for kubectl: app=web, tier in (a, b), !canary"
            )
            return LabelFilter(Selector(selects_nothing=True), problem)
        requirements.append(_requirement(clause))
        position = clause.end()
    return LabelFilter(Selector(tuple(requirements)) if requirements else None)


def _requirement(clause: re.Match[str]) -> Requirement:
    if clause["absent"]:
        return Requirement(key=clause["absent"], operator="DoesNotExist")
    comparison = clause["sign"] or clause["word"]
    values = (clause["value"] or clause["values"] or "").split(",") if comparison else []
    return Requirement(
        key=clause["key"], operator=_OPERATORS[comparison], values=tuple(map(str.strip, values))
    )


def read_sort(request: HttpRequest, columns: Mapping[str, object], default: str) -> str:
    """A column's name, after a minus sign for falling order."""
    sort = request.GET.get("sort", "")
    return sort if sort.removeprefix("-") in columns else default


def in_order(numbers: Ints, keys: SortKeys, sort: str) -> Ints:
    """Each key gives an array by number. Ties keep the order that they came in."""
    values = keys[sort.removeprefix("-")]()[numbers]
    return numbers[np.argsort(-values if sort.startswith("-") else values, kind="stable")]


def name_ranks(names: list[str]) -> Ints:
    """Sorts `node-9` before `node-10`."""
    stems = [name.rstrip("0123456789") for name in names]
    order = sorted(range(len(names)), key=lambda at: (stems[at], len(names[at]), names[at]))
    return np.argsort(np.array(order, np.int64))


def paged(request: HttpRequest, rows: Any) -> "Page[Any]":
    return Paginator(rows, ROWS).get_page(request.GET.get("page"))
