apiVersion: v1
kind: Node
metadata: {name: crowded, labels: {kubernetes.io/hostname: crowded, census: crowded}}
status: {allocatable: {cpu: '4', memory: 32Gi, pods: '110'}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 7
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 1}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: scale-down-order}
spec:
  description: >-
    Scaling down removes Pending pods first, then those that share a node.
  steps:
  - at: 10m
    addNodes: {name: single, count: 2, template: {status: {capacity: {cpu: 1}}}, cycleLabels: {census: [single]}}
  - at: 20m
    scale: {kind: Deployment, name: web, replicas: 6}
  - at: 30m
    scale: {kind: Deployment, name: web, replicas: 3}
