"""Records as they stood at the cursor."""

from collections.abc import Iterable

from core.engine.trace.records import Transition
from core.views.cursor import Cursor


def latest_moves(cursor: Cursor, pods: Iterable[int]) -> dict[int, Transition]:
    moves = cursor.trace.read(Transition, cursor.state.moved_at[list(pods)])
    return {move.pod: move for move in moves}
