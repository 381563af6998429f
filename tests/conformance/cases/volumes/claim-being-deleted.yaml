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
metadata: {name: data-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: data-pv}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  annotations: {pv.kubernetes.io/bind-completed: 'yes'}
  finalizers: [example.com/hold]
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: data-pv}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: claim-being-deleted}
spec:
  description: >-
    A claim that a finalizer keeps after its deletion is refused. Its final removal wakes the pod
    only through the release of its volume.
  steps:
  - {at: 1s, delete: {kind: PersistentVolumeClaim, name: data}}
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: db}
      spec:
        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 4s
    patch: {kind: PersistentVolumeClaim, name: data, merge: {metadata: {finalizers: null}}}
