"""The task that plays a run."""

from celery import current_task, shared_task
from django.conf import settings

from core.services.execution import execute


@shared_task(queue=settings.RUNS_QUEUE)
def execute_run(run_id: int) -> None:
    request = current_task.request
    execute(run_id, owns_process=not (request.is_eager or request.called_directly))
