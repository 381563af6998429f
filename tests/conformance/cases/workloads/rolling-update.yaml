apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 10
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: rolling-update}
spec:
  description: >-
    One rollout completes. The next cannot be scheduled and stops at its surge and unavailable
    limits, is scaled up and down while stuck, and is overtaken by a third.
  nodeGroups: [{name: worker, count: 3}]
  steps:
  - at: 10m
    rollout: {kind: Deployment, name: web, images: {main: v2}}
  - at: 20m
    rollout: {kind: Deployment, name: web, images: {main: v3}, template: {spec: {nodeSelector: {pool: missing}}}}
  - at: 30m
    scale: {kind: Deployment, name: web, replicas: 15}
  - at: 40m
    scale: {kind: Deployment, name: web, replicas: 6}
  - at: 50m
    rollout: {kind: Deployment, name: web, images: {main: v4}, template: {spec: {nodeSelector: null}}}
  - at: 60m
    scale: {kind: Deployment, name: web, replicas: 0}
