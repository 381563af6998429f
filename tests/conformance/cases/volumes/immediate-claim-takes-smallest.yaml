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
kind: Node
metadata: {name: medium, labels: {kubernetes.io/hostname: medium, topology.kubernetes.io/zone: c}}
status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110'}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: a-wide}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce, ReadOnlyMany]
  csi: {driver: disk.example.com, volumeHandle: a-wide}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [large]}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: b-big}
spec:
  capacity: {storage: 50Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: b-big}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [medium]}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: c-fit}
spec:
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: c-fit}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [small]}]}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: immediate-claim-takes-smallest}
spec:
  description: >-
    The binder gives an immediate claim the volume with the fewest access modes, and the smallest
    of those, wherever it is.
  steps:
  - at: 2s
    create:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
  - at: 4s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: db}
      spec:
        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
