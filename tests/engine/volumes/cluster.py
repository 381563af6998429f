"""Storage objects for these tests, and ways to read a run."""

from core.engine.kube.pod import Pod
from core.engine.scenario.load import load_text
from core.engine.scheduler.probe import every_blocker
from core.engine.simulation.run import RunOptions, Simulation
from core.engine.trace.facts import sentences_about
from core.engine.trace.records import Attempt, AttemptEnd, Notice
from tests.support import manifests
from tests.support.manifests import manifest

ZONE = "topology.kubernetes.io/zone"
HOST = "kubernetes.io/hostname"
DRIVER = "disk.example.com"
BOUND = {"pv.kubernetes.io/bind-completed": "yes"}


def with_metadata(obj, **metadata):
    return {**obj, "metadata": {**obj["metadata"], **metadata}}


def dumped(obj):
    return with_metadata(obj, uid=f"uid-of-{obj['kind']}-{obj['metadata']['name']}")


def node(name, zone="a", cpu="4"):
    return manifests.node(name, cpu, **{HOST: name, ZONE: zone})


def pod(name, *claims, **spec):
    volumes = [{"name": c, "persistentVolumeClaim": {"claimName": c}} for c in claims]
    return manifests.pod(name, **{"volumes": volumes, **spec})


def where(key, *values):
    rule = {"key": key, "operator": "In", "values": list(values)}
    return {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}


def storage_class(name="fast", provisioner=DRIVER, mode="WaitForFirstConsumer", **fields):
    fields |= {"provisioner": provisioner, "volumeBindingMode": mode}
    return manifest("StorageClass", name, "storage.k8s.io/v1", **fields)


LOCAL = storage_class("local", "kubernetes.io/no-provisioner")


def claim(name, class_name="fast", size=10, mode="ReadWriteOnce", **spec):
    spec |= {"accessModes": [mode], "resources": {"requests": {"storage": f"{size}Gi"}}}
    return manifest("PersistentVolumeClaim", name, spec={**spec, "storageClassName": class_name})


def volume(name, class_name="local", size=10, reach=None, mode="ReadWriteOnce"):
    spec = {
        "accessModes": [mode],
        "capacity": {"storage": f"{size}Gi"},
        "storageClassName": class_name,
        "csi": {"driver": DRIVER, "volumeHandle": name},
        "nodeAffinity": reach and {"required": reach},
    }
    return manifest("PersistentVolume", name, spec=spec)


def bound(name, reach=None, mode="ReadWriteOnce"):
    wanted = with_metadata(claim(name, "", mode=mode, volumeName=f"{name}-pv"), annotations=BOUND)
    return [volume(f"{name}-pv", "", reach=reach, mode=mode), wanted]


def csi_node(name, limit=None, keys=()):
    driver = {"name": DRIVER, "nodeID": name, "topologyKeys": list(keys)}
    drivers = [{**driver, "allocatable": {"count": limit}}]
    return manifest("CSINode", name, "storage.k8s.io/v1", spec={"drivers": drivers})


def delete(at, kind, name):
    return {"at": at, "delete": {"kind": kind, "name": name, "gracePeriodSeconds": 0}}


def plugin_args(name, **args):
    return {"profiles": [{"pluginConfig": [{"name": name, "args": args}]}]}


class Run:
    def __init__(self, *objects, cache=True, **scenario):
        loaded = load_text(manifests.text_of(*objects, **scenario), "test.yaml")
        self.simulation = Simulation(loaded, RunOptions(cache=cache))
        self.records = [record for batch in self.simulation.batches() for record in batch]
        self.store = self.simulation.store
        self.handle = self.simulation.scheduler.handle

    def pod(self, name):
        return self.store.get(Pod, f"default/{name}")

    def raw(self, kind):
        return {obj.name: obj.raw for obj in self.store.all(kind)}

    def results(self):
        """When each attempt ended, in seconds, and how."""
        ends = [r for r in self.records if isinstance(r, Attempt | AttemptEnd) and r.result]
        return [(end.at_ms / 1000, end.message or end.result) for end in ends]

    def warnings(self):
        return [r.message for r in self.records if isinstance(r, Notice) and r.level == "warning"]

    def blockers(self, name):
        pod = self.pod(name)
        return list(every_blocker(self.simulation.scheduler.profile_for(pod), pod))

    def facts(self, name, node_name):
        """All that stands against the pod on the node, in words."""
        row, blockers = self.handle.nodes.find(node_name), self.blockers(name)
        facts = [fact for blocker in blockers for fact in blocker.facts]
        details = [blocker.detail for blocker in blockers if blocker.detail]
        return details + sentences_about(row, facts, self.handle.texts.values)
