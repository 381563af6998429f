apiVersion: v1
kind: Node
metadata: {name: small, labels: {size: '4'}}
status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: large, labels: {size: '32'}}
status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110'}}
---
apiVersion: schedviz/v1
kind: Scenario
metadata: {name: required-affinity-with-bad-values}
spec:
  description: >-
    A required term that compares with no integer matches no node, and leaves other terms be.
  until: 3s
  steps:
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: quantity}
      spec:
        containers: [{name: c, image: app}]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions: [{key: size, operator: Gt, values: ['16Gi']}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: too-large}
      spec:
        containers: [{name: c, image: app}]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions: [{key: size, operator: Lt, values: ['9223372036854775808']}]
  - at: 1s
    create:
      apiVersion: v1
      kind: Pod
      metadata: {name: other-term}
      spec:
        containers: [{name: c, image: app}]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions: [{key: size, operator: Lt, values: ['7.5']}]
              - matchExpressions: [{key: size, operator: Gt, values: ['16']}]
