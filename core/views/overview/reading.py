"""Records as they stood at the cursor."""

from collections.abc import Iterable

import numpy as np

from core.engine.explain.attempt import concluded
from core.engine.trace.records import Attempt, AttemptEnd, Transition
from core.views.cursor import Cursor


def read_attempts(cursor: Cursor, seqs: Iterable[int], *, evidence: bool = True) -> list[Attempt]:
    """With the outcome of their binding cycles, where that is known by now."""
    attempts = cursor.trace.read(Attempt, seqs, evidence=evidence)
    unfinished = [attempt.seq for attempt in attempts if attempt.result is None]
    rows = cursor.trace.rows(AttemptEnd, cursor.seq)
    ends = cursor.trace.read(AttemptEnd, rows.seq[np.isin(rows.ref, unfinished)])
    end_of = {end.attempt: end for end in ends}
    return [concluded(each, end_of[each.seq]) if each.seq in end_of else each for each in attempts]


def latest_moves(cursor: Cursor, pods: Iterable[int]) -> dict[int, Transition]:
    moves = cursor.trace.read(Transition, cursor.state.moved_at[list(pods)])
    return {move.pod: move for move in moves}
