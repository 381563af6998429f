"""A question about a finished run, and the answer that a worker found."""

from django.db import models

from core.models.runs import LIVE, Run, Status


class Question(models.TextChoices):
    WHY = "why"  # the subject is a pod's number
    HEADROOM = "headroom"  # a pod's number
    NODES_NEEDED = "nodes-needed"  # a node's number
    COMPARISON = "comparison"  # the other run's id
    MEASURES = "measures"


class Job(models.Model):
    """Whoever may see the run, and the other run if there is one, may read the answer."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="jobs")
    question = models.CharField(max_length=20, choices=Question)
    subject = models.BigIntegerField(default=0)
    other_run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+")

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    doing = models.TextField(blank=True)  # while it runs
    error = models.TextField(blank=True)
    data = models.BinaryField(default=b"")  # compressed JSON

    claim = models.UUIDField(null=True)  # as a run's
    tries = models.IntegerField(default=0)
    queued_at = models.DateTimeField()
    heartbeat_at = models.DateTimeField(null=True)  # while it is queued, when it was last sent

    class Meta:
        constraints = (
            models.UniqueConstraint(
                name="one_job_a_question", fields=("run", "question", "subject")
            ),
        )

    def __str__(self) -> str:
        return f"{self.question} {self.subject} of run {self.run_id}"

    @property
    def is_live(self) -> bool:
        return self.status in LIVE
