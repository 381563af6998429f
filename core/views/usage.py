"""Requested against allocatable, for the nodes at one moment."""

from collections.abc import Iterable
from typing import NamedTuple

from core.engine.trace.state import State
from core.engine.trace.vocabulary import Ints

_LABELS = {"cpu": "CPU", "memory": "Memory", "pods": "Pods", "nvidia.com/gpu": "GPU"}


class Gauge(NamedTuple):
    resource: str
    requested: int
    allocatable: int

    @property
    def label(self) -> str:
        return resource_label(self.resource)

    @property
    def percent(self) -> int | None:
        return round(100 * self.requested / self.allocatable) if self.allocatable else None

    @property
    def free(self) -> int:
        return self.allocatable - self.requested


def resource_label(resource: str) -> str:
    return _LABELS.get(resource) or resource.rpartition("/")[2]


class Usage:
    def __init__(self, state: State) -> None:
        self._state = state
        self._columns: dict[str, tuple[Ints, Ints]] = {}

    def columns(self, resource: str) -> tuple[Ints, Ints]:
        """Requested and allocatable, by node number."""
        if resource not in self._columns:
            state = self._state
            self._columns[resource] = state.requested(resource), state.allocatable(resource)
        return self._columns[resource]

    def total(self, resource: str, nodes: list[int]) -> Gauge:
        # Summed as Python integers: the memory of thousands of nodes can pass int64.
        return Gauge(resource, *(sum(column[nodes].tolist()) for column in self.columns(resource)))

    def gauges(self, node: int, resources: Iterable[str]) -> list[Gauge]:
        return [self.total(resource, [node]) for resource in resources]
