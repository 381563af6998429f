apiVersion: v1
kind: Node
metadata: {name: only, labels: {kubernetes.io/hostname: only}}
status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}}
---
apiVersion: v1
kind: Pod
metadata: {name: holder}
spec:
  volumes:
  - {name: v0, gcePersistentDisk: {pdName: pd, readOnly: true}}
  - {name: v1, awsElasticBlockStore: {volumeID: vol-1, readOnly: true}}
  - {name: v2, rbd: {monitors: [m1, m2], image: img}}
  - {name: v3, iscsi: {targetPortal: p1, iqn: 'iqn.2001-04.com.example:disk', lun: 0}}
  nodeName: only
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: gce-reader}
spec:
  volumes: [{name: v0, gcePersistentDisk: {pdName: pd, readOnly: true}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: gce-writer}
spec:
  volumes: [{name: v0, gcePersistentDisk: {pdName: pd}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: ebs-reader}
spec:
  volumes: [{name: v0, awsElasticBlockStore: {volumeID: vol-1, readOnly: true}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: rbd-same}
spec:
  volumes: [{name: v0, rbd: {monitors: [m2], image: img, pool: rbd}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: rbd-apart}
spec:
  volumes: [{name: v0, rbd: {monitors: [m3], image: img}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: iscsi}
spec:
  volumes: [{name: v0, iscsi: {targetPortal: p2, iqn: 'iqn.2001-04.com.example:disk', lun: 1}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: inline-disk-conflicts}
spec:
  description: >-
    Read-only GCE disks can be shared, EBS volumes cannot, and RBD images conflict through a common
    monitor in the default pool.
  steps:
  - {at: 2s, delete: {kind: Pod, name: rbd-apart, gracePeriodSeconds: 0}}
  - {at: 4s, delete: {kind: Pod, name: holder, gracePeriodSeconds: 0}}
