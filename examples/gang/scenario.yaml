apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- pluginConfig:
  - {name: Gang, args: {timeoutSeconds: 10}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: gang}
spec:
  description: >-
    Three workers need a node each, and there are two nodes. Two workers wait at Permit and time
    out together. When a third node arrives, all three are bound at once.
  until: 1m
  nodeGroups:
  - {name: node, count: 2}
  steps:
  - at: 1s
    count: 3
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: worker, labels: {gang: training, gang-size: '3'}}
      spec:
        containers:
        - {name: main, image: trainer, resources: {requests: {cpu: '3'}}}
  - at: 25s
    create:
      apiVersion: v1
      kind: Node
      metadata: {name: node-2}
      status: {capacity: {cpu: '4', memory: 32Gi, pods: '110'}}
