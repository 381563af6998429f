"""What the pages about pods, attempts and events share."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest

from core.engine.trace.records import AnyRecord
from core.engine.trace.vocabulary import Ints
from core.views.cursor import Cursor, whole_number


def require_record(cursor: Cursor, kind: type[AnyRecord], seq: int) -> None:
    if cursor.trace.kind_at(seq) is not kind:
        raise Http404(f"no {kind.__name__} at {seq}")


def page_of(
    request: HttpRequest, items: "range | Ints | QuerySet[Any, int]", size: int
) -> Page[Any]:
    return Paginator(items, size).get_page(request.GET.get("page"))


def asked_node(request: HttpRequest, cursor: Cursor) -> tuple[int | None, str]:
    """The node of "why not this node?", by number from the map or by name from the form."""
    names = cursor.trace.vocabulary.nodes
    typed, number = request.GET.get("why", "").strip(), whole_number(request.GET.get("node"))
    if typed:
        return names.ids.get(typed), typed
    return (number, names[number]) if number is not None and number < len(names) else (None, "")
