apiVersion: v1
kind: Node
metadata: {name: only, labels: {kubernetes.io/hostname: only}}
status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local
  csi: {driver: disk.example.com, volumeHandle: disk}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [only]}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: old, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: local
  volumeName: disk
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: new}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: local
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: released-volume-is-not-reused}
spec:
  description: >-
    A volume whose claim was deleted is Released, and no other claim can have it.
  until: 3s
  steps:
  - {at: 1s, delete: {kind: PersistentVolumeClaim, name: old}}
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: db}
      spec:
        volumes: [{name: new, persistentVolumeClaim: {claimName: new}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
