apiVersion: v1
kind: Node
metadata:
  name: current
  labels: {kubernetes.io/hostname: current, topology.kubernetes.io/zone: a}
status: {allocatable: {cpu: '2', memory: 8Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata:
  name: beta
  labels: {kubernetes.io/hostname: beta, failure-domain.beta.kubernetes.io/zone: a}
status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata:
  name: regional
  labels: {kubernetes.io/hostname: regional, topology.kubernetes.io/region: r}
status: {allocatable: {cpu: '16', memory: 64Gi, pods: '110'}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: old-pv, labels: {failure-domain.beta.kubernetes.io/zone: a}}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: old-pv}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: old, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: old-pv}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: new-pv, labels: {topology.kubernetes.io/zone: a}}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: new-pv}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: new, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: new-pv}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: far-pv
  labels: {topology.kubernetes.io/zone: a, topology.kubernetes.io/region: r}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: far-pv}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: far, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: far-pv}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: beta-zone-labels}
spec:
  description: >-
    A beta label on a volume is met by the node's current label, but not the reverse. A node with
    only a region fails a zone.
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: a-old}
      spec:
        volumes: [{name: old, persistentVolumeClaim: {claimName: old}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: b-new}
      spec:
        volumes: [{name: new, persistentVolumeClaim: {claimName: new}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 3s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: c-far}
      spec:
        volumes: [{name: far, persistentVolumeClaim: {claimName: far}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
