"""What was found in a run's trace after it ended."""

from django.db import models

from core.models.runs import Run


class StoredFindings(models.Model):
    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    data = models.BinaryField()  # an explain.findings.Findings, as JSON
    error = models.TextField(blank=True)  # in place of the data, if they could not be worked out

    def __str__(self) -> str:
        return f"Findings of run {self.pk}"
