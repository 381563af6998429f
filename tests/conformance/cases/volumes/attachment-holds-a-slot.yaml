apiVersion: v1
kind: Node
metadata: {name: only, labels: {kubernetes.io/hostname: only}}
status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: only}
spec: {drivers: [{name: disk.example.com, nodeID: only, allocatable: {count: 1}}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: stale-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: stale-pv}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: stale, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: stale-pv}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: data-pv}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: data-pv}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: left-over}
spec: {attacher: disk.example.com, nodeName: only, source: {persistentVolumeName: stale-pv}}
---
apiVersion: v1
kind: Pod
metadata: {name: fresh}
spec:
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: returning}
spec:
  volumes: [{name: stale, persistentVolumeClaim: {claimName: stale}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: attachment-holds-a-slot}
spec:
  description: >-
    A volume that is still attached counts with no pod using it, even against a pod that wants that
    very volume.
  steps: [{at: 2s, delete: {kind: VolumeAttachment, name: left-over}}]
