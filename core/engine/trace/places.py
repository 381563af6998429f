"""Where a pod can be, and the one table of moves between those places."""

from enum import StrEnum


class Place(StrEnum):
    ACTIVE = "Active"
    BACKOFF = "Backoff"
    UNSCHEDULABLE = "Unschedulable"
    GATED = "Gated"
    SCHEDULING = "Scheduling"  # popped: its scheduling cycle is running
    WAITING = "Waiting"  # at Permit
    BINDING = "Binding"  # PreBind or Bind takes time
    BOUND = "Bound"
    IGNORED = "Ignored"  # has no node, and no profile will schedule it
    FINISHED = "Finished"  # Succeeded or Failed
    DELETED = "Deleted"


QUEUED = frozenset({Place.ACTIVE, Place.BACKOFF, Place.UNSCHEDULABLE, Place.GATED})
IN_FLIGHT = frozenset({Place.SCHEDULING, Place.WAITING, Place.BINDING})
PENDING = QUEUED | IN_FLIGHT | {Place.IGNORED}

# Anyone may bind, finish or delete a pod, or take its profile away, at any time.
_BY_OTHERS = frozenset({Place.BOUND, Place.IGNORED, Place.FINISHED, Place.DELETED})
_ON_ENTRY = _BY_OTHERS | {Place.ACTIVE, Place.GATED}

MOVES: dict[Place | None, frozenset[Place]] = {
    None: _ON_ENTRY,
    Place.ACTIVE: _BY_OTHERS | {Place.SCHEDULING},
    Place.BACKOFF: _ON_ENTRY | {Place.SCHEDULING},
    Place.UNSCHEDULABLE: _ON_ENTRY | {Place.BACKOFF},
    Place.GATED: _ON_ENTRY | {Place.BACKOFF},
    Place.SCHEDULING: _BY_OTHERS | QUEUED | {Place.WAITING, Place.BINDING},
    Place.WAITING: _BY_OTHERS | QUEUED | {Place.BINDING},
    Place.BINDING: _BY_OTHERS | QUEUED,
    Place.BOUND: _ON_ENTRY,  # a what-if may edit a running pod's node
    Place.IGNORED: _ON_ENTRY - {Place.IGNORED},
    Place.FINISHED: _ON_ENTRY - {Place.FINISHED},
    Place.DELETED: frozenset(),
}
