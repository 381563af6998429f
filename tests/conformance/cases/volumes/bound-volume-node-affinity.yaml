apiVersion: v1
kind: Node
metadata: {name: small, labels: {kubernetes.io/hostname: small, topology.kubernetes.io/zone: a}}
status: {allocatable: {cpu: '2', memory: 8Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: large, labels: {kubernetes.io/hostname: large, topology.kubernetes.io/zone: b}}
status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: one-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: one-pv}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: one, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: one-pv}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: two-pv}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, values: [r1]}]}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: two, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: two-pv}
---
apiVersion: v1
kind: Pod
metadata: {name: first}
spec:
  volumes: [{name: one, persistentVolumeClaim: {claimName: one}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: second}
spec:
  volumes: [{name: two, persistentVolumeClaim: {claimName: two}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: bound-volume-node-affinity}
spec:
  description: >-
    A bound volume's node affinity keeps a pod in one zone. A second volume suits no node until one
    is labelled.
  steps:
  - {at: 2s, patch: {kind: Node, name: small, merge: {metadata: {labels: {note: x}}}}}
  - {at: 5s, patch: {kind: Node, name: large, merge: {metadata: {labels: {rack: r1}}}}}
