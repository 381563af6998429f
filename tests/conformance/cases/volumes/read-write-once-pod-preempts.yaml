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
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 100
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOncePod]
  csi: {driver: disk.example.com, volumeHandle: data-pv}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec:
  accessModes: [ReadWriteOncePod]
  resources: {requests: {storage: 10Gi}}
  volumeName: data-pv
---
apiVersion: v1
kind: Pod
metadata: {name: holder}
spec:
  terminationGracePeriodSeconds: 2
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  nodeName: small
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: bystander}
spec: {nodeName: large, containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: read-write-once-pod-preempts}
spec:
  description: >-
    A more important pod preempts the holder of its ReadWriteOncePod claim, and nobody else.
  until: 6s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: urgent}
      spec:
        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
        priorityClassName: high
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
