"""What is compared in a case with workloads: the pods, counted whenever the cluster has settled.

Names are random and ties fall either way, so pods are counted by their `app` label, image and
state. A node counts only through its `census` label, and a name only in a StatefulSet.
"""

from collections import Counter
from collections.abc import Iterable

from core.engine.trace.records import AnyRecord, ObjectVersion, Operation
from tests.conformance.controlplane import ControlPlane
from tests.conformance.play import settled_states
from tests.conformance.scenario import Json, Scenario


def count(pods: Iterable[Json], places: dict[str, str]) -> dict[str, int]:
    return dict(sorted(Counter(_describe(pod, places) for pod in pods).items()))


def _describe(pod: Json, places: dict[str, str]) -> str:
    labels, node = pod["metadata"].get("labels", {}), pod["spec"].get("nodeName")
    name = labels.get("statefulset.kubernetes.io/pod-name") or labels["app"]
    if pod.get("status", {}).get("phase") == "Succeeded":
        state = "succeeded"
    elif "deletionTimestamp" in pod["metadata"]:
        state = "terminating"
    else:
        state = f"on {places.get(node, 'a node')}" if node else "pending"
    return f"{name} {pod['spec']['containers'][0]['image']} {state}"


def _places(nodes: Iterable[Json]) -> dict[str, str]:
    labels = {node["metadata"]["name"]: node["metadata"].get("labels", {}) for node in nodes}
    return {name: each["census"] for name, each in labels.items() if "census" in each}


def record(scenario: Scenario) -> Json:
    """Each count holds until just before `before`, the next steps' second, or to the end."""
    with ControlPlane() as plane:
        counts = [count(p, _places(plane.items("Node"))) for p in settled_states(plane, scenario)]
    moments = [*sorted(scenario.steps), None]
    return {
        "counts": [{"before": s, "pods": pods} for s, pods in zip(moments, counts, strict=True)]
    }


def difference(recording: Json, records: list[AnyRecord]) -> str | None:
    versions = [record for record in records if isinstance(record, ObjectVersion)]
    for row in recording["counts"]:
        state: dict[str, dict[tuple[str, str], Json]] = {"Pod": {}, "Node": {}}
        for version in versions:
            if row["before"] is not None and version.at_ms >= row["before"] * 1000:
                break
            objects = state.get(version.kind, {})
            objects[version.namespace, version.name] = version.body
            if version.operation is Operation.DELETE:
                del objects[version.namespace, version.name]
        got = count(state["Pod"].values(), _places(state["Node"].values()))
        if got != row["pods"]:
            moment = "at the end" if row["before"] is None else f"before {row['before']}s"
            return f"{moment}: want {row['pods']}, got {got}"
    return None
