apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ordered}
spec:
  replicas: 4
  updateStrategy: {rollingUpdate: {partition: 2}}
  selector: {matchLabels: {app: ordered}}
  template:
    metadata: {labels: {app: ordered}}
    spec:
      nodeSelector: {pool: ordered}
      containers: [{name: main, image: v1, resources: {requests: {cpu: 3}}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: parallel}
spec:
  replicas: 4
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: parallel}}
  template:
    metadata: {labels: {app: parallel}}
    spec:
      nodeSelector: {pool: parallel}
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: statefulset-order}
spec:
  description: >-
    An ordered StatefulSet stops at its first Pending pod and a parallel one does not. Updates go
    from the highest ordinal down to the partition, and a broken one stops after one pod.
  nodeGroups: [{name: worker, count: 1, cycleLabels: {pool: [ordered]}}]
  steps:
  - at: 10m
    addNodes: {name: more, count: 2, cycleLabels: {pool: [ordered]}}
  - at: 10m
    addNodes: {name: more-b, count: 1, cycleLabels: {pool: [ordered]}}
  - at: 10m
    addNodes: {name: other, count: 1, cycleLabels: {pool: [parallel]}}
  - at: 20m
    rollout: {kind: StatefulSet, name: ordered, images: {main: v2}}
  - at: 20m
    rollout: {kind: StatefulSet, name: parallel, images: {main: v2}}
  - at: 30m
    delete: {kind: Pod, name: ordered-0}
  - at: 30m
    rollout: {kind: StatefulSet, name: parallel, images: {main: v3}, template: {spec: {nodeSelector: {pool: missing}}}}
  - at: 40m
    scale: {kind: StatefulSet, name: ordered, replicas: 3}
  - at: 40m
    scale: {kind: StatefulSet, name: parallel, replicas: 2}
