"""The table of cluster events up to the cursor."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from core.views.cursor import read_cursor, render_run
from core.views.tables import listing

_ORDERS = {"time": "seq", "event": "label", "object": "subject", "woken": "woken"}
_STATES = {"Woke a pod": Q(woken__gt=0), "Woke nobody": Q(woken=0)}


@require_safe
def events(request: HttpRequest, run_id: int) -> HttpResponse:
    cursor = read_cursor(request, run_id)
    found = cursor.run.events.filter(
        _STATES.get(request.GET.get("state", ""), Q()), seq__lte=cursor.seq
    )
    if text := listing.read_text(request):
        found = found.filter(Q(label__icontains=text) | Q(subject__icontains=text))
    if namespace := listing.read_text(request, "namespace"):
        found = found.filter(subject__contains=f" {namespace}/")
    sort = listing.read_sort(request, _ORDERS, "-time")
    order = "-" * sort.startswith("-") + _ORDERS[sort.removeprefix("-")]
    context = {
        "page": listing.paged(request, found.order_by(order, "-seq")),
        "sort": sort,
        "states": list(_STATES),
        "namespaces": listing.namespace_choices(request, cursor),
    }
    return render_run(request, cursor, "tables/events.html", context, tab="run_events")
