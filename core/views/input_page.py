"""What became of a run's input: read, ignored, dropped and missing."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from core.services.uploads import report_of
from core.views.cursor import read_cursor, render_run
from core.views.forms import stored_clusters
from core.views.notes import notes_of

_NOTES = 200


@require_safe
def input_page(request: HttpRequest, run_id: int) -> HttpResponse:
    cursor = read_cursor(request, run_id)
    scenario = cursor.run.scenario
    context = {
        "report": report_of(scenario),
        "notes": notes_of(cursor, _NOTES),
        "cluster": stored_clusters(request).filter(scenarios=scenario).first(),
    }
    return render_run(request, cursor, "input/page.html", context, tab="run_input")
