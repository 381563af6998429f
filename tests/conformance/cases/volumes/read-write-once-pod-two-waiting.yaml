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
  accessModes: [ReadWriteOncePod]
  csi: {driver: disk.example.com, volumeHandle: data-pv}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec:
  accessModes: [ReadWriteOncePod]
  resources: {requests: {storage: 10Gi}}
  volumeName: data-pv
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: read-write-once-pod-two-waiting}
spec:
  description: >-
    Of two pods that want one ReadWriteOncePod claim, the first gets it. A cordon lifted anywhere
    wakes the second in vain.
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec:
        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: b}
      spec:
        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - {at: 3s, patch: {kind: Node, name: small, merge: {spec: {unschedulable: true}}}}
  - {at: 4s, patch: {kind: Node, name: small, merge: {spec: {unschedulable: false}}}}
