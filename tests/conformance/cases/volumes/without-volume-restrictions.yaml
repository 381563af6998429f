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
- schedulerName: default-scheduler
  plugins: {multiPoint: {disabled: [{name: VolumeRestrictions}]}}
- schedulerName: bare
  plugins:
    multiPoint:
      disabled: [{name: VolumeRestrictions}, {name: VolumeBinding}, {name: VolumeZone}]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: small}
spec: {drivers: [{name: disk.example.com, nodeID: small, allocatable: {count: 3}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  volumes: [{name: absent, persistentVolumeClaim: {claimName: absent}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: b}
spec:
  schedulerName: bare
  volumes: [{name: absent, persistentVolumeClaim: {claimName: absent}}]
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: without-volume-restrictions}
spec:
  description: >-
    With VolumeRestrictions off, VolumeBinding reports a missing claim; with that off too, NodeVolumeLimits
    does.
