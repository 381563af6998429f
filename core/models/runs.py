"""One simulation of a scenario. A worker holds it by a claim in this row; tasks only prompt."""

from django.db import models

from core.models.inputs import Scenario
from core.models.owned import Owned


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"


LIVE = (Status.QUEUED, Status.RUNNING)


class Run(Owned):
    scenario = models.ForeignKey(Scenario, models.PROTECT, related_name="runs")
    seed = models.BigIntegerField(default=0)
    use_cache = models.BooleanField(default=True)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="branches")
    branch_seq = models.IntegerField(null=True)  # up to here its past is the parent's
    listed = models.BooleanField(default=True)  # False: shown through something else, as a sweep
    input_digest = models.CharField(max_length=64)
    engine_version = models.CharField(max_length=50)
    trace_version = models.IntegerField()

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    error = models.TextField(blank=True)  # why it failed
    outcome = models.JSONField(null=True)  # a trace.records.Outcome, once finished
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    # How far the stored trace goes. These change in the same transaction as the trace.
    last_seq = models.IntegerField(default=0)
    at_ms = models.BigIntegerField(default=0)
    progress = models.FloatField(default=0)  # an estimate, from 0 to 1
    node_count = models.IntegerField(default=0)
    pod_count = models.IntegerField(default=0)
    bound_count = models.IntegerField(default=0)
    pending_count = models.IntegerField(default=0)
    attempt_count = models.IntegerField(default=0)

    # New whenever a worker takes the run. Only its holder may write, and it names this trace.
    claim = models.UUIDField(null=True)
    tries = models.IntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)
    heartbeat_at = models.DateTimeField(null=True)
    # When the broker accepted what the run needs next: to be played, or to be examined.
    dispatched_at = models.DateTimeField(null=True)

    class Meta(Owned.Meta):
        constraints = (
            models.CheckConstraint(
                name="failed_run_has_reason",
                condition=~models.Q(status=Status.FAILED, error=""),
            ),
        )

    @property
    def is_live(self) -> bool:
        return self.status in LIVE
