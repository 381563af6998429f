apiVersion: v1
kind: Node
metadata: {name: only, labels: {kubernetes.io/hostname: only, census: only}}
status: {allocatable: {cpu: '4', memory: 32Gi, pods: '110'}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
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
metadata: {name: urgent}
spec:
  replicas: 0
  selector: {matchLabels: {app: urgent}}
  template:
    metadata: {labels: {app: urgent}}
    spec:
      priorityClassName: urgent
      containers: [{name: main, image: v1, resources: {requests: {cpu: 2}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: preempted-pods-are-replaced}
spec:
  description: >-
    The victims of preemption come back as Pending pods, and are bound when the preemptors leave.
  steps:
  - at: 10m
    scale: {kind: Deployment, name: urgent, replicas: 1}
  - at: 20m
    scale: {kind: Deployment, name: urgent, replicas: 0}
