"""ReplicaSets and ReplicationControllers. Follows the ReplicaSet controller of Kubernetes 1.34."""

from collections.abc import Iterable

from core.engine.kube.meta import find_condition
from core.engine.kube.pod import Pod
from core.engine.kube.workloads import ReplicaSet, ReplicationController
from core.engine.simulation.controllers.ownership import owner_of
from core.engine.simulation.controllers.workloads.family import Families
from core.engine.simulation.controllers.workloads.reconciler import Reconciler

_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
# Ranking all pods for each one that goes would be quadratic, so in a larger set one ranking serves
# for a twentieth of them.
_MOST_RANKED_AFRESH, _SHARE_PER_RANKING = 100, 20


class ReplicaSetReconciler(Reconciler[ReplicaSet | ReplicationController]):
    _ranked: list[str]  # ready pods, the next to go last

    def adopt_input(self) -> None:
        self._ranked = []
        spec, status = self.workload.spec, self.workload.status
        # A set that a quota holds back stays short of its replicas.
        failure = find_condition(status.conditions, "ReplicaFailure")
        counted = spec.replicas if failure and failure.status == "True" else status.replicas
        self.brood.unseen += self.dumped.unseen(self.workload, counted, len(self.brood.active))

    def reconcile(self, touched: list[Pod], is_respecified: bool) -> None:
        brood, workload = self.brood, self.workload
        brood.unseen = min(brood.unseen, max(0, workload.spec.replicas - len(brood.active)))
        missing = workload.spec.replicas - len(brood.active) - brood.unseen
        if missing > 0:
            self._ranked.clear()
            self.factory.check_room(workload, "replicas", missing)
            if model := self.factory.model(workload, workload.raw["spec"]["template"], {}):
                for _ in range(missing):
                    self.factory.add(workload, model)
        elif missing < 0:
            for name in self._surplus(-missing):
                self.delete(brood.pods[name])

    def _surplus(self, count: int) -> list[str]:
        brood = self.brood
        if count >= len(brood.active):
            return list(brood.active)
        chosen = dict.fromkeys(self._rank(brood.unready)[-count:][::-1])
        while len(chosen) < count:
            if not self._ranked:
                is_large = len(brood.active) > _MOST_RANKED_AFRESH
                ahead = len(brood.active) // _SHARE_PER_RANKING if is_large else 0
                ranked = self._rank(name for name in brood.ready_ms if name not in chosen)
                self._ranked = ranked[len(chosen) - count - ahead :]
            if (name := self._ranked.pop()) in brood.ready_ms:
                chosen[name] = None
        return list(chosen)

    def _rank(self, names: Iterable[str]) -> list[str]:
        """The pod that goes first comes last."""
        brood, parent = self.brood, owner_of(self.workload)
        related = self.world.shared(Families).children.get(parent, ()) if parent else ()
        crowds = [self.roster.broods[key].per_node for key in related] or [brood.per_node]

        def dispensability(name: str) -> tuple[bool, bool, int, int, int, str]:
            pod = brood.pods[name]
            return (
                not pod.node_name,
                name in brood.unready and pod.status.phase != "Running",
                -_deletion_cost(pod),
                sum(crowd[pod.node_name] for crowd in crowds),
                brood.ready_ms.get(name, 0),
                pod.metadata.creation_timestamp or "~",  # Those made in the run are the newest.
            )

        return sorted(names, key=dispensability)


def _deletion_cost(pod: Pod) -> int:
    try:
        return int(pod.metadata.annotations.get(_DELETION_COST, 0))
    except ValueError:
        return 0
