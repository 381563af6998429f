"""One Celery worker for one queue: `python -m schedviz.queue_worker QUEUE PROCESSES`.

Only `schedviz.supervisor` starts it, as the leader of a new process group.
"""

import os
import signal
import sys
import threading

from schedviz.celery import app


def _die_with_the_supervisor() -> None:
    """Standard input is a pipe that closes however the supervisor ends, SIGKILL included."""
    os.read(0, 1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    queue, processes = sys.argv[1:]
    threading.Thread(target=_die_with_the_supervisor, daemon=True).start()
    app.start(
        [
            "--quiet",
            "--skip-checks",
            "worker",
            f"--queues={queue}",
            f"--concurrency={processes}",
            f"--hostname={queue}-{os.getpid()}@%h",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )
