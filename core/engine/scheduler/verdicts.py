"""Per-node answers as arrays of small numbers."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from core.engine.scheduler.cluster.columns import grown
from core.engine.trace.status import SUCCESS, Status
from core.engine.trace.vocabulary import Ints, Table, Verdict

_LARGEST_COUNTED_KEY = 2**16


def distinct(numbers: Ints) -> list[int]:
    """The distinct values of an array that has no negative ones, in ascending order."""
    if len(numbers) and numbers[numbers.argmax()] > _LARGEST_COUNTED_KEY:
        return sorted(set(numbers.tolist()))
    values: list[int] = np.bincount(numbers).nonzero()[0].tolist()
    return values


def map_values(numbers: Ints, function: Callable[[int], int]) -> Ints:
    """Apply `function` to an array of small numbers, calling it once a distinct value."""
    values = distinct(numbers)
    results = [function(value) for value in values]
    if not values or values[-1] > _LARGEST_COUNTED_KEY:
        return np.array(results, np.int64)[np.searchsorted(values, numbers)]
    lookup = np.zeros(values[-1] + 1, np.int64)
    lookup[values] = results
    return lookup[numbers]


class VerdictBook(Table[Verdict]):
    """Numbers every verdict that is computed; 0 is a pass.

    The trace numbers only those that it records, so it reads the same whatever the equivalence
    cache has computed ahead.
    """

    def __init__(self, recorded: Table[Verdict]) -> None:
        super().__init__(Verdict("", SUCCESS))
        self._recorded = recorded
        self._recorded_ids: Ints = np.zeros(1, np.int64)

    def number(self, plugin: str, status: Status) -> int:
        return self.id_of(Verdict(plugin, status))

    def for_trace(self, verdicts: Ints, present: list[int]) -> Ints:
        """`present` is `distinct(verdicts)`."""
        if len(self._recorded_ids) < len(self):
            self._recorded_ids = grown(self._recorded_ids, 2 * len(self))
        new = [number for number in present if number and not self._recorded_ids[number]]
        for number in sorted(new, key=lambda number: int((verdicts == number).argmax())):
            self._recorded_ids[number] = self._recorded.id_of(self[number])
        return self._recorded_ids[verdicts]

    def reasons(self, verdicts: Ints) -> Counter[str]:
        """How many nodes gave each reason."""
        counts = np.bincount(verdicts)
        reasons: Counter[str] = Counter()
        for number in counts.nonzero()[0].tolist():
            for reason in self[number].status.reasons:
                reasons[reason] += int(counts[number])
        return reasons


def joined_errors(errors: list[str]) -> str:
    """Several errors as one message, in upstream's form."""
    return f"[{', '.join(errors)}]" if len(errors) > 1 else "".join(errors)


def filter_failure(plugin: str, status: Status) -> str:
    return f'running "{plugin}" filter plugin: {status.message}'


def unavailable_message(cluster_size: int, reasons: Counter[str] | str, suffix: str = "") -> str:
    """The text of FailedScheduling, from a histogram of reasons or from PreFilter's message."""
    if not isinstance(reasons, str):
        reasons = ", ".join(sorted(f"{count} {text}" for text, count in reasons.items() if count))
    parts = (f"0/{cluster_size} nodes are available:", reasons and f"{reasons}.", suffix)
    return " ".join(filter(None, parts))
