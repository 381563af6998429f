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
metadata: {name: one-pv}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: one-pv}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [small]}]}]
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
      nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [small]}]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: two}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
  storageClassName: local
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: volume-affinity-on-fields}
spec:
  description: >-
    A volume's affinity sees labels only, so a term on metadata.name passes everywhere, be the volume
    bound or free.
  until: 5s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: first}
      spec:
        volumes: [{name: one, persistentVolumeClaim: {claimName: one}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
  - at: 2s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: second}
      spec:
        volumes: [{name: two, persistentVolumeClaim: {claimName: two}}]
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
