"""Remedies that make room: a smaller request, moving pods away, preemption and another node."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

from core.engine.explain.why.blockers import Blockers, Miss
from core.engine.explain.why.changes import Plan, create, kubectl, restart_pod
from core.engine.explain.why.remedy import Disruption, Remedy
from core.engine.kube.meta import Json
from core.engine.kube.node import CORDON_TAINT, HOSTNAME_LABEL, ZONE_LABEL, Node
from core.engine.kube.pod import Pod
from core.engine.kube.policy import PriorityClass
from core.engine.kube.quantity import counts_bytes, format_amount, to_amounts
from core.engine.kube.requests import NATIVE_RESOURCES
from core.engine.scheduler.cluster.pods import PlacedPod
from core.engine.scheduler.host import Api
from core.engine.scheduler.plugins.resources_fit import needs_of
from core.engine.scheduler.probe import fitting_rows
from core.engine.wording import listed

_MOST_MOVED = 3
_MOST_CONSIDERED = 12
_HIGHEST_USER_PRIORITY = 10**9


def lower_requests(pod: Pod, miss: Miss) -> Iterator[Remedy]:
    needs, overhead = dict(needs_of(pod.spec)), to_amounts(pod.spec.overhead)
    targets = {r: _rounded_down(r, needs[r] - short) for r, short in miss.shortfalls.items()}
    if not targets or "pods" in targets:
        return
    kept = min(target / needs[resource] for resource, target in targets.items())
    # Below a tenth of its request, it would be another workload.
    if kept < 0.1 or any(target <= overhead.get(r, 0) for r, target in targets.items()):
        return
    changes = [
        f"{r} from {format_amount(r, needs[r])} to {format_amount(r, target)}"
        for r, target in targets.items()
    ]
    cuts = {r: (needs[r] - overhead.get(r, 0), t - overhead.get(r, 0)) for r, t in targets.items()}
    title = f"lower the request for {listed(changes)}"
    disruption = Disruption.LOWER_REQUEST + round(40 * (1 - kept))
    yield Remedy(title, disruption, edit=partial(_scale_requests, pod, cuts))


def pods_to_make_room(blockers: Blockers, miss: Miss) -> list[PlacedPod]:
    """The smallest one pod that frees enough and fits elsewhere, else the fewest such pods."""
    holders = blockers.holders(miss)[:_MOST_CONSIDERED]
    movable = [placed for placed in holders if _can_move(blockers, placed)]
    if alone := [placed for placed in movable if _frees_enough([placed], miss)]:
        return alone[-1:]
    groups = (movable[:count] for count in range(2, _MOST_MOVED + 1))
    return next((group for group in groups if _frees_enough(group, miss)), [])


def move(blockers: Blockers, pods: Sequence[PlacedPod]) -> Iterator[Remedy]:
    if 0 < len(pods) <= _MOST_MOVED and all(_can_move(blockers, placed) for placed in pods):
        keys = tuple(placed.pod.key for placed in pods)
        plan = sum((restart_pod(blockers.handle.api, placed.pod) for placed in pods), Plan())
        nodes = list(dict.fromkeys(placed.pod.node_name for placed in pods))
        # Without a cordon, the replacements could take the same room again.
        if open_nodes := [name for name in nodes if not _is_cordoned(blockers.handle.api, name)]:
            grace_s = max(placed.pod.spec.termination_grace_period_seconds for placed in pods)
            cordons = [{"cordon": {"name": name, "for": f"{grace_s + 1}s"}} for name in open_nodes]
            before = Plan(cordons, [kubectl("", "cordon", *open_nodes)])
            plan = before + plan + Plan([], [kubectl("", "uncordon", *open_nodes)])
        title = f"move {listed(keys)} off {listed(nodes)}"
        yield Remedy(title, Disruption.MOVE_POD + 5 * (len(pods) - 1), plan, moves=keys)


def priority_to_beat(blockers: Blockers, miss: Miss) -> int | None:
    """The priority up to which pods would have to go for the pod to fit."""
    holders = blockers.holders(miss)
    for level in sorted({placed.pod.spec.priority for placed in holders}):
        if _frees_enough([p for p in holders if p.pod.spec.priority <= level], miss):
            return level
    return None


def preempt(api: Api, pod: Pod, to_beat: int | None) -> Iterator[Remedy]:
    if to_beat is None or to_beat >= _HIGHEST_USER_PRIORITY:
        return
    if to_beat < pod.spec.priority and pod.spec.preemption_policy != "Never":
        yield Remedy("let it preempt", Disruption.PREEMPT)
        return
    enough = [
        each
        for each in api.list(PriorityClass)
        if to_beat < each.value <= _HIGHEST_USER_PRIORITY and each.preemption_policy != "Never"
    ]
    if enough:
        lowest = min(enough, key=lambda each: each.value)
        name, value, plan = lowest.name, lowest.value, Plan()
    else:
        value = min(max(to_beat, pod.spec.priority) + 1000, _HIGHEST_USER_PRIORITY)
        name = unused_name(api, "PriorityClass", f"priority-{value}")
        head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
        plan = create({**head, "metadata": {"name": name}, "value": value})

    def edit(spec: Json) -> None:
        spec["priorityClassName"] = name
        for admitted in ("priority", "preemptionPolicy"):
            spec.pop(admitted, None)

    yield Remedy(f"raise the priority to {name} ({value})", Disruption.PREEMPT + 5, plan, edit)


def node_like(model: Node, name: str) -> Json:
    """An empty, healthy node with the model's labels, size and taints."""
    labels = dict(model.metadata.labels)
    if HOSTNAME_LABEL in labels:
        labels[HOSTNAME_LABEL] = name
    taints = [
        {"key": t.key, "effect": t.effect} | ({"value": t.value} if t.value else {})
        for t in model.spec.taints
        if t != CORDON_TAINT and not t.key.startswith("node.kubernetes.io/")
    ]
    size = dict(model.raw.get("status", {}).get("allocatable", {}))
    ready = [{"type": "Ready", "status": "True"}]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": taints} if taints else {},
        "status": {"capacity": size, "allocatable": dict(size), "conditions": ready},
    }


