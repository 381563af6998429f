"""Which selectors match a pod, and which pods a selector, without trying every pair."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from core.engine.kube.pod import Pod
from core.engine.kube.selectors import Selector

K = TypeVar("K", bound=Hashable)
_Slot = tuple[str, ...]  # a namespace alone, or with a label's key and value


class Matcher(Generic[K]):
    def __init__(self) -> None:
        self._labels: dict[str, dict[str, str]] = {}  # by pod key
        self._pods: defaultdict[_Slot, dict[str, None]] = defaultdict(dict)
        self._selectors: defaultdict[_Slot, dict[K, Selector]] = defaultdict(dict)
        self._slots: dict[K, list[_Slot]] = {}

    def add_pod(self, pod: Pod) -> None:
        key = pod.key
        self._labels[key] = pod.metadata.labels
        for slot in _slots_of(pod):
            self._pods[slot][key] = None

    def remove_pod(self, pod: Pod) -> None:
        key = pod.key
        if self._labels.pop(key, None) is not None:
            for slot in _slots_of(pod):
                self._pods[slot].pop(key, None)

    def add_selector(self, name: K, namespace: str, selector: Selector) -> list[str]:
        """Returns the keys of the pods that it matches."""
        self.remove_selector(name)
        choices: list[list[_Slot]] = [
            [(namespace, each.key, value) for value in dict.fromkeys(each.values)]
            for each in selector.requirements
            if each.operator == "In"
        ]
        slots = self._slots[name] = min(choices, key=self._crowd, default=[(namespace,)])
        for slot in slots:
            self._selectors[slot][name] = selector
        keys = (key for slot in slots for key in self._pods.get(slot, ()))
        return [key for key in keys if selector.matches(self._labels[key])]

    def remove_selector(self, name: K) -> None:
        for slot in self._slots.pop(name, ()):
            del self._selectors[slot][name]

    def selectors_of(self, pod: Pod) -> list[K]:
        return [
            name
            for slot in _slots_of(pod)
            if slot in self._selectors
            for name, selector in self._selectors[slot].items()
            if selector.matches(pod.metadata.labels)
        ]

    def _crowd(self, slots: list[_Slot]) -> int:
        return sum(len(self._pods.get(s, ())) + len(self._selectors.get(s, ())) for s in slots)


def _slots_of(pod: Pod) -> Iterator[_Slot]:
    namespace = pod.metadata.namespace
    yield (namespace,)
    for key, value in pod.metadata.labels.items():
        yield namespace, key, value
