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
apiVersion: v1
kind: Pod
metadata: {name: holder}
spec:
  terminationGracePeriodSeconds: 2
  volumes: [{name: v0, awsElasticBlockStore: {volumeID: vol-1}}]
  nodeName: only
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: bystander}
spec:
  volumes: [{name: v0, awsElasticBlockStore: {volumeID: vol-2}}]
  nodeName: only
  containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: inline-disk-preempts}
spec:
  description: >-
    Preemption removes just the pod that holds the disk.
  until: 6s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: urgent}
      spec:
        volumes: [{name: v0, awsElasticBlockStore: {volumeID: vol-1}}]
        priorityClassName: high
        containers: [{name: c, image: app, resources: {requests: {cpu: '1'}}}]
