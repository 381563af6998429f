"""Small manifests, and a run whose pods can be asked about."""

import json

from core.engine.kube.pod import Pod
from core.engine.scenario.load import load_text
from core.engine.simulation.run import Simulation
from core.engine.trace.records import Notice, ObjectVersion, Operation


def pod_spec(cpu="100m", **fields):
    container = {"name": "main", "image": "v1", "resources": {"requests": {"cpu": cpu}}}
    return {"containers": [container], **fields}


def pod(name, spec=None, **metadata):
    metadata = {"name": name, **metadata}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec or pod_spec()}


def workload(kind, name="web", pods=None, annotations=None, **spec):
    labels = {"app": name}
    metadata = {"labels": labels, "annotations": annotations or {}}
    spec["template"] = {"metadata": metadata, "spec": pods or pod_spec()}
    if kind == "Job":
        spec["template"]["spec"]["restartPolicy"] = "Never"
    else:
        spec["selector"] = {"matchLabels": labels}
    version = "batch/v1" if kind == "Job" else "apps/v1"
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def budget(name="web", status=None, **spec):
    spec["selector"] = {"matchLabels": {"app": name}}
    head = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}}
    return {**head, "spec": spec, "status": status}


def taint_step(at, node, *taints):
    return {
        "at": at,
        "patch": {"kind": "Node", "name": node, "merge": {"spec": {"taints": taints}}},
    }


class Run:
    """On nodes n-0, n-1 and so on, in zones a and b by turns."""

    def __init__(self, *objects, nodes=2, **spec):
        zones = {"topology.kubernetes.io/zone": ["a", "b"]}
        spec["nodeGroups"] = [{"name": "n", "count": nodes, "cycleLabels": zones}]
        head = {"apiVersion": "schedviz/v1", "kind": "Scenario", "metadata": {"name": "test"}}
        text = "\n".join(map(json.dumps, [*objects, {**head, "spec": spec}]))
        self.simulation = Simulation(load_text(text, "test.json"))
        self.records = [record for batch in self.simulation.batches() for record in batch]
        self.store = self.simulation.store

    @property
    def pods(self):
        return list(self.store.list(Pod))

    def versions(self, kind="Pod"):
        return [r for r in self.records if isinstance(r, ObjectVersion) and r.kind == kind]

    def created(self, kind="Pod"):
        """The second and name of each that the run made."""
        made = [
            v for v in self.versions(kind) if v.operation is Operation.ADD and v.actor != "input"
        ]
        return [(version.at_ms / 1000, version.name) for version in made]

    def first_seen(self, holds):
        """The second at which each pod's body first met a condition, in order of time."""
        seconds = {}
        for version in self.versions():
            if holds(version.body):
                seconds.setdefault(version.pod, (version.at_ms / 1000, version.name))
        return list(seconds.values())

    def terminated(self):
        return self.first_seen(lambda body: "deletionTimestamp" in body["metadata"])

    def finished(self):
        return self.first_seen(lambda body: body.get("status", {}).get("phase") == "Succeeded")

    def notices(self, subject=None, level="warning"):
        notices = [r for r in self.records if isinstance(r, Notice) and r.level == level]
        return [notice.message for notice in notices if subject in (None, notice.subject)]


def seconds(happenings):
    return [second for second, _ in happenings]
