"""The tasks that answer a question about a run, and that play one run of a sweep."""

import gc

from celery import current_task, shared_task

from core.services.whatif import jobs, sweeps


@shared_task
def work_on_job(job_id: int) -> None:
    jobs.work(job_id, owns_process=_in_worker())
    _tidy_up()


@shared_task
def play_sweep_run(run_id: int) -> None:
    sweeps.play_and_measure(run_id, owns_process=_in_worker())
    _tidy_up()


def _in_worker() -> bool:
    return not (current_task.request.is_eager or current_task.request.called_directly)


def _tidy_up() -> None:
    if _in_worker():
        gc.collect()  # a simulation is full of cycles, and must not count against the next one
