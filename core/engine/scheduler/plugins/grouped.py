"""Facts for nodes that fall into a few groups."""

from collections.abc import Callable

import numpy as np

from core.engine.trace.facts import TEXT, Column, Fact
from core.engine.trace.vocabulary import Ints, Table


def fact_by_number(
    rows: Ints, numbers: Ints, words: Callable[[int], str], texts: Table[str]
) -> list[Fact]:
    """One sentence for each distinct number; no Fact if there are no rows."""
    if not len(rows):
        return []
    values, firsts, groups = np.unique(numbers, return_index=True, return_inverse=True)
    ids = np.zeros(len(values), np.int64)
    # In the order of the rows: the numbers themselves may depend on what the cache computed ahead.
    for group in firsts.argsort().tolist():
        ids[group] = texts.id_of(words(int(values[group])))
    return [Fact(rows, (Column(TEXT, ids[groups]),))]
