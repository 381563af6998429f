apiVersion: v1
kind: Node
metadata: {name: only, labels: {kubernetes.io/hostname: only}}
status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110'}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 100
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: only}
spec: {drivers: [{name: disk.example.com, nodeID: only, allocatable: {count: 1}}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: one-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: one-pv}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: one, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: one-pv}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: two-pv}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: two, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: two-pv}
---
apiVersion: v1
kind: Pod
metadata: {name: low}
spec:
  terminationGracePeriodSeconds: 20
  nodeName: only
  containers: [{name: c, image: app, resources: {requests: {cpu: '3'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: nominated-pod-holds-a-slot}
spec:
  description: >-
    A pod that is nominated to a node keeps the last attach slot from a less important pod.
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: urgent}
      spec:
        volumes: [{name: one, persistentVolumeClaim: {claimName: one}}]
        priorityClassName: high
        containers: [{name: c, image: app, resources: {requests: {cpu: '2'}}}]
  - at: 3s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: late}
      spec:
        volumes: [{name: two, persistentVolumeClaim: {claimName: two}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '0'}}}]
