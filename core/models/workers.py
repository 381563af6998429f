from django.db import models


class Worker(models.Model):
    """A `schedviz serve` or `schedviz worker` process that plays runs, as last heard from."""

    name = models.CharField(max_length=300, unique=True)
    slots = models.PositiveIntegerField()  # runs that it plays at once
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
