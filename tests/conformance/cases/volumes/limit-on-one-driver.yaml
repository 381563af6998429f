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
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: small}
spec:
  drivers:
  - {name: disk.example.com, nodeID: small}
  - {name: nfs.example.com, nodeID: small, allocatable: {count: 0}}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: large}
spec:
  drivers:
  - {name: disk.example.com, nodeID: large, allocatable: {count: 1}}
  - {name: nfs.example.com, nodeID: large, allocatable: {count: 5}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: one-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: one-pv}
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
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: two, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: two-pv}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: share-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: nfs.example.com, volumeHandle: share}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: share, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: share-pv}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: limit-on-one-driver}
spec:
  description: >-
    Only the driver that is full stands in the way, and a driver with no count has no limit.
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: pair}
      spec:
        volumes:
        - {name: one, persistentVolumeClaim: {claimName: one}}
        - {name: two, persistentVolumeClaim: {claimName: two}}
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: all}
      spec:
        volumes:
        - {name: one, persistentVolumeClaim: {claimName: one}}
        - {name: two, persistentVolumeClaim: {claimName: two}}
        - {name: share, persistentVolumeClaim: {claimName: share}}
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 3s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: sharer}
      spec:
        volumes: [{name: share, persistentVolumeClaim: {claimName: share}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
