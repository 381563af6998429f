# Who gets evicted to make room?
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: preemption}
spec:
  description: >-
    Every node is full when `payments` arrives. A budget shields the cheapest pods, so it evicts a
    batch pod instead and waits out its grace period. Open its first attempt for the reasoning.
  until: 1m
  nodeGroups: [{name: worker, count: 3}]
  steps:
    - at: 10s
      create:
        apiVersion: v1
        kind: Pod
        metadata: {name: payments}
        spec:
          priorityClassName: critical
          containers: [{name: main, image: payments, resources: {requests: {cpu: 2}}}]
---
apiVersion: v1
kind: List
items:
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: critical}, value: 1000}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: service}, value: 500}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: batch}, value: 100}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: cache}
    spec: {minAvailable: 2, selector: {matchLabels: {app: cache}}}
  - &cache
    apiVersion: v1
    kind: Pod
    metadata: {name: cache-0, labels: {app: cache}}
    spec:
      nodeName: worker-0
      containers: &two-cpus [{name: main, image: app, resources: {requests: {cpu: 2}}}]
  - {<<: *cache, metadata: {name: cache-1, labels: {app: cache}}}
  - &batch
    apiVersion: v1
    kind: Pod
    metadata: {name: batch-0}
    spec: {nodeName: worker-1, priorityClassName: batch, containers: *two-cpus}
  - {<<: *batch, metadata: {name: batch-1}}
  - &api
    apiVersion: v1
    kind: Pod
    metadata: {name: api-0}
    spec: {nodeName: worker-2, priorityClassName: service, containers: *two-cpus}
  - {<<: *api, metadata: {name: api-1}}
