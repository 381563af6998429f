"""Pods that belong together: those of one workload, or bare pods numbered under one name."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from core.engine.trace.timeline import Timeline
from core.engine.trace.vocabulary import Ints, Table


class Family(NamedTuple):
    namespace: str
    workload: str  # `Kind/name`, or "" for bare pods
    pattern: str  # of the names of bare pods: `web-*`, or one whole name

    @property
    def stem(self) -> str:
        return self.pattern.removesuffix("*")

    @property
    def label(self) -> str:
        return self.workload.partition("/")[2] or self.pattern


class Families:
    def __init__(self, timeline: Timeline) -> None:
        table: Table[tuple[str, str, str]] = Table()
        numbers = [
            table.id_of((pod.namespace, pod.workload, "" if pod.workload else _pattern(pod.name)))
            for pod in timeline.tables.pods
        ]
        #: For each pod, its family's position in `all`.
        self.numbers = np.array(numbers, np.int64)
        self.all = [Family(*each) for each in table.values]

    def largest(self, pods: Ints, limit: int) -> list[tuple[Family, Ints]]:
        """The families with the most of `pods`, each with its share of them in the given order."""
        numbers = self.numbers[pods]
        sizes = np.bincount(numbers)
        ranked = np.argsort(-sizes, kind="stable")[: min(limit, np.count_nonzero(sizes))]
        return [(self.all[number], pods[numbers == number]) for number in ranked.tolist()]


_known: WeakKeyDictionary[Timeline, Families] = WeakKeyDictionary()


def families_of(timeline: Timeline) -> Families:
    if timeline not in _known:
        _known[timeline] = Families(timeline)
    return _known[timeline]


def _pattern(name: str) -> str:
    stem = name.rstrip("0123456789")
    return name if stem == name else f"{stem}*"
