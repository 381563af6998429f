apiVersion: v1
kind: Node
metadata: {name: only, labels: {kubernetes.io/hostname: only}}
status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 100
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: middle}
value: 50
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: only}
spec: {drivers: [{name: disk.example.com, nodeID: only, allocatable: {count: 2}}]}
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
kind: PersistentVolume
metadata: {name: three-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: three-pv}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: three, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: three-pv}
---
apiVersion: v1
kind: Pod
metadata: {name: low}
spec:
  terminationGracePeriodSeconds: 2
  volumes: [{name: one, persistentVolumeClaim: {claimName: one}}]
  nodeName: only
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: middle}
spec:
  volumes: [{name: two, persistentVolumeClaim: {claimName: two}}]
  nodeName: only
  priorityClassName: middle
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: diskless}
spec: {nodeName: only, containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: attach-limit-preempts}
spec:
  description: >-
    Preemption frees an attach slot by removing the least important pod that holds one.
  until: 6s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: urgent}
      spec:
        volumes: [{name: three, persistentVolumeClaim: {claimName: three}}]
        priorityClassName: high
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
