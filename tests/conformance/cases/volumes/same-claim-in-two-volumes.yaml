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
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: local
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: same-claim-in-two-volumes}
spec:
  description: >-
    A pod that mounts one waiting claim twice needs two free volumes.
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: db}
      spec:
        volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: v1, persistentVolumeClaim: {claimName: data}}
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
