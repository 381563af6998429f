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
kind: StorageClass
metadata: {name: zonal}
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [c, d]}]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: zonal
---
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: allowed-topologies}
spec:
  description: >-
    A class may provision only in zones that have no node. A change to something else in it wakes
    nobody; a new node in such a zone gets the pod. A step stands in for the provisioner.
  until: 21s
  steps:
  - {at: 1s, patch: {kind: StorageClass, name: zonal, merge: {allowVolumeExpansion: true}}}
  - at: 2s
    patch:
      kind: StorageClass
      name: zonal
      merge:
        allowedTopologies:
        - {matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [c]}]}
  - at: 4s
    create:
      apiVersion: v1
      kind: Node
      metadata:
        name: late
        labels: {kubernetes.io/hostname: late, topology.kubernetes.io/zone: c}
      status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110'}}
  - at: 5s
    create:
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: made}
      spec:
        capacity: {storage: 10Gi}
        accessModes: [ReadWriteOnce]
        storageClassName: zonal
        csi: {driver: disk.example.com, volumeHandle: made}
        claimRef: {namespace: default, name: data}
