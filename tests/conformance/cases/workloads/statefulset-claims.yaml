apiVersion: v1
kind: Node
metadata: {name: big, labels: {kubernetes.io/hostname: big, census: big}}
status: {allocatable: {cpu: '16', memory: 32Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: small, labels: {kubernetes.io/hostname: small, census: small}}
status: {allocatable: {cpu: '4', memory: 32Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: diskless, labels: {kubernetes.io/hostname: diskless, census: diskless}}
status: {allocatable: {cpu: '2', memory: 32Gi, pods: '110'}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk-big}
spec:
  storageClassName: local
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /data}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [big]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk-small}
spec:
  storageClassName: local
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /data}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [small]}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: main, image: v1, resources: {requests: {cpu: 1}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: statefulset-claims}
spec:
  description: >-
    Two local volumes serve two of three replicas. A drained pod keeps its claim, and so waits for
    its node.
  steps:
  - at: 10m
    drain: {name: big}
  - at: 20m
    uncordon: {name: big}
