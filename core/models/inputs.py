"""What runs are made from. Only scrubbed documents are stored, never the uploaded text."""

from django.db import models

from core.models.owned import Owned


class Cluster(Owned):
    """The objects of time zero. One cluster can start many scenarios."""

    digest = models.CharField(max_length=64)
    nodes = models.IntegerField()
    pods = models.IntegerField()
    report = models.JSONField(default=dict)  # an InputReport
    # False once it is deleted while runs still need it; it then goes with the last of them.
    listed = models.BooleanField(default=True)


class Scenario(Owned):
    """What happens to a cluster: the Scenario document, a configuration, and any more objects."""

    cluster = models.ForeignKey(Cluster, models.PROTECT, null=True, related_name="scenarios")
    description = models.TextField(blank=True)
    seed = models.BigIntegerField(default=0)
    digest = models.CharField(max_length=64)  # of the cluster's documents and its own
    report = models.JSONField(default=dict)  # an InputReport
    notes = models.JSONField(default=list)  # InputNotes
    has_nodes = models.BooleanField(default=True)


class Documents(models.Model):
    """Compressed JSON, in a table of its own so that listing clusters never reads it."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, null=True, related_name="+")
    scenario = models.OneToOneField(Scenario, models.CASCADE, null=True, related_name="+")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Documents {self.pk}"
