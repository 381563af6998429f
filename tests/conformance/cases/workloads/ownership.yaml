apiVersion: v1
kind: Pod
metadata: {name: stray, labels: {app: set}}
spec: {nodeName: worker-0, containers: [{name: main, image: bare}]}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: set}
spec:
  replicas: 3
  selector: {matchLabels: {app: set}}
  template:
    metadata: {labels: {app: set}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: v1
kind: ReplicationController
metadata: {name: legacy}
spec:
  replicas: 2
  selector: {app: legacy}
  template:
    metadata: {labels: {app: legacy}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  strategy: {type: Recreate}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 500m}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: ownership}
spec:
  description: >-
    A ReplicaSet adopts a bare pod and releases one that is relabelled. Recreate replaces every
    pod, and deleting a Deployment deletes its pods.
  nodeGroups: [{name: worker, count: 2}]
  steps:
  - at: 10m
    patch: {kind: Pod, name: stray, merge: {metadata: {labels: {app: released}}}}
  - at: 10m
    scale: {kind: ReplicationController, name: legacy, replicas: 4}
  - at: 10m
    rollout: {kind: Deployment, name: web, images: {main: v2}, template: {spec: {nodeSelector: {pool: missing}}}}
  - at: 20m
    delete: {kind: Deployment, name: web}
  - at: 20m
    delete: {kind: ReplicaSet, name: set}
