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
kind: PersistentVolume
metadata: {name: l-1}
spec:
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local
  csi: {driver: disk.example.com, volumeHandle: l-1}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [large]}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: s-1}
spec:
  capacity: {storage: 5Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local
  csi: {driver: disk.example.com, volumeHandle: s-1}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [small]}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: s-2}
spec:
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local
  csi: {driver: disk.example.com, volumeHandle: s-2}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [small]}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: big}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 20Gi}}
  storageClassName: local
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: little}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 5Gi}}
  storageClassName: local
---
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  volumes:
  - {name: big, persistentVolumeClaim: {claimName: big}}
  - {name: little, persistentVolumeClaim: {claimName: little}}
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: two-claims-need-two-volumes}
spec:
  description: >-
    Two claims of one pod cannot share a volume, and the smaller claim chooses first, taking the only
    volume that the larger could use.
  until: 3s
