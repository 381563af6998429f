apiVersion: v1
kind: Node
metadata: {name: only}
status: {allocatable: {cpu: '1', memory: 8Gi, pods: '110'}}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop-db}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop-db}
spec:
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: start-up-order-follows-storage-keys}
spec:
  description: >-
    Pods are listed by namespace/name as one string, so shop-db comes before shop and gets the room.
