"""The order in which nodes are searched: one from each zone in turn."""

from itertools import chain, zip_longest

import numpy as np

from core.engine.kube.node import BETA_REGION_LABEL, BETA_ZONE_LABEL, REGION_LABEL, ZONE_LABEL, Node
from core.engine.trace.vocabulary import Ints

_Zone = tuple[str, str]


class NodeOrder:
    def __init__(self) -> None:
        self.rows: Ints = np.zeros(0, np.int64)
        self.twice: Ints = self.rows  # so that a search that wraps round is one slice
        self._zones: dict[_Zone, dict[int, None]] = {}
        self._zone_of: dict[int, _Zone] = {}
        self._membership_changed = False

    def set(self, row: int, node: Node | None) -> None:
        before, after = self._zone_of.get(row), node and _zone(node)
        if before == after:
            return
        self._membership_changed |= before is None or after is None
        if before is not None:
            del self._zones[before][row], self._zone_of[row]
            if not self._zones[before]:
                del self._zones[before]
        if after:
            self._zones.setdefault(after, {})[row] = None
            self._zone_of[row] = after

    def refresh(self) -> None:
        """As upstream, a node's move to another zone shows only once a node comes or goes."""
        if self._membership_changed and self._zone_of.keys() != {*self.rows.tolist()}:
            in_turn = chain.from_iterable(zip_longest(*self._zones.values()))
            self.rows = np.array([row for row in in_turn if row is not None], np.int64)
            self.twice = np.concatenate((self.rows, self.rows))
        self._membership_changed = False


def _zone(node: Node) -> _Zone:
    labels = node.metadata.labels
    return (
        labels.get(BETA_REGION_LABEL, labels.get(REGION_LABEL, "")),
        labels.get(BETA_ZONE_LABEL, labels.get(ZONE_LABEL, "")),
    )