def add_node(api: Api, pod: Pod, model: Node, *, new_zone: bool = False) -> Remedy:
    document = node_like(model, unused_name(api, "Node", f"{model.name}-new"))
    size = to_amounts(model.status.allocatable)
    # A little over the request, for the pods that DaemonSets put on every node.
    larger = {
        name: format_amount(name, _with_headroom(name, amount))
        for name, amount in needs_of(pod.spec)
        if amount > size.get(name, 0)
    }
    for sizes in ("capacity", "allocatable"):
        document["status"][sizes] |= larger
    differences = [f"with {listed([f'{v} {k}' for k, v in larger.items()])}"] if larger else []
    if new_zone:
        document["metadata"]["labels"][ZONE_LABEL] = "new-zone"
        differences.append("in a new zone")
    title = f"add a node like {model.name}{', ' * bool(differences)}{' and '.join(differences)}"
    note = "Nodes come from your provider or autoscaler, so there is no kubectl command for this."
    disruption = Disruption.ADD_NODE + 8 * len(larger) + 12 * new_zone
    return Remedy(title, disruption, Plan([{"create": document}], [], [note]))


def _with_headroom(resource: str, amount: int) -> int:
    unit = 1000 if resource == "cpu" else 2**30 if counts_bytes(resource) else 0
    return (amount * 11 // 10 // unit + 1) * unit if unit else amount


def _rounded_down(resource: str, amount: int) -> int:
    unit = 10 if resource == "cpu" else 2**20 if counts_bytes(resource) else 1
    return amount // unit * unit


def _scale_requests(pod: Pod, cuts: dict[str, tuple[int, int]], spec: Json) -> None:
    """Every request shrinks by one factor, so the pod's total does too, however it adds up."""
    typed = {each.name: each.resources for each in pod.spec.containers + pod.spec.init_containers}
    holders = [
        (typed.get(c["name"]), c) for c in spec["containers"] + spec.get("initContainers", [])
    ]
    for current, holder in [*holders, (pod.spec.resources, spec)]:
        for resource, amount in to_amounts(current.requests if current else {}).items():
            if resource in cuts:
                before, after = cuts[resource]
                scaled = amount * after // before
                scaled = _rounded_down(resource, scaled) or scaled
                _set_request(holder.setdefault("resources", {}), resource, scaled)


def _set_request(resources: Json, resource: str, amount: int) -> None:
    written = format_amount(resource, amount)
    resources.setdefault("requests", {})[resource] = written
    limits = resources.get("limits", {})
    # Other resources cannot be overcommitted, so their limit must equal the request.
    if resource in limits and resource not in NATIVE_RESOURCES:
        limits[resource] = written


def _can_move(blockers: Blockers, placed: PlacedPod) -> bool:
    pod, owner = placed.pod, placed.pod.metadata.controller
    if pod.is_terminating or not pod.node_name or (owner and owner.kind in ("DaemonSet", "Node")):
        return False
    return bool((fitting_rows(blockers.profile, pod) != placed.row).any())


def _is_cordoned(api: Api, name: str) -> bool:
    node = api.get(Node, name)
    return node is None or node.spec.unschedulable


def _frees_enough(pods: Sequence[PlacedPod], miss: Miss) -> bool:
    return all(
        sum((p.requests.accounted | {"pods": 1}).get(resource, 0) for p in pods) >= lacking
        for resource, lacking in miss.shortfalls.items()
    )


def unused_name(api: Api, kind: str, wanted: str) -> str:
    names = (wanted if n == 1 else f"{wanted}-{n}" for n in itertools.count(1))
    return next(name for name in names if api.find(kind, name) is None)
