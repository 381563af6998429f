"""The queue's record of one pod, and its backoff."""

from dataclasses import dataclass
from typing import NamedTuple

from core.engine.clock import SECOND_MS
from core.engine.kube.pod import Pod
from core.engine.scheduler.profile import Profile
from core.engine.trace.places import Place
from core.engine.trace.records import Backoff, Transition

# A real scheduler would spin on such a pod while its clock ran on. Ours would stand still.
MOST_QUICK_FAILURES = 20
# A preemption or a failed binding changes the cluster, so either could go on for ever.
MOST_UPHEAVALS = 200


@dataclass(slots=True, eq=False)
class QueuedPod:
    pod: Pod
    number: int
    profile: Profile
    queued_at_ms: int  # on creation, and on each return from a failed attempt
    serial: int  # orders pods that were queued at the same instant
    place: Place | None = None
    attempts: int = 0
    rejections: int = 0
    consecutive_errors: int = 0
    rejectors: tuple[str, ...] = ()
    pending_plugins: tuple[str, ...] = ()  # the rejectors whose Queue skips the backoff
    gate: str = ""
    backoff: Backoff | None = None
    woken: Transition | None = None
    was_flushed: bool = False
    failed_attempt_seq: int = 0  # where its last failed attempt began
    quick_failures: int = 0  # in a row, with no time passing and no change in the cluster
    late_failures: int = 0  # after a node was chosen
    preemptions: int = 0

    @property
    def is_spinning(self) -> bool:
        return self.quick_failures >= MOST_QUICK_FAILURES

    def is_backing_off(self, now_ms: int) -> bool:
        return self.backoff is not None and now_ms < self.backoff.free_at_ms


class BackoffPolicy(NamedTuple):
    initial_ms: int
    max_ms: int

    def after_failure(self, entry: QueuedPod) -> Backoff:
        count = entry.consecutive_errors or entry.rejections
        duration_ms = min(self.initial_ms << min(count - 1, 62), self.max_ms)
        last_second = (entry.queued_at_ms + duration_ms) // SECOND_MS
        free_at_ms = (last_second + 1) * SECOND_MS
        after_errors = entry.consecutive_errors > 0
        return Backoff(count, after_errors, duration_ms, entry.queued_at_ms, free_at_ms)
