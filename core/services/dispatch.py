"""Hands runs to the broker. A message is a hint: housekeeping sends again what went missing."""

import logging
from contextlib import suppress

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models.functions import Now
from django.utils.module_loading import import_string
from kombu.exceptions import ChannelError, OperationalError

from core.models import Run, Status

logger = logging.getLogger(__name__)

# By name, because tasks import services. Each is given a run's id, and may be given it twice.
EXECUTE = "core.tasks.runs.execute_run"
FOLLOW_UPS: tuple[str, ...] = ("core.tasks.findings.find_findings",)
_KILL_AFTER_LIMIT_S = 60  # for a process too stuck to enforce its own limit


def dispatch(run_id: int, status: str) -> bool:
    """Send a queued run its task, or a finished one its follow-ups. False: the broker is down."""
    try:
        if status == Status.QUEUED:
            time_limit = int(settings.RUN_TIME_LIMIT_S) + _KILL_AFTER_LIMIT_S
            import_string(EXECUTE).apply_async(
                [run_id], queue=settings.RUNS_QUEUE, time_limit=time_limit
            )
        else:
            for task in FOLLOW_UPS:
                import_string(task).apply_async([run_id])
    except (OperationalError, ChannelError, OSError) as error:
        logger.warning("the broker is down; will retry: %s", error, extra={"run": run_id})
        return False
    with suppress(DatabaseError):  # then it is sent once more, which does no harm
        Run.objects.filter(pk=run_id, status=status).update(dispatched_at=Now())
    return True
