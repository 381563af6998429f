"""Growable columns, and the record of when each row last changed."""

import numpy as np

from core.engine.trace.vocabulary import Ints


class Columns(dict[str, Ints]):
    """int64 columns of one length, by name. A column that was never written is all zeros."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.length = length

    def __missing__(self, name: str) -> Ints:
        column = self[name] = np.zeros(self.length, np.int64)
        return column

    def grow(self, length: int) -> None:
        self.length = length
        for name, column in self.items():
            self[name] = grown(column, length)


class Generations:
    def __init__(self, length: int) -> None:
        self.latest = 0
        self.of_row: Ints = np.zeros(length, np.int64)

    def touch(self, row: int) -> None:
        self.latest += 1
        self.of_row[row] = self.latest

    def grow(self, length: int) -> None:
        self.of_row = grown(self.of_row, length)


def grown(column: Ints, length: int) -> Ints:
    longer = np.zeros(length, np.int64)
    longer[: len(column)] = column
    return longer
