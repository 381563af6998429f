"""A scenario's steps, done to a real API server."""

import time

from tests.conformance.controlplane import ApiError, ControlPlane
from tests.conformance.scenario import Json, merge, reference

CORDONED, UNREACHABLE = "node.kubernetes.io/unschedulable", "node.kubernetes.io/unreachable"


class Operator:
    """Does what kubectl would, and what the node controller, which needs kubelets, would add."""

    def __init__(self, plane: ControlPlane) -> None:
        self.plane = plane
        self.failed_nodes: set[str] = set()
        self._to_evict: list[Json] = []
        self._to_uncordon: list[Json] = []

    def perform(self, step: Json) -> None:
        (action,) = step.keys() - {"at", "afterSeq"}
        getattr(self, f"_{action}")(step[action])

    def retry_evictions(self) -> None:
        self._to_evict = [pod for pod in self._to_evict if not self._evict(pod)]

    def lift_timed_cordons(self) -> bool:
        """Whether there were any."""
        cordons, self._to_uncordon = self._to_uncordon, []
        for nodes in cordons:
            self._uncordon(nodes)
        return bool(cordons)

    def _create(self, obj: Json) -> None:
        self.plane.create(obj)

    def _apply(self, obj: Json) -> None:
        try:
            self.plane.create(obj)
        except ApiError as error:
            if error.status != 409:
                raise
            self.plane.patch(reference(obj), obj)

    def _patch(self, patch: Json) -> None:
        self.plane.patch(patch, patch["merge"])

    def _delete(self, delete: Json) -> None:
        if "name" in delete:
            self.plane.delete(delete)
            return
        namespace = delete.get("namespace", "default")
        for obj in self.plane.items(delete["kind"]):
            within = obj["metadata"].get("namespace", namespace) == namespace
            if within and _selects(delete["selector"], obj):
                self.plane.delete({**delete, "name": obj["metadata"]["name"]})

    def _scale(self, scale: Json) -> None:
        field = "parallelism" if scale["kind"] == "Job" else "replicas"
        self.plane.patch(scale, {"spec": {field: scale["replicas"]}})

    def _rollout(self, rollout: Json) -> None:
        change = rollout.get("template", {})
        if images := rollout.get("images"):
            containers = self.plane.get(rollout)["spec"]["template"]["spec"]["containers"]
            updated = [{**c, "image": images.get(c["name"], c["image"])} for c in containers]
            change = merge({"spec": {"containers": updated}}, change)
        restart = {"annotations": {"kubectl.kubernetes.io/restartedAt": str(time.time())}}
        self.plane.patch(rollout, {"spec": {"template": change or {"metadata": restart}}})

    def _cordon(self, nodes: Json) -> None:
        if "for" in nodes:
            self._to_uncordon.append(nodes)
        for node in self._nodes(nodes):
            self.plane.patch(reference(node), {"spec": {"unschedulable": True}})
            self._set_taints(node, CORDONED, ["NoSchedule"])

    def _uncordon(self, nodes: Json) -> None:
        for node in self._nodes(nodes):
            self.plane.patch(reference(node), {"spec": {"unschedulable": None}})
            self._set_taints(node, CORDONED, [])

    def _drain(self, drain: Json) -> None:
        self._cordon(drain)
        for pod in self._pods_on(self._nodes(drain)):
            owners = pod["metadata"].get("ownerReferences", [])
            if all(owner["kind"] != "DaemonSet" for owner in owners):
                self._to_evict.append(pod)
        self.retry_evictions()

    def _fail(self, choice: Json) -> None:
        nodes = self._nodes(choice)
        for node in nodes:
            self.failed_nodes.add(node["metadata"]["name"])
            self._set_taints(node, UNREACHABLE, ["NoSchedule", "NoExecute"])
        for pod in self._pods_on(nodes):
            conditions = [{"type": "Ready", "status": "False"}]
            self.plane.patch(reference(pod), {"status": {"conditions": conditions}})

    def _recover(self, nodes: Json) -> None:
        for node in self._nodes(nodes):
            self.failed_nodes.discard(node["metadata"]["name"])
            self._set_taints(node, UNREACHABLE, [])

    def _nodes(self, choice: Json) -> list[Json]:
        if "name" in choice:
            return [self.plane.get({"kind": "Node", "name": choice["name"]})]
        zone = {"matchLabels": {"topology.kubernetes.io/zone": choice.get("zone")}}
        return [n for n in self.plane.items("Node") if _selects(choice.get("selector", zone), n)]

    def _pods_on(self, nodes: list[Json]) -> list[Json]:
        names = {node["metadata"]["name"] for node in nodes}
        return [pod for pod in self.plane.items("Pod") if pod["spec"].get("nodeName") in names]

    def _set_taints(self, node: Json, key: str, effects: list[str]) -> None:
        taints = [taint for taint in node["spec"].get("taints", []) if taint["key"] != key]
        taints += [{"key": key, "effect": effect} for effect in effects]
        self.plane.patch(reference(node), {"spec": {"taints": taints}})

    def _evict(self, pod: Json) -> bool:
        """Whether the pod is dealt with. A budget refuses with 429, and two budgets with 500."""
        name = pod["metadata"]["name"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        try:
            self.plane.request("POST", self.plane.path(reference(pod)) + "/eviction", eviction)
        except ApiError as error:
            return error.status not in (429, 500)
        return True


def _selects(selector: Json, obj: Json) -> bool:
    if selector.get("matchExpressions"):
        raise ValueError("a recorded step selects by matchLabels only")
    return selector.get("matchLabels", {}).items() <= obj["metadata"].get("labels", {}).items()
