apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 2}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: rolling-update-without-room}
spec:
  description: >-
    On a full cluster a rollout that may lose no pod is stuck until it is allowed to lose one. A
    paused Deployment scales but does not roll.
  nodeGroups: [{name: worker, count: 2}]
  steps:
  - at: 10m
    rollout: {kind: Deployment, name: web, images: {main: v2}}
  - at: 20m
    patch: {kind: Deployment, name: web, merge: {spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}}}
  - at: 30m
    patch: {kind: Deployment, name: web, merge: {spec: {paused: true}}}
  - at: 30m
    rollout: {kind: Deployment, name: web, images: {main: v3}}
  - at: 30m
    scale: {kind: Deployment, name: web, replicas: 3}
  - at: 40m
    patch: {kind: Deployment, name: web, merge: {spec: {paused: false}}}
