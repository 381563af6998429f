"""Scenarios and comparisons for the tests of stored traces."""

from bisect import bisect_right

import msgspec

from core.engine.scenario.load import load_text
from core.engine.simulation.run import RunOptions, Simulation

# Leaves every kind of record: gates, a wait at Permit, backoff, preemption, and nodes that change.
EVENTFUL = """
apiVersion: v1
kind: Node
metadata: {name: gpu, labels: {pool: gpu}}
spec: {taints: [{key: gpu, value: present, effect: NoSchedule}]}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110", example.com/gpu: "2"}
---
apiVersion: v1
kind: Pod
metadata: {name: resident, namespace: shop, labels: {app: db}}
spec:
  nodeName: gpu
  containers: [{name: c, image: db, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: eventful}
spec:
  description: A little of everything.
  nodeGroups:
    - {name: worker, count: 3, cycleLabels: {topology.kubernetes.io/zone: [a, b]}}
  plugins:
    - name: approval
      podSelector: {matchLabels: {app: train}}
      reserve: [{code: Error, reason: busy}, {code: Success}]
      permit: [{code: Wait, timeout: 10s, allowAfter: 3s}]
  steps:
    - at: 1s
      count: 7
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: web, labels: {app: web}}
        spec:
          containers: [{name: c, image: web, resources: {requests: {cpu: "2", memory: 1Gi}}}]
    - at: 2s
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: train, labels: {app: train}}
        spec:
          schedulingGates: [{name: example.com/quota}]
          containers: [{name: c, image: train, resources: {limits: {example.com/gpu: "1"}}}]
    - at: 3s
      patch: {kind: Pod, name: train, merge: {spec: {schedulingGates: null}}}
    - at: 4s
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: vip}
        spec:
          priorityClassName: urgent
          containers: [{name: c, image: vip, resources: {requests: {cpu: "3"}}}]
    - at: 40s
      patch: {kind: Node, name: gpu, merge: {spec: {taints: null}}}
    - at: 50s
      patch: {kind: Pod, name: web-6, merge: {metadata: {labels: {app: old}}}}
    - at: 60s
      delete: {kind: Pod, name: resident, namespace: shop, gracePeriodSeconds: 0}
    - at: 70s
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: resident, namespace: shop}
        spec: {containers: [{name: c, image: db, resources: {requests: {cpu: "64"}}}]}
    - at: 80s
      delete: {kind: Node, name: worker-2}
"""


def crowd(pods, nodes=50, name="crowd"):
    """Pods that all fit; a few hundred make a run of several batches."""
    return f"""
apiVersion: schedviz/v1
kind: Scenario
metadata: {{name: {name}}}
spec:
  nodeGroups: [{{name: worker, count: {nodes}}}]
  steps:
    - at: 1s
      count: {pods}
      create:
        apiVersion: v1
        kind: Pod
        metadata: {{name: web}}
        spec: {{containers: [{{name: c, image: web, resources: {{requests: {{cpu: 10m}}}}}}]}}
"""


def plain(records):
    """Records in a form that `==` can compare, arrays and all."""
    return msgspec.json.decode(msgspec.json.encode(list(records), enc_hook=_to_plain))


def _to_plain(value):
    return value.tolist() if hasattr(value, "tolist") else int(value)


def undisturbed(text, seed=None):
    """The records of a run that no server takes part in."""
    simulation = Simulation(load_text(text), RunOptions(seed=seed))
    return plain(record for batch in simulation.batches() for record in batch)


def seq_at(trace, at_ms):
    """The last record of that instant, or before it."""
    return trace.clamp(bisect_right(trace.timeline.columns.at_ms, at_ms))
