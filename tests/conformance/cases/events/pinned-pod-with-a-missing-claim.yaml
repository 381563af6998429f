apiVersion: v1
kind: Node
metadata: {name: a}
status: {allocatable: {cpu: '2', memory: 8Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: b}
status: {allocatable: {cpu: '2', memory: 8Gi, pods: '110'}}
---
apiVersion: v1
kind: Pod
metadata: {name: pinned}
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [a]}]}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: absent}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: pinned-pod-with-a-missing-claim}
spec:
  description: >-
    A PreFilter rejection that nothing can resolve has one rejector, though NodeAffinity had named
    the pod's node before it.
