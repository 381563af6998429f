"""A large cluster as kubectl prints it, with all the fields that a real one is padded with."""

import json
import textwrap

import yaml

from tests.benchmarks.workloads import NODES

_NUMBER, _APP, _NODE, _TIME = "XNUMBERX", "XAPPX", "XNODEX", "XTIMEX"
_UID = f"3f2a9c10-5b7e-4d21-9a60-{_NUMBER}"


def _conditions(*kinds, **more):
    return [{"lastTransitionTime": _TIME, "status": "True", "type": k, **more} for k in kinds]


def _node():
    name = f"node-{_NODE}"
    size = {"cpu": "15890m", "ephemeral-storage": "76224326324", "memory": "61Gi", "pods": "110"}
    labels = {
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "topology.kubernetes.io/zone": "zone-a",
    }
    images = [
        {
            "names": [f"registry.example/base-{n}@sha256:{'a' * 64}", f"base-{n}:1"],
            "sizeBytes": 10**8,
        }
        for n in range(20)
    ]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"creationTimestamp": _TIME, "labels": labels, "name": name, "uid": _UID},
        "spec": {"podCIDR": "10.0.0.0/24", "providerID": f"example://{name}"},
        "status": {
            "allocatable": size,
            "capacity": dict(size),
            "conditions": _conditions("Ready", message="kubelet is posting ready status"),
            "images": images,
            "nodeInfo": {"kubeletVersion": "v1.34.3", "operatingSystem": "linux"},
        },
    }


def _pod(cpu="200m", placed=True):
    def resources():
        return {"limits": {"memory": "1Gi"}, "requests": {"cpu": cpu, "memory": "512Mi"}}

    def probe():
        return {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 10}

    app, token = f"app-{_APP}", f"kube-api-access-{_NUMBER}"
    container = {
        "env": [{"name": f"SETTING_{n}", "value": f"value-{n}"} for n in range(6)],
        "image": f"registry.example/{app}:1",
        "imagePullPolicy": "IfNotPresent",
        "livenessProbe": probe(),
        "name": "main",
        "ports": [{"containerPort": 8080, "protocol": "TCP"}],
        "readinessProbe": probe(),
        "resources": resources(),
        "terminationMessagePath": "/dev/termination-log",
        "volumeMounts": [{"mountPath": "/var/run/secrets", "name": token, "readOnly": True}],
    }
    owner = {"apiVersion": "apps/v1", "controller": True, "kind": "ReplicaSet", "name": f"{app}-5d"}
    sources = [{"serviceAccountToken": {"path": "token"}}, {"configMap": {"name": "root-ca"}}]
    running = {
        "containerID": f"containerd://{_UID}",
        "image": container["image"],
        "name": "main",
        "ready": True,
        "resources": resources(),
        "state": {"running": {"startedAt": _TIME}},
    }
    status = {
        "conditions": _conditions("Initialized", "Ready", "ContainersReady", "PodScheduled"),
        "containerStatuses": [running],
        "phase": "Running",
        "podIP": "10.0.0.1",
        "startTime": _TIME,
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "creationTimestamp": _TIME,
            "labels": {"app": app, "pod-template-hash": "5d"},
            "name": f"{app}-5d-{_NUMBER}" if placed else "large",
            "namespace": "shop",
            "ownerReferences": [owner | {"uid": f"owner-{_APP}"}],
            "uid": _UID,
        },
        "spec": {
            "containers": [container],
            "dnsPolicy": "ClusterFirst",
            **({"nodeName": f"node-{_NODE}"} if placed else {}),
            "priority": 0,
            "schedulerName": "default-scheduler",
            "tolerations": [
                {"effect": "NoExecute", "key": key, "operator": "Exists", "tolerationSeconds": 300}
                for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
            ],
            "volumes": [{"name": token, "projected": {"defaultMode": 420, "sources": sources}}],
        },
        "status": status if placed else {"phase": "Pending"},
    }


def write_dump(path, pods):
    """JSON or YAML, by the suffix. Apps have ten pods; the last pod, shop/large, fits nowhere."""
    models = _node(), _pod(), _pod(cpu="15", placed=False)
    if path.suffix == ".json":
        texts = [textwrap.indent(json.dumps(each, indent=4), " " * 8) for each in models]
        head, between, tail = (
            '{\n"apiVersion": "v1",\n"items": [\n',
            ",\n",
            '\n],\n"kind": "List"\n}',
        )
    else:
        texts = [yaml.dump([each]).replace(_TIME, f'"{_TIME}"') for each in models]
        head, between, tail = "apiVersion: v1\nitems:\n", "", "kind: List\n"
    with path.open("w") as file:
        for n in range(NODES + pods):
            text = texts[(n >= NODES) + (n == NODES + pods - 1)]
            time = f"2025-03-{1 + n % 28:02}T{n % 24:02}:{n % 59:02}:{n % 53:02}Z"
            values = {_NUMBER: f"{n:012x}", _APP: n // 10, _NODE: n % NODES, _TIME: time}
            for mark, value in values.items():
                text = text.replace(mark, str(value))
            file.write((between if n else head) + text)
        file.write(tail)
    return path
