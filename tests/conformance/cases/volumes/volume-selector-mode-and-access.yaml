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
metadata: {name: plain}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local
  csi: {driver: disk.example.com, volumeHandle: plain}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [large]}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: gold, labels: {tier: gold}}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local
  csi: {driver: disk.example.com, volumeHandle: gold}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [small]}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: gold}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: local
  selector: {matchLabels: {tier: gold}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: block}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: local
  volumeMode: Block
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: many}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 10Gi}}
  storageClassName: local
---
apiVersion: v1
kind: Pod
metadata: {name: gold}
spec:
  volumes: [{name: gold, persistentVolumeClaim: {claimName: gold}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: volume-selector-mode-and-access}
spec:
  description: >-
    Claims pass over volumes with the wrong labels, volume mode or access modes.
  steps:
  - at: 3s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: block}
      spec:
        volumes: [{name: block, persistentVolumeClaim: {claimName: block}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 4s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: many}
      spec:
        volumes: [{name: many, persistentVolumeClaim: {claimName: many}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
