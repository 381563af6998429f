"""One scenario, played under several configurations and seeds."""

from django.db import models

from core.models.owned import Owned
from core.models.runs import Run


class Sweep(Owned):
    base = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="sweeps")
    configurations = models.JSONField()  # their names, in order
    seeds = models.IntegerField()  # how many each is played with


class SweepRun(models.Model):
    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="in_sweep")
    sweep = models.ForeignKey(Sweep, models.CASCADE, related_name="members")
    configuration = models.IntegerField()  # a position in the sweep's list

    def __str__(self) -> str:
        return f"Run {self.pk} of sweep {self.sweep_id}"
