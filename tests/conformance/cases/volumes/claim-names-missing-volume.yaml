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
metadata: {name: local}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: local
  volumeName: late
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
metadata: {name: claim-names-missing-volume}
spec:
  description: >-
    A claim that names its volume counts as immediate even in a WaitForFirstConsumer class. A volume
    of that name in another class wakes the pod in vain.
  steps:
  - at: 3s
    create:
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: late}
      spec:
        capacity: {storage: 10Gi}
        accessModes: [ReadWriteOnce]
        storageClassName: other
        csi: {driver: disk.example.com, volumeHandle: late}
        claimRef: {namespace: default, name: absent}
        nodeAffinity:
          required:
            nodeSelectorTerms:
            - {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [small]}]}
