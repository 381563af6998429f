apiVersion: apps/v1
kind: DaemonSet
metadata: {name: plain}
spec:
  updateStrategy: {rollingUpdate: {maxUnavailable: 30%}}
  selector: {matchLabels: {app: plain}}
  template:
    metadata: {labels: {app: plain}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: surging}
spec:
  updateStrategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 0}}
  selector: {matchLabels: {app: surging}}
  template:
    metadata: {labels: {app: surging}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: manual}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: manual}}
  template:
    metadata: {labels: {app: manual}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: daemonset-rolling-update}
spec:
  description: >-
    Rollouts that fit finish. Those that do not stop at maxUnavailable or maxSurge, and OnDelete
    waits for pods to be deleted.
  nodeGroups: [{name: worker, count: 5}]
  steps:
  - at: 10m
    rollout: {kind: DaemonSet, name: plain, images: {main: v2}}
  - at: 10m
    rollout: {kind: DaemonSet, name: surging, images: {main: v2}}
  - at: 10m
    rollout: {kind: DaemonSet, name: manual, images: {main: v2}}
  - at: 20m
    patch:
      kind: DaemonSet
      name: plain
      merge: {spec: {template: {spec: {containers: [{name: main, image: v3, resources: {requests: {cpu: 9}}}]}}}}
  - at: 20m
    patch:
      kind: DaemonSet
      name: surging
      merge: {spec: {template: {spec: {containers: [{name: main, image: v3, resources: {requests: {cpu: 9}}}]}}}}
  - at: 20m
    delete: {kind: Pod, selector: {matchLabels: {app: manual}}}
