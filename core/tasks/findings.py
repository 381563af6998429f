"""The task that looks for missed wake-ups and wasted retries once a run has finished."""

from celery import shared_task

from core.services.stories.findings import store_findings


@shared_task
def find_findings(run_id: int) -> None:
    store_findings(run_id)
