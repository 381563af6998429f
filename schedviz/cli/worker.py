"""`schedviz worker`: more capacity for a server, on any machine that reaches its stores."""

import os
import threading
from typing import Annotated

import typer

from schedviz.startup import open_database

DEFAULT_PROCESSES = max(2, min(4, os.cpu_count() or 2))
_SHORT_PROCESSES = 2


def queue_processes(runs: int) -> dict[str, int]:
    from django.conf import settings

    return {settings.RUNS_QUEUE: runs, settings.SHORT_QUEUE: min(runs, _SHORT_PROCESSES)}


def command(
    concurrency: Annotated[
        int, typer.Option(min=1, help="Runs to play at once.")
    ] = DEFAULT_PROCESSES,
) -> None:
    """Play runs for the server that shares DATABASE_URL and REDIS_URL, or the data folder."""
    open_database()

    from schedviz.presence import announced
    from schedviz.supervisor import supervised_workers

    with announced(concurrency), supervised_workers(queue_processes(concurrency)):
        print(f"schedviz worker is playing up to {concurrency} runs at once", flush=True)
        threading.Event().wait()
