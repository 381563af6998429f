"""Finding a run for the person who asks, and the moment of it that they are looking at."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.cache import patch_vary_headers

from core.models import Run

_LONGEST_NUMBER = 9  # digits; more would overflow an integer column


@dataclass(frozen=True)
class Cursor:
    run: Run
    seq: int
    pinned: bool  # if not, the page shows the end, or follows the worker


def whole_number(text: str | None) -> int | None:
    """A number from a query string, or None for anything else."""
    if text and text.isascii() and text.isdigit() and len(text) <= _LONGEST_NUMBER:
        return int(text)
    return None


def find_run(request: HttpRequest, run_id: int) -> Run:
    run: Run = get_object_or_404(Run.objects.visible_to(request.user), pk=run_id)
    return run


def cursor_at(run: Run, seq: int | None) -> Cursor:
    return Cursor(run, run.last_seq if seq is None else min(seq, run.last_seq), seq is not None)


def read_cursor(request: HttpRequest, run_id: int) -> Cursor:
    return cursor_at(find_run(request, run_id), whole_number(request.GET.get("at")))


def render_run(
    request: HttpRequest,
    cursor: Cursor,
    template: str,
    context: dict[str, Any],
    tab: str = "",
    status: int = 200,
) -> HttpResponse:
    """A whole page, or only its pane when the page asks again because the cursor moved."""
    pane_only = request.headers.get("HX-Target") == "pane"
    shared = {
        "run": cursor.run,
        "cursor": cursor,
        "tab": tab,
        "editable": cursor.run.is_editable_by(request.user),
        "frame": "run/pane_only.html" if pane_only else "run/frame.html",
    }
    response = render(request, template, shared | context, status=status)
    patch_vary_headers(response, ["HX-Target"])
    return response
