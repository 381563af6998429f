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
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- {schedulerName: default-scheduler, plugins: {multiPoint: {disabled: [{name: VolumeBinding}]}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: now}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: Immediate
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: later}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: now}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: now
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: later}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: later
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: classless}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: unknown}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: absent
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: named}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: absent}
---
apiVersion: v1
kind: Pod
metadata: {name: now}
spec:
  volumes: [{name: now, persistentVolumeClaim: {claimName: now}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: later}
spec:
  volumes: [{name: later, persistentVolumeClaim: {claimName: later}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: classless}
spec:
  volumes: [{name: classless, persistentVolumeClaim: {claimName: classless}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: unknown}
spec:
  volumes: [{name: unknown, persistentVolumeClaim: {claimName: unknown}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: named}
spec:
  volumes: [{name: named, persistentVolumeClaim: {claimName: named}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: without-volume-binding}
spec: {description: "With VolumeBinding off, VolumeZone is the one to refuse unbound claims."}
