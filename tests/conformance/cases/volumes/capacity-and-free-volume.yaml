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
kind: CSIDriver
metadata: {name: disk.example.com}
spec: {storageCapacity: true}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: tracked}
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [b]}]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: tracked
  csi: {driver: disk.example.com, volumeHandle: disk}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [small]}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: one}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: tracked
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: two}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: tracked
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: capacity-and-free-volume}
spec:
  description: >-
    A free volume spares a claim the capacity check, on the one node that reaches it.
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: first}
      spec:
        volumes: [{name: one, persistentVolumeClaim: {claimName: one}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 4s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: second}
      spec:
        volumes: [{name: two, persistentVolumeClaim: {claimName: two}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
