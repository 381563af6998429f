apiVersion: v1
kind: Node
metadata: {name: only, labels: {kubernetes.io/hostname: only}}
status: {allocatable: {cpu: '8', memory: 32Gi, pods: '110'}}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: only}
spec: {drivers: [{name: ebs.csi.aws.com, nodeID: only, allocatable: {count: 2}}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: old-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  awsElasticBlockStore: {volumeID: vol-2}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: old, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: old-pv}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: new-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: ebs.csi.aws.com, volumeHandle: vol-3}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: new, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: new-pv}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: same-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: same, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: same-pv}
---
apiVersion: v1
kind: Pod
metadata: {name: holder}
spec:
  volumes:
  - {name: v0, awsElasticBlockStore: {volumeID: vol-1}}
  - {name: old, persistentVolumeClaim: {claimName: old}}
  nodeName: only
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: migrated-volumes-count}
spec:
  description: >-
    In-tree EBS volumes, inline or behind a claim, count against the limit of the CSI driver that
    replaced them.
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: new}
      spec:
        volumes: [{name: new, persistentVolumeClaim: {claimName: new}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: inline}
      spec:
        volumes: [{name: v0, awsElasticBlockStore: {volumeID: vol-4}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 3s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: same}
      spec:
        volumes: [{name: same, persistentVolumeClaim: {claimName: same}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 4s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: other-driver}
      spec:
        volumes: [{name: v0, gcePersistentDisk: {pdName: pd}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
