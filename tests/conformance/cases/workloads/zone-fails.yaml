apiVersion: v1
kind: Node
metadata: {name: lost, labels: {kubernetes.io/hostname: lost, census: lost, topology.kubernetes.io/zone: a}}
status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 2, effect: NoExecute}]
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 2, effect: NoExecute}]
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: patient}
spec:
  replicas: 1
  selector: {matchLabels: {app: patient}}
  template:
    metadata: {labels: {app: patient}}
    spec:
      tolerations: [{operator: Exists}]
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
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: zone-fails}
spec:
  description: >-
    Pods on a lost node stay Terminating. The Deployment replaces its pods, but the StatefulSet
    waits until the node is back, and a pod that tolerates the loss stays.
  steps:
  - at: 10m
    addNodes: {name: spare, count: 1, template: {status: {capacity: {cpu: 64}}}, cycleLabels: {census: [spare]}}
  - at: 20m
    fail: {zone: a}
  - at: 30m
    cordon: {name: lost}
  - at: 30m
    recover: {zone: a}
