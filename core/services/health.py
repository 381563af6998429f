"""Whether the stores answer, and which workers are alive."""

import logging
from collections.abc import Callable
from datetime import timedelta

import redis
from django.conf import settings
from django.db import DatabaseError
from django.db.models import QuerySet
from django.utils import timezone

from core.models.workers import Worker

logger = logging.getLogger(__name__)

WORKER_BEAT_SECONDS = 10
_WORKER_SILENCE = timedelta(seconds=3 * WORKER_BEAT_SECONDS)


def check_stores() -> dict[str, bool]:
    probes: dict[str, Callable[[], object]] = {"database": Worker.objects.exists}
    if settings.REDIS_URL:
        probes["redis"] = _ping_redis
    return {name: _answers(name, probe) for name, probe in probes.items()}


def _answers(name: str, probe: Callable[[], object]) -> bool:
    try:
        probe()
    except (DatabaseError, redis.RedisError) as error:
        logger.warning("a store does not answer", extra={"store": name, "reason": str(error)})
        return False
    return True


def _ping_redis() -> None:
    with redis.from_url(settings.REDIS_URL, socket_connect_timeout=2, socket_timeout=2) as client:
        client.ping()


def note_worker(name: str, slots: int) -> None:
    now = timezone.now()
    Worker.objects.update_or_create(name=name, defaults={"slots": slots, "seen_at": now})
    Worker.objects.filter(seen_at__lt=now - _WORKER_SILENCE).delete()


def forget_worker(name: str) -> None:
    Worker.objects.filter(name=name).delete()


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gte=timezone.now() - _WORKER_SILENCE)
