apiVersion: v1
kind: Node
metadata: {name: old, labels: {kubernetes.io/hostname: old, census: old}}
status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 1}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: single}
spec:
  replicas: 1
  selector: {matchLabels: {app: single}}
  template:
    metadata: {labels: {app: single}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: free}
spec:
  replicas: 2
  selector: {matchLabels: {app: free}}
  template:
    metadata: {labels: {app: free}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 100m}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 3, selector: {matchLabels: {app: web}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: single}
spec: {maxUnavailable: 0, selector: {matchLabels: {app: single}}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: drain-held-by-budget}
spec:
  description: >-
    The first evicted pod has nowhere to go, so the budget holds the rest until a node is added. A
    budget that allows nothing holds its pod for good, and the DaemonSet pod stays.
  steps:
  - at: 10m
    drain: {name: old}
  - at: 20m
    addNodes: {name: new, count: 2}
  - at: 30m
    delete: {kind: PodDisruptionBudget, name: single}
