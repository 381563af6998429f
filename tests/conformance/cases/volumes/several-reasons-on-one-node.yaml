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
kind: Node
metadata: {name: bare, labels: {kubernetes.io/hostname: bare, topology.kubernetes.io/zone: c}}
status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110'}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: one-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: one-pv}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: one, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: one-pv}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: free}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local
  csi: {driver: disk.example.com, volumeHandle: free}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [large]}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: two}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: local
---
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  volumes:
  - {name: one, persistentVolumeClaim: {claimName: one}}
  - {name: two, persistentVolumeClaim: {claimName: two}}
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: several-reasons-on-one-node}
spec:
  description: >-
    A bound volume in one zone and a free one in the other: each node fails for its own reason, and
    a third node for both.
